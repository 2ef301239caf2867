package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// Tables are read with scalar loads: gather instructions are slower on AMD
// processors, and on Intel ones with current microcode.
func lookups() {
	lookup("lookup32", "int32", 4)
	lookup("lookup64", "uint64", 8)
	candidates()
	confirm(1)
	confirm(2)
	signBits()
	prefetchPlaces()
}

func lookup(name, key string, size int) {
	function(name, "func(ids, table []uint32, keys []"+key+") bool")
	ids, table, keys, all := base("ids"), base("table"), base("keys"), GP32()
	XORL(all, all)
	loop(length("ids"), func(i gp) {
		for k := range step {
			id := GP64()
			MOVL(at(keys, i, size, k), id.As32())
			MOVL(at(table, id, 4, 0), id.As32())
			DECL(id.As32())
			MOVL(id.As32(), at(ids, i, 4, k))
			ORL(id.As32(), all)
		}
	})
	SHRL(Imm(31), all)
	returnIf(SETNE, all)
}

func candidates() {
	function("candidates", "func(ids, slots []uint32, hashes []uint64, shift uint)")
	ids, slots, hashes, shift := base("ids"), base("slots"), base("hashes"), Load(Param("shift"), GP64())
	mask, nothing := GP64(), GP32()
	Load(Param("slots").Len(), mask)
	DECQ(mask)
	XORL(nothing, nothing)
	loop(length("ids"), func(i gp) {
		for k := range step {
			hash, slot := GP64(), GP64()
			MOVQ(at(hashes, i, 8, k), hash)
			SHRXQ(shift, hash, slot)
			ANDNL(hash.As32(), mask.As32(), hash.As32())
			XORL(at(slots, slot, 4, 0), hash.As32())
			CMPL(hash.As32(), mask.As32())
			CMOVLHI(nothing, hash.As32())
			MOVL(hash.As32(), at(ids, i, 4, k))
		}
	})
	RET()
}

func confirm(width int) {
	function(fmt.Sprint("confirm", width), "func(ids []uint32, keys []uint64, columns [][]uint64)")
	ids, keys, words, nothing := base("ids"), base("keys"), columns("columns", width), GP32()
	XORL(nothing, nothing)
	loop(length("ids"), func(i gp) {
		for k := range step {
			id, row := GP64(), GP64()
			MOVL(at(ids, i, 4, k), id.As32())
			if width == 1 {
				row = id
			} else {
				LEAQ(Mem{Base: id, Index: id, Scale: 1}, row)
			}
			for w := range words {
				word := GP64()
				MOVQ(at(words[w], i, 8, k), word)
				CMPQ(word, at(keys, row, 8, w))
				CMOVLNE(nothing, id.As32())
			}
			DECL(id.As32())
			MOVL(id.As32(), at(ids, i, 4, k))
		}
	})
	RET()
}

func signBits() {
	function("signBits", "func(marks []uint64, v []uint32)")
	marks, v := base("marks"), base("v")
	loop(length("v"), func(i gp) {
		for k := 0; k < step; k += 8 {
			signs := GP32()
			VMOVMSKPS(load(at(v, i, 4, k)), signs)
			MOVB(signs.As8(), Mem{Base: marks, Disp: k / 8})
		}
		ADDQ(Imm(step/8), marks)
	})
	done()
}

func prefetchPlaces() {
	function("prefetch", "func(data []byte, at []uint64)")
	data, places := base("data"), base("at")
	loop(length("at"), func(i gp) {
		for k := range step {
			place := GP64()
			MOVQ(at(places, i, 8, k), place)
			PREFETCHT0(at(data, place, 1, 0))
			PREFETCHT0(at(data, place, 1, 48))
		}
	})
	RET()
}
