package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// probe takes any positive number of rows. It looks at a whole bucket at once, so
// that how full that is costs no branch.
func probe() {
	function("probe", "func(ids []uint32, rows []int32, hashes []uint64, columns [][]uint64, "+
		"slots []uint32, keys []uint64, shift uint64, groups, limit int) (done, grown int)")
	slots, groups, mask := base("slots"), Load(Param("groups"), GP64()), length("slots")
	DECQ(mask)
	masks, tags, nothing := XMM(), XMM(), XMM()
	VMOVQ(mask, masks)
	VPBROADCASTD(masks, masks)
	VPXOR(nothing, nothing, nothing)
	i, row, bucket, tag, found, id := GP64(), GP64(), GP64(), GP64(), GP64(), GP64()
	// eachWord runs body on the row's words, and their places in the key of id.
	eachWord := func(label string, body func(word gp, place Mem)) {
		headers, left, key := base("columns"), length("columns"), GP64()
		MOVQ(id, key)
		IMULQ(left, key)
		SHLQ(Imm(3), key)
		ADDQ(inFrame(Param("keys").Base()), key)
		Label(label)
		word := GP64()
		MOVQ(Mem{Base: headers}, word)
		MOVQ(at(word, row, 8, 0), word)
		body(word, Mem{Base: key})
		ADDQ(Imm(24), headers)
		ADDQ(Imm(8), key)
		DECQ(left)
		JNZ(LabelRef(label))
	}
	setID := func() {
		DECL(id.As32())
		MOVL(id.As32(), at(base("ids"), row, 4, 0))
	}

	XORQ(i, i)
	Label("row")
	MOVL(at(base("rows"), i, 4, 0), row.As32())
	INCQ(i)
	MOVQ(at(base("hashes"), row, 8, 0), tag)
	SHRXQ(Load(Param("shift"), GP64()), tag, bucket)
	ANDQ(I8(-4), bucket)
	ANDNQ(tag, mask, tag)
	VMOVD(tag.As32(), tags)
	VPBROADCASTD(tags, tags)

	Label("bucket")
	held, empty, alike := XMM(), XMM(), XMM()
	VMOVDQU(at(slots, bucket, 4, 0), held)
	VPCMPEQD(nothing, held, empty)
	VPXOR(tags, held, held)
	VPMINUD(masks, held, alike)
	VPCMPEQD(held, alike, alike)
	VPANDN(alike, empty, alike)
	VMOVMSKPS(alike, found.As32())

	Label("candidate")
	TZCNTL(found.As32(), id.As32())
	JCS(LabelRef("absent"))
	BLSRL(found.As32(), found.As32())
	ADDQ(bucket, id)
	MOVL(at(slots, id, 4, 0), id.As32())
	ANDQ(mask, id)
	eachWord("compare", func(word gp, place Mem) {
		CMPQ(word, place)
		JNE(LabelRef("candidate"))
	})
	setID()
	JMP(LabelRef("next"))

	Label("full")
	ADDQ(Imm(4), bucket)
	ANDQ(mask, bucket)
	JMP(LabelRef("bucket"))

	Label("absent")
	VMOVMSKPS(empty, found.As32())
	TZCNTL(found.As32(), found.As32())
	JCS(LabelRef("full"))
	INCQ(groups)
	ADDQ(found, bucket)
	ORQ(groups, tag)
	MOVL(tag.As32(), at(slots, bucket, 4, 0))
	MOVQ(groups, id)
	eachWord("copy", func(word gp, place Mem) { MOVQ(word, place) })
	setID()
	CMPQ(groups, inFrame(Param("limit")))
	JEQ(LabelRef("stop"))

	Label("next")
	CMPQ(i, inFrame(Param("rows").Len()))
	JLT(LabelRef("row"))
	Label("stop")
	Store(i, Return("done"))
	Store(groups, Return("grown"))
	RET()
}
