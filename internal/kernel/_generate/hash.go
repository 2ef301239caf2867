package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func hashes() {
	hash("hash1", "x")
	hash("hash2", "x, y")
	topBytes()
}

// hash takes a kernel.Mixer: two keys, and the spread.
func hash(name, inputs string) {
	function(name, "func(mixer *uint64, hashes, "+inputs+" []uint64)")
	mixer, out, x := Load(Param("mixer"), GP64()), base("hashes"), base("x")
	a, b, spread := GP64(), GP64(), GP64()
	for j, constant := range []gp{a, b, spread} {
		MOVQ(Mem{Base: mixer, Disp: 8 * j}, constant)
	}
	var y gp
	if inputs != "x" {
		y = base("y")
	}
	loop(length("hashes"), func(i gp) {
		for k := range step {
			factor, lo, hi := b, GP64(), GP64()
			MOVQ(at(x, i, 8, k), reg.RDX)
			XORQ(a, reg.RDX)
			if y != nil {
				factor = GP64()
				MOVQ(at(y, i, 8, k), factor)
				XORQ(b, factor)
			}
			MULXQ(factor, lo, hi)
			XORQ(lo, hi)
			IMULQ(spread, hi)
			MOVQ(hi, at(out, i, 8, k))
		}
	})
	RET()
}

// highHalves returns the upper 32 bits of eight words, in order.
func highHalves(first, second Op) ymm {
	x := load(first)
	VSHUFPS(Imm(0xdd), second, x, x)
	VPERMQ(Imm(0xd8), x, x)
	return x
}

func topBytes() {
	function("topBytes", "func(dst []uint8, v []uint64)")
	dst, v := base("dst"), base("v")
	loop(length("v"), func(i gp) {
		x, y := highHalves(at(v, i, 8, 0), at(v, i, 8, 4)), highHalves(at(v, i, 8, 8), at(v, i, 8, 12))
		VPSRLD(Imm(24), x, x)
		VPSRLD(Imm(24), y, y)
		VPACKUSDW(y, x, x)
		VPERMQ(Imm(0xd8), x, x)
		VEXTRACTI128(Imm(1), x, y.AsX())
		VPACKUSWB(y.AsX(), x.AsX(), x.AsX())
		VMOVDQU(x.AsX(), at(dst, i, 1, 0))
	})
	done()
}
