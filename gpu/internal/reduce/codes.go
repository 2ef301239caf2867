package reduce

import (
	"context"
	"math"

	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/internal/column/vec"
)

// The ops that rank values work on unsigned codes that order as the values do (code.wgsl): an
// integer's distance from the least, or a float's bits with some flipped. For a Least the
// order is reversed.

// A selectShape is the template data of the kernels that read codes.
type selectShape struct {
	Size    int // the words of a code
	Float   int
	Targets int // of a Select
	Word    int // that a Greatest or Least settles
}

// The parameters of those kernels, after the fixed ones. Most are in selection.wgsl.
const (
	paramShift = fixedParams + iota
	paramDigitBits
	paramBinBits
	paramFlip                   // in code.wgsl
	paramMask                   // four words
	paramOrigin = paramMask + 4 // four words, in code.wgsl
	paramPlaces = paramShift    // in topk.wgsl, which has no digits
)

// newCodeReader starts a kernel over the codes and the groups of a valueSets job.
func newCodeReader(sets *Job, stats *Stats, reversed bool) *builder {
	b := newLayout(sets).newBuilder()
	b.input(valueColumn)
	b.input(groupColumn)
	b.shape.Filter = "true"
	b.shape.Select = selectShape{Size: stats.words(), Float: stats.Float}
	b.params = vec.Reach(b.params, paramOrigin+4)
	origin := stats.Min
	if reversed {
		b.params[paramFlip] = math.MaxUint32
		origin = decimal128.New(^stats.Max.HighBits(), ^stats.Max.LowBits())
	}
	words := intWords(origin)
	copy(b.params[paramOrigin:], words[:])
	return b
}

// fetchCodes reads so many codes of each group, and appends them to the answers of measure m.
func (s *State) fetchCodes(ctx context.Context, commands *device.Commands, from *device.Buffer, m, each int) error {
	size := s.stats[s.job.Measures[m].Column].words()
	codes, err := s.fetch(ctx, commands, from, s.Len*each*size)
	if err != nil {
		return err
	}
	for i := range each {
		s.answers[m] = append(s.answers[m], answer{codes[i*size:], each * size})
	}
	return nil
}

// Ranked returns how many values a measure ranked in each group, reusing counts. NaNs are
// not ranked, though Counts has them.
func (s *State) Ranked(m int, counts []int64) []int64 {
	return s.countsOf(s.measures[m].ranked, counts)
}

// AppendSelected appends each group's value of a Select's Ranks[r], or of place r of a
// Greatest or Least, to a buffer of the column's kind. A place beyond a group's values gets
// an arbitrary one. A group with no value gets a null, and one with only NaNs a NaN.
func (s *State) AppendSelected(m, r int, out *vec.Buffer) {
	cells := &s.measures[m]
	stats := &s.stats[s.job.Measures[m].Column]
	reversed := s.job.Measures[m].Op == Least
	codes, size := s.answers[m][r], stats.words()
	start := out.Len
	appendInts(out, s.Len, func(group int) Int {
		code := codeAt(codes.of(s.first+group), size)
		switch {
		case stats.Float == 0 && reversed:
			return stats.Max.Sub(code)
		case stats.Float == 0:
			return stats.Min.Add(code)
		case s.word(group, cells.ranked) == 0:
			return nanBits(stats.Float)
		}
		bits := code.LowBits()
		if reversed {
			bits = ^bits
		}
		if sign := uint64(1) << (stats.Float - 1); bits&sign != 0 { // not negative
			return decimal128.FromU64(bits &^ sign)
		}
		return decimal128.FromU64(^bits)
	})
	s.nullWhereZero(cells.count, out, start)
}

// codeAt returns the unsigned number in the first one, two or four words.
func codeAt(words []uint32, size int) Int {
	switch size {
	case 1:
		return decimal128.FromU64(uint64(words[0]))
	case 2:
		return decimal128.FromU64(uint64(words[0]) | uint64(words[1])<<32)
	}
	return decimal128.New(int64(words[2])|int64(words[3])<<32, uint64(words[0])|uint64(words[1])<<32)
}

func nanBits(float int) Int {
	if float == 32 {
		return decimal128.FromU64(uint64(math.Float32bits(float32(math.NaN()))))
	}
	return decimal128.FromU64(math.Float64bits(math.NaN()))
}
