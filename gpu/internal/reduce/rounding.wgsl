// Rounds exact sums, and their means, to the nearest float64. Each is zero or normal.

{{template "numbers.wgsl"}}
{{template "arithmetic.wgsl"}}

// A number whose magnitude is bits * 2^(exponent - 1075), or if it is inexact a little more.
struct Leading { bits: Wide, inexact: bool, exponent: u32, sign: u32 }

// The leading 128 bits of a two's complement integer, times 2^(exponent - 1075).
fn leading_bits(words: array<u32, 5>, exponent: u32) -> Leading {
	let sign = sign_of(words[4]);
	let low = apply_sign(Wide(words[0], words[1], words[2], words[3]), sign);
	let high = (words[4] ^ sign) + (sign & u32(all(low == Wide())));
	if high == 0u {
		let up = 127u - top_bit_of_wide(low);
		return Leading(shift_left(low, up), false, exponent - up, sign);
	}
	let up = 31u - top_bit(high);
	let bits = Wide(funnel(low.y, low.x, up), funnel(low.z, low.y, up), funnel(low.w, low.z, up), funnel(high, low.w, up));
	return Leading(bits, (low.x << up) != 0u, exponent + 32u - up, sign);
}

// Long division, a bit at a time, by a number below 2^31.
fn divide(n: Leading, divisor: u32) -> Leading {
	var bits = n.bits;
	var rest = 0u;
	for (var i = 0u; i < 128u; i++) {
		rest = funnel(rest, bits.w, 1u);
		let fits = rest >= divisor;
		rest -= select(0u, divisor, fits);
		bits = Wide((bits.x << 1u) | u32(fits), funnel(bits.y, bits.x, 1u), funnel(bits.z, bits.y, 1u), funnel(bits.w, bits.z, 1u));
	}
	return Leading(bits, n.inexact | (rest != 0u), n.exponent, n.sign);
}

// Even two divisions leave 66 bits, so the lowest can only break a tie.
fn round_sum(n: Leading) -> vec2<u32> {
	return nearest_float(n.bits | Wide(u32(n.inexact), 0u, 0u, 0u), n.exponent, n.sign).xy;
}

fn round_mean(sum: Leading, count: u32, divisor: u32) -> vec2<u32> {
	var mean = divide(sum, max(count, 1u));
	if divisor != 1u {
		mean = divide(mean, divisor);
	}
	return round_sum(mean);
}
