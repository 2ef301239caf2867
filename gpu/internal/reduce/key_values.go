package reduce

import (
	"math"
	"math/bits"

	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/internal/base/recycle"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/kernel"
)

// AppendKeys appends key k of each group to a buffer of an integer kind. It adds up the
// pieces into which planKeys has cut the key.
func (s *State) AppendKeys(k int, out *vec.Buffer) {
	if out.Kind == vec.Null {
		out.AppendNulls(s.Len)
		return
	}
	stats := &s.stats[s.job.Keys[k]]
	start := out.Len
	numbers := recycle.Get[uint32](s.Len)
	defer recycle.Put(&numbers)
	for _, p := range s.keys.pieces {
		if p.key != k {
			continue
		}
		s.readPiece(p, numbers)
		switch {
		case p.form == whole && stats.Nulls:
			appendOffsets(out, stats.Min.Sub(decimal128.FromI64(1)), numbers)
		case p.form != presence && p.shift == 0:
			appendOffsets(out, stats.Min, numbers)
		case p.form == slice:
			addSlice(out, start, numbers, p.shift)
		}
		if !stats.Nulls || p.form == slice {
			continue
		}
		for group, n := range numbers {
			if n == 0 {
				out.SetNull(start + group)
			}
		}
	}
}

// readPiece sets numbers to each group's value of a piece.
func (s *State) readPiece(p piece, numbers []uint32) {
	if p.radix == 1 {
		clear(numbers)
		return
	}
	rows, stride := s.rows, s.packing.stride
	for group := range numbers {
		numbers[group] = rows[p.digit+group*stride]
	}
	// A word times a 64-bit reciprocal, rounded up, gives the exact quotient.
	quotient := func(n uint32, reciprocal uint64) uint32 {
		high, _ := bits.Mul64(reciprocal, uint64(n))
		return uint32(high)
	}
	if p.stride > 1 {
		reciprocal := math.MaxUint64/p.stride + 1
		for i, n := range numbers {
			numbers[i] = quotient(n, reciprocal)
		}
	}
	if !p.isTop {
		reciprocal := math.MaxUint64/p.radix + 1
		for i, n := range numbers {
			numbers[i] = n - quotient(n, reciprocal)*uint32(p.radix)
		}
	}
}

// appendOffsets appends origin plus each number, keeping the low bits.
func appendOffsets(out *vec.Buffer, origin Int, numbers []uint32) {
	switch out.Kind.Width() {
	case 4:
		kernel.ShiftInt32(vec.Extend[int32](out, len(numbers)), vec.Cast[int32](numbers), int32(origin.LowBits()))
	case 8:
		values := vec.Extend[uint64](out, len(numbers))
		for i, n := range numbers {
			values[i] = origin.LowBits() + uint64(n)
		}
	default:
		appendInts(out, len(numbers), func(i int) Int { return origin.Add(decimal128.FromU64(uint64(numbers[i]))) })
	}
}

// addSlice adds each number, shifted, to the rows from start on.
func addSlice(out *vec.Buffer, start int, numbers []uint32, shift int) {
	switch out.Kind.Width() {
	case 4:
		addShifted(vec.Values[uint32](&out.Vector)[start:], numbers, shift)
	case 8:
		addShifted(vec.Values[uint64](&out.Vector)[start:], numbers, shift)
	default:
		values := vec.Values[Int](&out.Vector)[start:]
		for i, n := range numbers {
			values[i] = values[i].Add(shifted(uint64(n), shift))
		}
	}
}

func addShifted[T uint32 | uint64](values []T, numbers []uint32, shift int) {
	for i, n := range numbers {
		values[i] += T(n) << shift
	}
}

func shifted(n uint64, by int) Int {
	if by >= 64 {
		return decimal128.New(int64(n<<(by-64)), 0)
	}
	return decimal128.New(int64(n>>(64-by)), n<<by)
}
