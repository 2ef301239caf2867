package aggregate

import (
	"math"
	"math/big"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/exact"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/groupby/state/sums"
)

var mean = &Function{Name: "mean", Aliases: []string{"avg", "favg"}, Columns: 1, Bind: func(b Binder) (Call, error) {
	t := vec.Storage(b.Type(0))
	switch line, isTime := timelineOf(t); {
	case isTime:
		return meanOfTimes(b, line), nil
	case t.ID() == arrow.DURATION:
		return meanOfDurations(b, t), nil
	case sumType(t) == nil:
		return Call{}, errType(b, "mean", 0, "numbers, booleans, dates, times or durations")
	default:
		return meanOfNumbers(b, b.Arg(0)), nil
	}
}}

func meanOfDurations(b Binder, t arrow.DataType) Call {
	x := b.Arg(0)
	n := countOf(b, x)
	total := b.State(sums.Sum(x))
	return Call{t, func(set *state.Set, lo, hi int, out *vec.Buffer) error {
		counts := vec.Make[int64](out, t, hi-lo)
		n.read(set, lo, counts)
		meanDurations(set.Accumulators[total].(*sums.Summer), lo, counts, out)
		return nil
	}}
}

func meanOfNumbers(b Binder, x state.Arg) Call {
	n := countOf(b, x)
	total := b.State(sums.Mean(x))
	scale := newScale(vec.Scale(x.Type))
	return Call{arrow.PrimitiveTypes.Float64, func(set *state.Set, lo, hi int, out *vec.Buffer) error {
		if finished, ok := set.Accumulators[total].(sums.Finished); ok {
			out.Reset(arrow.PrimitiveTypes.Float64)
			finished.AppendResults(state.Reading{Mean: true}, lo, hi, out)
			return nil
		}
		means, counts := n.readIntoResult(set, lo, hi, out)
		s := set.Accumulators[total].(*sums.Summer)
		var slow *wideSum
		for i, count := range counts {
			low, high, ok := s.TwoLimbs(uint32(lo + i))
			switch {
			case count <= 0:
				out.SetNull(i)
			case !ok || count > scale.maxCount:
				means[i] = lazyScratch(&slow).mean(s, uint32(lo+i), count, scale)
			case high == 0 && s.Unit() == 0 && isFloat64(low) && isFloat64(count*scale.small):
				means[i] = float64(low) / float64(count*scale.small)
			default:
				means[i] = exact.Join(low, high).Quotient(count*scale.small, s.Unit())
			}
		}
		return nil
	}}
}

// A scale is the factor up/down that turns a decimal's unscaled integer into its value.
type scale struct {
	up, down *big.Int
	// For the fast path, small is down as an int64, and any count up to maxCount can be
	// multiplied by it without overflow. Both are 0 if there is no fast path.
	small, maxCount int64
}

func newScale(digits int) scale {
	if digits == 0 {
		return scale{one, one, 1, math.MaxInt64}
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil)
	switch {
	case digits < 0:
		return scale{up: power, down: one}
	case power.IsInt64():
		return scale{one, power, power.Int64(), math.MaxInt64 / power.Int64()}
	default:
		return scale{up: one, down: power}
	}
}

func (w *wideSum) mean(s *sums.Summer, group uint32, count int64, scale scale) float64 {
	w.den.SetInt64(count)
	if scale.down != one {
		w.den.Mul(&w.den, scale.down)
	}
	if scale.up == one {
		return w.quotient(s, group, &w.den)
	}
	s.Total(group, &w.number)
	return w.divider.Quotient(w.number.Mantissa.Mul(&w.number.Mantissa, scale.up), &w.den, w.number.Exp)
}

// meanDurations replaces each count by the group's mean, rounded towards zero to a whole
// unit.
func meanDurations(s *sums.Summer, lo int, counts []int64, out *vec.Buffer) {
	var w wideSum
	for i, count := range counts {
		if count <= 0 {
			out.SetNull(i)
			continue
		}
		s.Total(uint32(lo+i), &w.number)
		total := w.number.Mantissa.Lsh(&w.number.Mantissa, uint(w.number.Exp))
		counts[i] = total.Quo(total, w.den.SetInt64(count)).Int64()
	}
}
