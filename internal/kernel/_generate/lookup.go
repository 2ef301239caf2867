package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Tables are read with scalar loads: gather instructions are slower on AMD
// processors, and on Intel ones with current microcode.
func lookups() {
	lookup("lookup32", "int32", 4)
	lookup("lookup64", "uint64", 8)
	candidates()
	confirm(1)
	confirm(2)
	find(1)
	find(2)
	signBits()
}

// lookup copies the table's entries one by one, and then takes one from all of
// them in a second pass, when the stores are no longer in flight.
func lookup(name, key string, size int) {
	function(name, "func(ids, table []uint32, keys []"+key+") bool")
	ids, table, keys, n := base("ids"), base("table"), base("keys"), length("ids")
	loop(n, func(i gp) {
		for k := range step {
			id := GP64()
			MOVL(at(keys, i, size, k), id.As32())
			MOVL(at(table, id, 4, 0), id.As32())
			MOVL(id.As32(), at(ids, i, 4, k))
		}
	})
	minusOne, all := constant(math.MaxUint64), zero()
	namedLoop("decrement", n, func(i gp) {
		for k := 0; k < step; k += 8 {
			eight := YMM()
			VPADDD(at(ids, i, 4, k), minusOne, eight)
			VMOVDQU(eight, at(ids, i, 4, k))
			or(eight, all)
		}
	})
	signs := GP32()
	VMOVMSKPS(all, signs)
	returnIf(SETNE, signs)
}

// candidates holds the buckets of rows k and k+4 in the halves of one vector,
// and transposes four such vectors as it takes the least of each bucket.
func candidates() {
	function("candidates", "func(ids, slots []uint32, hashes []uint64, shift uint)")
	ids, slots, hashes, shift := base("ids"), base("slots"), base("hashes"), Load(Param("shift"), GP64())
	ADDQ(Imm(2), shift) // to a bucket's number
	last, mask := length("slots"), YMM()
	DECQ(last)
	VPBROADCASTD(broadcast(last).AsX(), mask)
	bucket := func(i gp, k int) Mem {
		number := GP64()
		SHRXQ(shift, at(hashes, i, 8, k), number)
		ADDQ(number, number)
		return at(slots, number, 8, 0)
	}
	least := func(a, b ymm, low, high func(...Op)) ymm {
		x, y := YMM(), YMM()
		low(b, a, x)
		high(b, a, y)
		VPMINUD(y, x, x)
		return x
	}
	loop(length("ids"), func(i gp) {
		for k := 0; k < step; k += 8 {
			tags := load(at(hashes, i, 8, k))
			VSHUFPS(Imm(0x88), at(hashes, i, 8, k+4), tags, tags)
			VPERMQ(Imm(0xd8), tags, tags)
			VPANDN(tags, mask, tags)
			var rows [4]ymm
			for r := range rows {
				tag := YMM()
				rows[r] = YMM()
				VBROADCASTI128(bucket(i, k+r), rows[r])
				VINSERTI128(Imm(1), bucket(i, k+r+4), rows[r], rows[r])
				VPSHUFD(Imm(uint64(0x55*r)), tags, tag)
				VPXOR(tag, rows[r], rows[r])
			}
			first, second := least(rows[0], rows[1], VPUNPCKLDQ, VPUNPCKHDQ), least(rows[2], rows[3], VPUNPCKLDQ, VPUNPCKHDQ)
			found, fits := least(first, second, VPUNPCKLQDQ, VPUNPCKHQDQ), YMM()
			VPMINUD(mask, found, fits)
			VPCMPEQD(found, fits, fits)
			VPAND(fits, found, found)
			VMOVDQU(found, at(ids, i, 4, k))
		}
	})
	done()
}

// confirmer returns a function that stores id-1 for row i+k, whose words are
// given, if they are that id's key, and otherwise a miss.
func confirmer() func(i gp, k int, id reg.GPVirtual, words []gp) {
	ids, keys, nothing := base("ids"), base("keys"), GP32()
	XORL(nothing, nothing)
	return func(i gp, k int, id reg.GPVirtual, words []gp) {
		row := id
		if len(words) == 2 {
			row = GP64()
			LEAQ(Mem{Base: id, Index: id, Scale: 1}, row)
		}
		for w, word := range words {
			CMPQ(word, at(keys, row, 8, w))
			CMOVLNE(nothing, id.As32())
		}
		DECL(id.As32())
		MOVL(id.As32(), at(ids, i, 4, k))
	}
}

func loadWords(from []gp, i gp, k int) []gp {
	words := make([]gp, len(from))
	for w := range words {
		words[w] = GP64()
		MOVQ(at(from[w], i, 8, k), words[w])
	}
	return words
}

func confirm(width int) {
	function(fmt.Sprint("confirm", width), "func(ids []uint32, keys []uint64, columns [][]uint64)")
	ids, from, store := base("ids"), columns("columns", width), confirmer()
	loop(length("ids"), func(i gp) {
		for k := range step {
			id := GP64()
			MOVL(at(ids, i, 4, k), id.As32())
			store(i, k, id, loadWords(from, i, k))
		}
	})
	RET()
}

// find takes the constants of a kernel.Front: two multipliers, and the shift.
func find(width int) {
	function(fmt.Sprint("find", width), "func(ids []uint32, keys []uint64, columns [][]uint64, constants *uint64, slots []uint16)")
	from, slots, store := columns("columns", width), base("slots"), confirmer()
	constants, shift := Load(Param("constants"), GP64()), GP64()
	MOVQ(Mem{Base: constants, Disp: 16}, shift)
	loop(length("ids"), func(i gp) {
		for k := range step {
			words, id := loadWords(from, i, k), GP64()
			MOVQ(Mem{Base: constants}, id)
			IMULQ(words[0], id)
			if width == 2 {
				more := GP64()
				MOVQ(Mem{Base: constants, Disp: 8}, more)
				IMULQ(words[1], more)
				ADDQ(more, id)
			}
			SHRXQ(shift, id, id)
			MOVWLZX(at(slots, id, 2, 0), id.As32())
			store(i, k, id, words)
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
