package gpu

import (
	"errors"
	"math"
	"slices"

	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/state"
)

// The states of a quantile and of a distinct count keep every value. The device sends back
// only what the query's aggregates read of them, which then stands in for the accumulator. So do the
// totals and means of many groups' sums.

// answersOnly completes such a stand-in as a state.Accumulator. It can only be finished,
// so lower accepts it only where groups are never merged.
type answersOnly struct{}

var errAnswersOnly = errors.New("the GPU did not return the values that this needs")

func (answersOnly) Grow(int)                                          {}
func (answersOnly) Update([]uint32, *state.Block) error               { return errAnswersOnly }
func (answersOnly) Merge([]uint32, state.Accumulator, []uint32) error { return errAnswersOnly }
func (answersOnly) Store([]uint32, *vec.Buffer) error                 { return errAnswersOnly }
func (answersOnly) Load([]uint32, *vec.Vector) error                  { return errAnswersOnly }
func (answersOnly) Reset()                                            {}
func (answersOnly) Bytes() int64                                      { return 0 }

// roundedSums are the results of sum and mean, as the device has rounded them. They are a
// sums.Finished.
type roundedSums struct {
	answersOnly
	groups  *reduce.State
	measure int
}

func (s *roundedSums) AppendResults(r state.Reading, lo, hi int, out *vec.Buffer) {
	s.groups.Slice(lo, hi).AppendRounded(reduce.Statistic{Measure: s.measure, Mean: r.Mean}, out)
}

// roundingOf returns what a query's aggregates read of a sum, or nil if they need it exact.
func roundingOf(spec state.Spec) *reduce.Rounding {
	t := spec.Args[0].Type
	divisor := math.Pow10(vec.Scale(t))
	if spec.Readings == nil || divisor < 1 || divisor > reduce.MaxDivisor {
		return nil
	}
	r := &reduce.Rounding{Bits: totalBits(vec.KindOf(t)), Divisor: uint32(divisor)}
	for _, reading := range spec.Readings {
		r.Mean = r.Mean || reading.Mean
		r.Total = r.Total || !reading.Mean
	}
	return r
}

// totalBits returns the bits, beside a sign, that a sum of some kind of integer can always have.
func totalBits(kind vec.Kind) int {
	if kind == vec.Int128 {
		return 126 // 38 digits hold that many
	}
	return 63
}

// distinctCounts are the number of distinct values in each group. They are a state.Finisher.
type distinctCounts struct {
	answersOnly
	counts []int64
}

func (d *distinctCounts) Result(groups []uint32, out *vec.Buffer) error {
	vec.Gather(vec.Extend[int64](out, len(groups)), d.counts, groups)
	return nil
}

func depositDistinctCounts(r *measureResult, to state.Accumulator) error {
	d, reused := to.(*distinctCounts)
	if !reused {
		d = new(distinctCounts)
		r.set.Accumulators[r.measure] = d
	}
	d.counts = r.groups.DistinctCounts(r.measure, d.counts)
	return nil
}

// selectedValues are some order statistics of each group. They are a state.Ranker that
// knows only those.
type selectedValues struct {
	answersOnly
	ranks []reduce.RankFunc
	sizes []int64
	// values has every group's value of the first rank, then of the second, and so on.
	values vec.Buffer
}

func (s *selectedValues) Select(lo, hi int, rankOf func(int, int64) int64, width int, out *vec.Buffer) error {
	rows := make([]int32, 0, width*(hi-lo))
	for group := lo; group < hi; group++ {
		n := s.sizes[group]
		var rank int64
		if n > 0 {
			rank = rankOf(group, n)
		}
		for next := range int64(width) {
			r := slices.IndexFunc(s.ranks, func(known reduce.RankFunc) bool { return n == 0 || known(n) == min(rank+next, n-1) })
			if r < 0 {
				return errAnswersOnly
			}
			rows = append(rows, int32(r*len(s.sizes)+group))
		}
	}
	out.AppendRows(&s.values.Vector, rows)
	return nil
}

func depositSelected(r *measureResult, to state.Accumulator) error {
	s, reused := to.(*selectedValues)
	if !reused {
		s = &selectedValues{ranks: ranksRead(*r.spec)}
		r.set.Accumulators[r.measure] = s
	}
	s.sizes = r.groups.Ranked(r.measure, s.sizes)
	counts := r.countValues()
	for group, n := range s.sizes {
		if n == 0 { // NaNs count in a group that has nothing else
			s.sizes[group] = counts[group]
		}
	}
	r.readSelected(len(s.ranks), &s.values)
	return nil
}

// ranksRead returns the ranks that a query's aggregates read of a state.
func ranksRead(spec state.Spec) (ranks []reduce.RankFunc) {
	for _, reading := range spec.Readings {
		ranks = append(ranks, reading.Rank)
	}
	return ranks
}
