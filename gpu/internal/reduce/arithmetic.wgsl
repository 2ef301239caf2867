// The operators of derived columns, beside subtract in numbers.wgsl. Integers wrap at
// 128 bits. Floats are float64s, and they and their results are all zero or normal.

fn add(a: Wide, b: Wide) -> Wide { return subtract(a, subtract(Wide(), b)); }

fn multiply(a: Wide, b: Wide) -> Wide {
	let p00 = multiply_add(a.x, b.x, 0u, 0u);
	let p01 = multiply_add(a.x, b.y, p00.y, 0u);
	let p02 = multiply_add(a.x, b.z, p01.y, 0u);
	let p10 = multiply_add(a.y, b.x, p01.x, 0u);
	let p11 = multiply_add(a.y, b.y, p02.x, p10.y);
	let p20 = multiply_add(a.z, b.x, p11.x, 0u);
	return Wide(p00.x, p10.x, p20.x, a.x * b.w + a.y * b.z + a.z * b.y + a.w * b.x + p02.y + p11.y + p20.y);
}

// Shifts by less than 128.
fn shift_left(v: Wide, by: u32) -> Wide {
	let halves = select(v, Wide(0u, 0u, v.x, v.y), (by & 64u) != 0u);
	let w = select(halves, Wide(0u, halves.x, halves.y, halves.z), (by & 32u) != 0u);
	let n = by % 32u;
	return Wide(w.x << n, funnel(w.y, w.x, n), funnel(w.z, w.y, n), funnel(w.w, w.z, n));
}

// The place of the highest bit that is set in a word, by halving. It is 0 for 0.
fn top_bit(word: u32) -> u32 {
	var at = 0u;
	{{- range list 16 8 4 2 1}}
	at += select(0u, {{.}}u, (word >> (at + {{.}}u)) != 0u);
	{{- end}}
	return at;
}

fn top_bit_of_wide(n: Wide) -> u32 {
	var highest = vec2(n.x, 0u); // a word, and its place
	highest = select(highest, vec2(n.y, 32u), n.y != 0u);
	highest = select(highest, vec2(n.z, 64u), n.z != 0u);
	highest = select(highest, vec2(n.w, 96u), n.w != 0u);
	return highest.y + top_bit(highest.x);
}

// The float nearest to n * 2^(exponent - 1075), or the even one of two, with the top
// bit of sign.
fn nearest_float(n: Wide, exponent: u32, sign: u32) -> Wide {
	let top = top_bit_of_wide(n);
	// The mantissa is then bits 75 to 127.
	let v = shift_left(n, 127u - top);
	let truncated = funnel(v.w, v.z, 21u);
	let breaks_tie = ((v.z & 0x3ffu) | v.y | v.x | (truncated & 1u)) != 0u;
	let low = truncated + select(0u, (v.z >> 10u) & 1u, breaks_tie);
	// The hidden bit adds one to the exponent, and so may the rounding.
	let high = ((exponent + top - 53u) << 20u) + (v.w >> 11u) + u32(low < truncated);
	return widen2(vec2(low, select(high, 0u, v.w == 0u) | (sign & SIGN)));
}

fn mantissa_of(x: Float) -> Wide { return Wide(x.mantissa.x, x.mantissa.y, 0u, 0u); }

fn multiply_floats(a: Wide, b: Wide) -> Wide {
	let x = float64(a);
	let y = float64(b);
	return nearest_float(multiply(mantissa_of(x), mantissa_of(y)), x.exponent + y.exponent - 1075u, x.sign ^ y.sign);
}

fn add_floats(a: Wide, b: Wide) -> Wide {
	let a_is_smaller = less2(Wide(a.x, a.y & ~SIGN, 0u, 0u), Wide(b.x, b.y & ~SIGN, 0u, 0u));
	let large = float64(select(a, b, a_is_smaller));
	let small = float64(select(b, a, a_is_smaller));
	// From 64 places below, the smaller one cannot change the rounded sum, so it is
	// left there if it lies lower still.
	let gap = min(large.exponent - small.exponent, 64u);
	let opposed = large.sign ^ small.sign;
	let sum = subtract(shift_left(mantissa_of(large), gap), apply_sign(mantissa_of(small), ~opposed));
	// A zero is negative only if both operands are.
	let sign = select(large.sign, large.sign & small.sign, (sum.x | sum.y | sum.z | sum.w) == 0u);
	return nearest_float(sum, large.exponent - gap, sign);
}

fn subtract_floats(a: Wide, b: Wide) -> Wide { return add_floats(a, widen2(vec2(b.x, b.y ^ SIGN))); }
