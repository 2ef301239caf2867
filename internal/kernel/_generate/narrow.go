package main

import (
	. "github.com/mmcloughlin/avo/build"
)

// lowBytes packs twice. That works within each half of a register, so the groups of four bytes
// must then be put back in order.
func lowBytes() {
	function("lowBytes", "func(dst []uint8, v []int32)")
	dst, v := base("dst"), base("v")
	lowByte, order := constant(0xff<<32|0xff), constant(0x05_01_04_00)
	VPMOVZXBD(order.AsX(), order)
	loop(length("v"), func(i gp) {
		x, y := YMM(), YMM()
		VPAND(at(v, i, 4, 0), lowByte, x)
		VPAND(at(v, i, 4, 8), lowByte, y)
		VPACKUSDW(y, x, x)
		VPACKUSWB(x, x, x)
		VPERMD(x, order, x)
		VMOVDQU(x.AsX(), at(dst, i, 1, 0))
	})
	done()
}
