package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// writeAhead is how far a gather asks for its output before it writes there, in bytes.
const writeAhead = 512

func gathers() {
	gather(4, MOVL, reg.GPVirtual.As32)
	gather(8, MOVQ, reg.GPVirtual.As64)
	gatherText()
}

func gather(size int, move func(Op, Op), sized func(reg.GPVirtual) reg.Register) {
	function(fmt.Sprint("gather", 8*size), fmt.Sprintf("func(dst, src []uint%d, rows []int32)", 8*size))
	dst, src, rows := base("dst"), base("src"), base("rows")
	loop(length("rows"), func(i gp) {
		for k := range step {
			if k*size%64 == 0 {
				PREFETCHT0(at(dst, i, size, k).Offset(writeAhead))
			}
			x := GP64()
			MOVL(at(rows, i, 4, k), x.As32())
			move(at(src, x, size, 0), sized(x))
			move(sized(x), at(dst, i, size, k))
		}
	})
	RET()
}

// gatherText takes any positive number of rows. It stops at a row out of range too.
func gatherText() {
	const word = 16
	function("gatherText", "func(dst []byte, ends []int32, at int, src []byte, offsets, rows []int32) (done int)")
	dst, ends, src, offsets, rows := base("dst"), base("ends"), base("src"), base("offsets"), base("rows")
	place, dstLimit, srcLimit, rowLimit := Load(Param("at"), GP64()), length("dst"), length("src"), length("offsets")
	SUBQ(Imm(word), dstLimit)
	SUBQ(Imm(word), srcLimit)
	DECQ(rowLimit)
	i, from, end, text := GP64(), GP64(), GP64(), XMM()
	XORQ(i, i)
	Label("row")
	MOVL(at(rows, i, 4, 0), end.As32())
	CMPQ(end, rowLimit)
	JGE(LabelRef("stop"))
	MOVL(at(offsets, end, 4, 0), from.As32())
	MOVL(at(offsets, end, 4, 1), end.As32())
	CMPQ(end, srcLimit)
	JGT(LabelRef("stop"))
	SUBL(from.As32(), end.As32())
	ADDQ(place, end)
	CMPQ(end, dstLimit)
	JGT(LabelRef("stop"))
	MOVL(end.As32(), at(ends, i, 4, 0))
	Label("word")
	VMOVDQU(at(src, from, 1, 0), text)
	VMOVDQU(text, at(dst, place, 1, 0))
	ADDQ(Imm(word), from)
	ADDQ(Imm(word), place)
	CMPQ(place, end)
	JLT(LabelRef("word"))
	PREFETCHT0(at(dst, end, 1, writeAhead))
	MOVQ(end, place)
	INCQ(i)
	CMPQ(i, inFrame(Param("rows").Len()))
	JLT(LabelRef("row"))
	Label("stop")
	Store(i, ReturnIndex(0))
	RET()
}
