package reduce

import (
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/kernel"
)

// An Int is any integer that a column can hold.
type Int = decimal128.Num

// Stats bound a column's values. They size its encoding and its cells.
type Stats struct {
	Nulls bool
	// Float is 32 or 64 for a column of floats, and 0 otherwise.
	Float int

	// Min and Max bound the integers; both are 0 if there are none.
	Min, Max Int
	bounded  bool
	surveyed bool // they are values that occur, rather than limits that were given

	// exponents has a bit for each biased exponent of a finite float other than
	// zero. A subnormal counts as exponent 1, whose unit it shares.
	exponents [32]uint64
	special   bool // NaN or an infinity
}

// Merge widens s to cover other.
func (s *Stats) Merge(other *Stats) {
	s.Nulls = s.Nulls || other.Nulls
	s.special = s.special || other.special
	s.surveyed = s.surveyed || other.surveyed
	s.Float = max(s.Float, other.Float)
	if other.bounded {
		s.include(other.Min, other.Max)
	}
	for i, word := range other.exponents {
		s.exponents[i] |= word
	}
}

func (s *Stats) include(lo, hi Int) {
	if !s.bounded || lo.Less(s.Min) {
		s.Min = lo
	}
	if !s.bounded || s.Max.Less(hi) {
		s.Max = hi
	}
	s.bounded = true
}

// bits is the width of the narrowest two's complement that holds every value.
func (s *Stats) bits() int {
	if s.Float != 0 {
		return s.Float
	}
	return 1 + max(signedLen(s.Min), signedLen(s.Max))
}

// words is the width of a value in a kernel: 1, 2 or 4.
func (s *Stats) words() int { return max(storedBits(s.bits())/32, 1) }

func storedBits(n int) int { return max(1<<bits.Len(uint(n-1)), 8) }

// signedLen is the number of bits in n below its sign bits.
func signedLen(n Int) int {
	sign := uint64(n.HighBits() >> 63)
	return unsignedLen(decimal128.New(n.HighBits()^int64(sign), n.LowBits()^sign))
}

func unsignedLen(n Int) int {
	if n.HighBits() != 0 {
		return 64 + bits.Len64(uint64(n.HighBits()))
	}
	return bits.Len64(n.LowBits())
}

// A band is a range of biased exponents that one cell sums.
type band struct{ base, span int }

// maxSpan keeps a float64 sum within five words.
const maxSpan = 64

// bands covers the exponents that occur.
func (s *Stats) bands() []band { return coverWithBands(s.exponents[:], maxSpan) }

// coverWithBands covers the set bits of a bitmap with bands of at most a span.
func coverWithBands(exponents []uint64, span int) (bands []band) {
	for w, word := range exponents {
		for ; word != 0; word &= word - 1 {
			e := 64*w + bits.TrailingZeros64(word)
			if last := len(bands) - 1; last >= 0 && e-bands[last].base <= span {
				bands[last].span = e - bands[last].base
			} else {
				bands = append(bands, band{base: e})
			}
		}
	}
	return bands
}

// A value is a magnitude of at most 2^precision, times two to the power of its biased
// exponent less bias. An integer has neither of the latter.
func (s *Stats) precision() int {
	switch s.Float {
	case 32:
		return 24
	case 64:
		return 53
	}
	return s.bits() - 1
}

const float64Bias = 1023 + 52

func (s *Stats) bias() int {
	switch s.Float {
	case 32:
		return 127 + 23
	case 64:
		return float64Bias
	}
	return 0
}

// A statsBuilder gathers Stats.
type statsBuilder struct {
	Stats
	seen [2048]bool // by biased exponent; a store is cheaper than setting a bit
}

// add covers the valid rows in [lo, hi) of a flat vector.
func (s *statsBuilder) add(v *vec.Vector, lo, hi int) {
	if v.Valid != nil {
		base := lo &^ 63
		for null := range v.Valid[base/64 : vec.Words(hi)].Unset(hi - base) {
			null += base
			if null >= lo {
				s.addValid(v, lo, null)
				s.Nulls = true
				lo = null + 1
			}
		}
	}
	s.addValid(v, lo, hi)
}

func (s *statsBuilder) addValid(v *vec.Vector, lo, hi int) {
	if lo == hi {
		return
	}
	s.surveyed = true
	switch v.Kind {
	case vec.Null:
		s.Nulls = true
	case vec.Bool:
		s.include(Int{}, decimal128.FromI64(1))
	case vec.Int32:
		least, most := kernel.RangeInt32(vec.Values[int32](v)[lo:hi])
		s.include(decimal128.FromI64(int64(least)), decimal128.FromI64(int64(most)))
	case vec.Int64:
		least, most := kernel.RangeInt64(vec.Values[int64](v)[lo:hi])
		s.include(decimal128.FromI64(least), decimal128.FromI64(most))
	case vec.Uint64:
		values := vec.Values[uint64](v)[lo:hi]
		s.include(decimal128.FromU64(slices.Min(values)), decimal128.FromU64(slices.Max(values)))
	case vec.Int128:
		s.addInt128(vec.Values[Int](v)[lo:hi])
	case vec.Float32:
		markExponents(&s.seen, vec.Values[uint32](v)[lo:hi], 23, math.MaxUint8)
	case vec.Float64:
		s.addFloat64(vec.Values[float64](v)[lo:hi])
	default: // only the nulls are uploaded
	}
}

// addFloat64 takes the whole range of exponents if that fits a band, as it nearly always
// does, since finding the range is several times as fast as noting each.
func (s *statsBuilder) addFloat64(values []float64) {
	const worthTrying = 256
	if len(values) >= worthTrying {
		span := kernel.SpanFloat64(values)
		least := int(span.Low) + 1023 + 52
		most := max(int(span.High)+1023-1, 1) // 1 for subnormals too; with only zeros it is below least
		if most-least <= maxSpan {
			for e := least; e <= most; e++ {
				s.seen[e] = true
			}
			return
		}
	}
	markExponents(&s.seen, vec.Cast[uint64](values), 52, 2047)
}

func (s *statsBuilder) addInt128(values []Int) {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for _, x := range values {
		if low := int64(x.LowBits()); x.HighBits() == low>>63 {
			least, most = min(least, low), max(most, low)
		} else {
			s.include(x, x)
		}
	}
	if least <= most {
		s.include(decimal128.FromI64(least), decimal128.FromI64(most))
	}
}

// markExponents notes each value's exponent. Zeros and subnormals share
// exponent 0, and are told apart in a second loop only if there are any.
func markExponents[T uint32 | uint64](seen *[2048]bool, values []T, fraction uint, top T) {
	seen[0] = false
	for _, x := range values {
		seen[x>>(fraction&63)&top&2047] = true
	}
	if !seen[0] {
		return
	}
	for _, x := range values {
		if x<<1-1 < 1<<(fraction+1)-1 {
			seen[1] = true
		}
	}
}

// finish returns the stats of a column of the given kind.
func (s *statsBuilder) finish(kind vec.Kind) *Stats {
	top := 0
	switch kind {
	case vec.Float32:
		s.Float = 32
		top = math.MaxUint8
	case vec.Float64:
		s.Float = 64
		top = 2047
	default:
		return &s.Stats
	}
	for e := 1; e < top; e++ {
		if s.seen[e] {
			s.exponents[e/64] |= 1 << (e % 64)
		}
	}
	s.special = s.seen[top]
	return &s.Stats
}
