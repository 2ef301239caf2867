package aggregate

import (
	"math"
	"math/big"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/exact"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/groupby/state/sums"
)

const maxPrecision = 38

var sum = &Function{Name: "sum", Aliases: []string{"fsum", "kahan_sum", "sumkahan"}, Columns: 1, Bind: func(b Binder) (Call, error) {
	t := sumType(vec.Storage(b.Type(0)))
	if t == nil {
		return Call{}, errType(b, "sum", 0, "numbers, booleans or durations")
	}
	total := b.State(sums.Total(b.Arg(0)))
	column := b.Text(0)
	return Call{t, func(set *state.Set, lo, hi int, out *vec.Buffer) error {
		out.Reset(t)
		if finished, ok := set.Accumulators[total].(sums.Finished); ok {
			finished.AppendResults(state.Reading{}, lo, hi, out)
			return nil
		}
		s := set.Accumulators[total].(*sums.Summer)
		if out.Kind == vec.Float64 {
			roundSums(s, lo, vec.Extend[float64](out, hi-lo))
		} else if !integerSums(s, lo, hi, out) {
			return fault.Overflow("the sum of %s does not fit %s", column, t)
		}
		s.Mask(lo, out)
		return nil
	}}, nil
}}

// sumType returns the type of a sum of t, or nil if t cannot be summed.
func sumType(t arrow.DataType) arrow.DataType {
	switch id := t.ID(); {
	case id == arrow.DURATION:
		return t
	case id == arrow.DECIMAL128:
		return &arrow.Decimal128Type{Precision: maxPrecision, Scale: int32(vec.Scale(t))}
	case arrow.IsUnsignedInteger(id):
		return arrow.PrimitiveTypes.Uint64
	case arrow.IsInteger(id), id == arrow.BOOL, id == arrow.NULL:
		return arrow.PrimitiveTypes.Int64
	case isNumber(t):
		return arrow.PrimitiveTypes.Float64
	default:
		return nil
	}
}

var one = big.NewInt(1)

func roundSums(s *sums.Summer, lo int, out []float64) {
	var slow *wideSum
	unit := s.Unit()
	lowUnit, highUnit := math.Ldexp(1, unit), math.Ldexp(1, unit+exact.LimbBits)
	for i := range out {
		low, high, ok := s.TwoLimbs(uint32(lo + i))
		switch {
		case !ok:
			out[i] = lazyScratch(&slow).quotient(s, uint32(lo+i), one)
		case isFloat64(low) && isFloat64(high) && unit <= 0:
			// Both products are exact, so the addition is the only rounding.
			out[i] = float64(float64(low)*lowUnit) + float64(float64(high)*highUnit)
		default:
			out[i] = exact.Join(low, high).Quotient(1, unit)
		}
	}
}

func isFloat64(x int64) bool { return uint64(x+1<<53) <= 1<<54 }

// integerSums appends integer sums to out, and reports whether all fit its type.
func integerSums(s *sums.Summer, lo, hi int, out *vec.Buffer) bool {
	var slow *wideSum
	words := vec.Extend[int64](out, hi-lo)
	for i := range hi - lo {
		low, high, ok := s.TwoLimbs(uint32(lo + i))
		total := exact.Join(low, high)
		if !ok {
			n := &lazyScratch(&slow).number
			s.Total(uint32(lo+i), n)
			total, ok = n.Int128()
		}
		switch out.Kind {
		case vec.Int128:
			words[2*i], words[2*i+1] = int64(total.Lo), total.Hi
			ok = ok && (total.IsInt64() || decimal128.New(total.Hi, total.Lo).FitsInPrecision(maxPrecision))
		case vec.Uint64:
			words[i] = int64(total.Lo)
			ok = ok && total.Hi == 0
		default:
			words[i] = int64(total.Lo)
			ok = ok && total.IsInt64()
		}
		if !ok {
			return false
		}
	}
	return true
}

// wideSum is the scratch for sums that do not fit two limbs.
type wideSum struct {
	number  exact.Number
	divider exact.Divider
	den     big.Int
}

// lazyScratch returns the scratch, made on first use because most queries need none.
func lazyScratch(w **wideSum) *wideSum {
	if *w == nil {
		*w = new(wideSum)
	}
	return *w
}

// quotient returns a group's sum over den, rounded once.
func (w *wideSum) quotient(s *sums.Summer, group uint32, den *big.Int) float64 {
	s.Total(group, &w.number)
	if w.number.Special != 0 {
		return w.number.Special.Float64()
	}
	return w.divider.Quotient(&w.number.Mantissa, den, w.number.Exp)
}
