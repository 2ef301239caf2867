package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// spread keeps an exponent in the low 16 bits of each word, where there are
// instructions to clamp it and to divide it.
func spread() {
	const limbBits, reciprocal = 48, 1<<21/48 + 1 // exact below 2^16
	function("spread", "func(parts [][]int64, first []uint32, v []float64, bias uint64)")
	parts, first, v := columns("parts", 3), base("first"), base("v")
	bias, one, width := broadcast(Load(Param("bias"), GP64())), constant(1), constant(limbBits)
	fraction, mask, infinite, inverse, nothing := constant(1<<52-1), constant(1<<limbBits-1), constant(0x7ff), constant(reciprocal), zero()
	loop(length("v"), func(i gp) {
		prefetch(v, i, 8)
		for k := 0; k < step; k += 4 {
			mantissa, shift, sign, special, x := load(at(v, i, 8, k)), YMM(), YMM(), YMM(), YMM()
			VPCMPGTQ(mantissa, nothing, sign)
			VPSRLQ(Imm(52), mantissa, shift)
			VPAND(infinite, shift, shift)
			VPCMPEQQ(infinite, shift, special)
			VPMINUW(one, shift, x)
			VPSLLQ(Imm(52), x, x)
			VPAND(fraction, mantissa, mantissa)
			VPOR(x, mantissa, mantissa)
			VPANDN(mantissa, special, mantissa)

			VPMAXUW(one, shift, shift)
			VPADDQ(bias, shift, shift)
			VPMULUDQ(inverse, shift, x)
			VPSRLQ(Imm(21), x, x)
			VPOR(x, special, special)
			VPMULUDQ(width, x, x)
			VPSUBQ(x, shift, shift)
			VPSHUFD(Imm(0x08), special, special)
			VPERMQ(Imm(0x08), special, special)
			VMOVDQU(special.AsX(), at(first, i, 4, k))

			store := func(j int) {
				VPXOR(sign, x, x)
				VPSUBQ(sign, x, x)
				VMOVDQU(x, at(parts[j], i, 8, k))
			}
			VPSLLVQ(shift, mantissa, x)
			VPAND(mask, x, x)
			store(0)
			VPSUBQ(shift, width, shift)
			VPSRLVQ(shift, mantissa, mantissa)
			VPAND(mask, mantissa, x)
			store(1)
			VPSRLQ(Imm(limbBits), mantissa, x)
			store(2)
		}
	})
	done()
}
