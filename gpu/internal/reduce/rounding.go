package reduce

import (
	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/internal/column/vec"
)

// A Rounding says that only the total or the mean of a Sum is wanted, and not its exact value.
// If there are many groups the device then rounds those itself (rounding.wgsl), as the host
// would have. State.IsRounded tells whether it did.
type Rounding struct {
	Total, Mean bool
	// Bits are those that a total of integers must fit.
	Bits int
	// Divisor, from 1 to MaxDivisor, divides the mean. It undoes the scale of decimals.
	Divisor uint32
}

// MaxDivisor is the greatest Divisor of a Rounding.
const MaxDivisor = 1<<31 - 1

// maxRoundedMeasures bounds the size of the kernel that packs groups. Later measures come
// back exact.
const maxRoundedMeasures = 32

// roundedWords is the most that rounding could add to what is packed of a group.
func (j *Job) roundedWords() (words int) {
	for _, m := range j.Measures {
		if m.Rounding != nil && m.Rounding.Mean {
			words += 2
		}
	}
	return words
}

// rounds reports whether the device finishes measure m. A few groups would not repay
// compiling a kernel for that.
func (l *layout) rounds(m int) bool {
	groups := l.keys.slots
	if p := l.job.Pruning; p != nil && p.Best > 0 {
		groups = min(groups, p.Best)
	}
	r := l.job.Measures[m].Rounding
	if r == nil || groups < l.job.Tuning.RoundedSlots || m >= maxRoundedMeasures || !l.isTameSum(m) {
		return false
	}
	return !r.Total || l.stats[l.job.Measures[m].Column].Float != 0 || l.sumFits(m, r.Bits)
}

// A roundedShape describes a sum or a mean to pack.wgsl. Its strings are parameters.
type roundedShape struct {
	Value          string // where the sum's planes are
	Words          int
	Exponent       string // of the sum's lowest bit, biased as that of a float64's is
	Count, Divisor string // for a mean
}

func (b *builder) describeRounded(s Statistic) roundedShape {
	cells := &b.measures[s.Measure]
	sum := cells.values[0]
	shape := roundedShape{
		Value: b.param(uint32(b.planeStart(sum.plane))), Words: sum.words,
		Exponent: b.param(uint32(sum.band.base - b.stats[sum.column].bias() + float64Bias)),
	}
	if s.Mean {
		shape.Count = b.param(uint32(b.planeStart(cells.count.plane)))
		shape.Divisor = b.param(b.job.Measures[s.Measure].Rounding.Divisor)
	}
	return shape
}

// IsRounded reports whether the device has finished a Sum. The state then has AppendRounded
// in place of Terms.
func (s *State) IsRounded(m int) bool { return s.measures[m].isRounded }

// AppendRounded appends the total or the mean of each group, or a null if it has no value.
// The buffer is of float64s, or for a total of integers of a kind that holds the Rounding's Bits.
func (s *State) AppendRounded(statistic Statistic, out *vec.Buffer) {
	cells := &s.measures[statistic.Measure]
	sum := cells.values[0]
	start := out.Len
	switch out.Kind {
	case vec.Float64:
		s.readIntegers(s.packing.placeOf(statistic), 2, vec.Extend[int64](out, s.Len))
	case vec.Int128:
		appendInts(out, s.Len, func(group int) Int { return wideInteger(s.rows[group*s.packing.stride+sum.packed:][:sum.words]) })
	default:
		s.readIntegers(sum.packed, sum.words, vec.Extend[int64](out, s.Len))
	}
	s.nullWhereZero(cells.count, out, start)
}

// readIntegers reads from each group a signed integer of one or two words.
func (s *State) readIntegers(place, words int, out []int64) {
	rows, stride := s.rows, s.packing.stride
	if words == 1 {
		for group := range out {
			out[group] = int64(int32(rows[place+group*stride]))
		}
		return
	}
	for group := range out {
		out[group] = int64(rows[place+group*stride]) | int64(rows[place+group*stride+1])<<32
	}
}

// wideInteger returns a signed integer of up to four words, least first.
func wideInteger(words []uint32) Int {
	n := decimal128.FromI64(int64(int32(words[len(words)-1])))
	for w := len(words) - 2; w >= 0; w-- {
		n = appendWord(n, words[w])
	}
	return n
}
