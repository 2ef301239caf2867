package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func filters() {
	inSpan(4, VPSUBD, VPCMPGTD)
	inSpan(8, VPSUBQ, VPCMPGTQ)
	between(4, VCMPPS)
	between(8, VCMPPD)
	widen("widenInt16", "func(dst []int32, v []int16)", 2, VPMOVSXWD)
	findTriple()
	ones()
}

// lanesOf repeats a parameter of size bytes in every lane.
func lanesOf(name string, size int) ymm {
	v, address := YMM(), GP64()
	LEAQ(inFrame(Param(name)), address)
	map[int]func(...Op){4: VPBROADCASTD, 8: VPBROADCASTQ}[size](Mem{Base: address}, v)
	return v
}

// storeTests writes a byte for each element of v: the sign of its lane in the
// mask that test gives, xor flip, and xor invert.
func storeTests(size int, invert uint8, test func(x ymm) ymm) {
	const ones, spread = 0x01010101, 1 | 1<<7 | 1<<14 | 1<<21
	out, v, flip := base("out"), base("v"), Load(Param("flip"), GP32())
	XORL(Imm(uint64(invert)), flip)
	IMUL3L(U32(ones), flip, flip)
	loop(length("v"), func(i gp) {
		prefetch(v, i, size)
		for k := 0; k < step; k += 32 / size {
			signs := GP32()
			map[int]func(_, _ Op){4: VMOVMSKPS, 8: VMOVMSKPD}[size](test(load(at(v, i, size, k))), signs)
			for first := 0; first < 32/size; first += 4 {
				four := GP32()
				MOVL(signs, four)
				if first > 0 {
					SHRL(Imm(4), four)
				} else if size == 4 {
					ANDL(Imm(15), four)
				}
				IMUL3L(U32(spread), four, four)
				ANDL(U32(ones), four)
				XORL(flip, four)
				MOVL(four, at(out, i, 1, k+first))
			}
		}
	})
	done()
}

// inSpan compares as signed, with the top bit of both sides flipped.
func inSpan(size int, subtract, greater func(...Op)) {
	function(fmt.Sprint("inSpan", 8*size), fmt.Sprintf("func(out []uint8, v []uint%d, lo, span uint%[1]d, flip uint8)", 8*size))
	lo, span, top := lanesOf("lo", size), lanesOf("span", size), constant(1<<63|1<<(8*size-1))
	VPXOR(top, lo, lo)
	VPXOR(top, span, span)
	storeTests(size, 1, func(x ymm) ymm {
		subtract(lo, x, x)
		greater(span, x, x)
		return x
	})
}

func between(size int, compare func(...Op)) {
	const lessOrEqual = 0x12 // ordered and quiet
	function(fmt.Sprint("between", 8*size), fmt.Sprintf("func(out []uint8, v []float%d, lo, hi float%[1]d, flip uint8)", 8*size))
	lo, hi := lanesOf("lo", size), lanesOf("hi", size)
	storeTests(size, 0, func(x ymm) ymm {
		above := YMM()
		compare(Imm(lessOrEqual), x, lo, above)
		compare(Imm(lessOrEqual), hi, x, x)
		VPAND(above, x, x)
		return x
	})
}

// findTriple returns the first of so many places in s, a multiple of 32, where
// the needle's first, middle and last bytes are found, or else places.
func findTriple() {
	function("findTriple", "func(s, needle []byte, places int) int")
	s, needle, places := base("s"), base("needle"), Load(Param("places"), GP64())
	i, middle, last, found := GP64(), GP64(), length("needle"), GP64()
	XORQ(i, i)
	MOVQ(last, middle)
	SHRQ(Imm(1), middle)
	DECQ(last)
	var wanted [3]ymm
	var from [3]gp
	for j, offset := range []gp{i, middle, last} {
		wanted[j], from[j] = YMM(), GP64()
		VPBROADCASTB(at(needle, offset, 1, 0), wanted[j])
		LEAQ(at(s, offset, 1, 0), from[j])
	}
	Label("loop")
	prefetch(s, i, 1)
	all, one := YMM(), YMM()
	VPCMPEQB(at(from[0], i, 1, 0), wanted[0], all)
	for j := 1; j < len(wanted); j++ {
		VPCMPEQB(at(from[j], i, 1, 0), wanted[j], one)
		VPAND(one, all, all)
	}
	VPMOVMSKB(all, found.As32())
	TESTL(found.As32(), found.As32())
	JNZ(LabelRef("found"))
	ADDQ(Imm(32), i)
	CMPQ(i, places)
	JLT(LabelRef("loop"))
	JMP(LabelRef("end"))
	Label("found")
	TZCNTL(found.As32(), found.As32())
	ADDQ(found, i)
	Label("end")
	Store(i, ReturnIndex(0))
	done()
}

// ones takes 64 bytes at a time. It writes a few places whether or not there are so
// many, and if there are more, eight for each byte of the mask, from a table. So
// neither a sparse mask nor a dense one mispredicts a branch.
func ones() {
	const few = 4
	function("ones", "func(dst []int32, words []uint64, table *uint64) (count int)")
	dst, words, n, table := base("dst"), base("words"), length("words"), Load(Param("table"), GP64())
	row, count, mask, found, eight := GP64(), GP64(), GP64(), GP64(), constant(8<<32|8)
	SHLQ(Imm(3), n)
	XORQ(row, row)
	XORQ(count, count)
	Label("step")
	for half, to := range []reg.GPVirtual{mask, found} {
		x := load(at(words, row, 1, 32*half))
		VPSLLW(Imm(7), x, x)
		VPMOVMSKB(x, to.As32())
	}
	SHLQ(Imm(32), found)
	ORQ(found, mask)
	POPCNTQ(mask, found)
	CMPQ(found, Imm(few))
	JHI(LabelRef("many"))
	for k := range few {
		place := GP64()
		TZCNTQ(mask, place)
		BLSRQ(mask, mask)
		ADDQ(row, place)
		MOVL(place.As32(), at(dst, count, 4, k))
	}
	ADDQ(found, count)
	JMP(LabelRef("next"))
	Label("many")
	first := YMM()
	VMOVD(row.As32(), first.AsX())
	VPBROADCASTD(first.AsX(), first)
	for range 8 {
		bits, places := GP64(), YMM()
		MOVBQZX(mask.As8(), bits)
		SHRQ(Imm(8), mask)
		VPMOVZXBD(at(table, bits, 8, 0), places)
		VPADDD(first, places, places)
		VMOVDQU(places, at(dst, count, 4, 0))
		VPADDD(eight, first, first)
		POPCNTQ(bits, bits)
		ADDQ(bits, count)
	}
	Label("next")
	ADDQ(Imm(64), row)
	CMPQ(row, n)
	JLT(LabelRef("step"))
	Store(count, ReturnIndex(0))
	done()
}
