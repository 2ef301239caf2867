package sums

import (
	"math/big"
	"math/bits"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/base/recycle"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/exact"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/kernel"
)

// storedSum is the Arrow form of an exact sum: null if it has no value, else
// magnitude * 2^exponent with a sign. The magnitude is big-endian and odd, or
// empty for zero. If special is not 0 the sum is +Inf (1), -Inf (2) or NaN (4).
var storedSum = arrow.StructOf(
	arrow.Field{Name: "negative", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
	arrow.Field{Name: "exponent", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	arrow.Field{Name: "magnitude", Type: arrow.BinaryTypes.Binary, Nullable: true},
	arrow.Field{Name: "special", Type: arrow.PrimitiveTypes.Uint8, Nullable: true},
)

// Sum is the exact sum of a numeric, boolean or duration column. Decimals are
// summed as their unscaled integers.
func Sum(x state.Arg) state.Spec {
	if state.IsFloatArg(x) {
		return summerSpec(state.KindSum, exact.FloatGrid, kernel.MaxSumLimbs, (*Summer).addFloats, x)
	}
	return summerSpec(state.KindSum, exact.IntegerGrid, 3, (*Summer).addIntegers, x)
}

// Total is Sum for an aggregate that reads only the result of sum. It must allow for a Finished.
func Total(x state.Arg) state.Spec { return readAs(Sum(x), totalOnly) }

// Mean is Sum for an aggregate that reads only the result of mean, as a float64. It must allow
// for a Finished.
func Mean(x state.Arg) state.Spec { return readAs(Sum(x), meanOnly) }

var totalOnly, meanOnly = []state.Reading{{}}, []state.Reading{{Mean: true}}

func readAs(spec state.Spec, readings []state.Reading) state.Spec {
	spec.Readings = readings
	return spec
}

// A Finished stands in for a Summer, if a backend has worked out all its Readings.
type Finished interface {
	// AppendResults appends a reading of groups [lo, hi) to a buffer of the aggregate's type.
	AppendResults(r state.Reading, lo, hi int, out *vec.Buffer)
}

// Products is the exact sum of x*y, for columns that are null in the same rows.
// Any product with a factor that is not finite counts as NaN.
func Products(x, y state.Arg) state.Spec {
	if state.IsFloatArg(x) || state.IsFloatArg(y) {
		return summerSpec(state.KindProducts, exact.FloatProductGrid, kernel.MaxLimbs, (*Summer).addFloatProducts, x, y)
	}
	return summerSpec(state.KindProducts, exact.IntegerProductGrid, 3, (*Summer).addIntegerProducts, x, y)
}

// An adder queues a block's addends, or adds them at once. y is x, unless products are
// summed.
type adder func(s *Summer, ids []uint32, x, y *vec.Vector)

func summerSpec(kind string, grid exact.Grid, limit int, add adder, args ...state.Arg) state.Spec {
	return state.Spec{Kind: kind, Args: args, Stored: storedSum, GroupBytes: 16, New: func(set *state.Set) state.Accumulator {
		s := spareSummers.Get()
		s.args = args
		s.add = add
		s.plain = kind == state.KindSum
		s.maxLimbs = limit
		laneTableOf(set).register(&s.laneRange, grid)
		return s
	}}
}

// A Summer is the accumulator of every exact sum.
type Summer struct {
	laneRange
	present  state.Presence
	args     []state.Arg
	add      adder
	plain    bool // whether the values themselves are summed
	maxLimbs int  // the most limbs that the window may have
	// blocksToReview is how many more blocks with outliers pass before reviewWindow runs
	// again.
	blocksToReview int
	// refusal is set by an adder that meets a value which it cannot take.
	refusal error
}

// Grow implements state.Accumulator.
func (s *Summer) Grow(groups int) { s.present.Grow(groups) }

// Update implements state.Accumulator.
func (s *Summer) Update(ids []uint32, b *state.Block) error {
	x, y := b.Args[s.args[0].Index], b.Args[s.args[len(s.args)-1].Index]
	s.present.Update(ids, x)
	if x.Kind != vec.Null && y.Kind != vec.Null {
		s.add(s, ids, x, y)
	}
	return s.refusal
}

// Merge implements state.Accumulator.
func (s *Summer) Merge(ids []uint32, from state.Accumulator, groups []uint32) error {
	other := from.(*Summer)
	s.present.Merge(ids, &other.present, groups)
	s.merge(ids, &other.laneRange, groups, s.maxLimbs)
	return nil
}

// Reset implements state.Accumulator.
func (s *Summer) Reset() {
	s.present.Reset()
	s.outliers.Reset()
	s.refusal = nil
}

var spareSummers recycle.Pool[Summer]

func (s *Summer) Close() {
	s.outliers.Release()
	*s = Summer{}
	spareSummers.Put(s)
}

// Bytes implements state.Accumulator.
func (s *Summer) Bytes() int64 { return s.outliers.Bytes() + s.present.Bytes() }

// Add adds a term to a group, which then has a value even if the term is zero. The term
// must lie within the range that sums of this column can have.
func (s *Summer) Add(group uint32, t exact.Term) {
	s.present.Mark(group)
	if t.Magnitude == 0 {
		return
	}
	zeros := bits.TrailingZeros64(t.Magnitude)
	t.Magnitude >>= zeros
	t.Exp += zeros
	grid := s.outliers.Grid
	place := t.Exp - grid.Origin
	needed := exact.Window{Lo: place / exact.LimbBits, Hi: (place+bits.Len64(t.Magnitude)-1)/exact.LimbBits + 1}
	if !s.window.Covers(needed) && !s.makeRoom(needed) {
		s.outliers.Add(group, t)
		return
	}
	j := place/exact.LimbBits - s.window.Lo
	shift := place % exact.LimbBits
	for rest := t.Magnitude; rest != 0; j++ {
		part := int64(rest << shift & (1<<exact.LimbBits - 1))
		if t.Negative {
			part = -part
		}
		s.addToLimb(group, j, part)
		rest >>= (exact.LimbBits - shift)
		shift = 0
	}
}

// makeRoom widens the window to cover some limbs, and reports whether it could.
func (s *Summer) makeRoom(needed exact.Window) bool {
	grid := s.outliers.Grid
	if grid.Origin == 0 {
		needed.Lo = 0 // the window of an integer sum always starts at limb 0
	}
	if s.window.Union(needed).Len() > s.maxLimbs || grid.Origin != 0 && !grid.Splittable().Covers(needed) {
		return false
	}
	s.widen(needed)
	return true
}

// Mark records that a group has a value, which may be zero.
func (s *Summer) Mark(group uint32) { s.present.Mark(group) }

// AddSpecial adds values that are not finite to a group.
func (s *Summer) AddSpecial(group uint32, special exact.Special) {
	s.present.Mark(group)
	s.outliers.AddSpecial(group, special)
}

// Has reports whether a group has had a value.
func (s *Summer) Has(group uint32) bool { return s.present.Has(group) }

// AllowEmptyGroups lets the next Update leave new groups without a row.
func (s *Summer) AllowEmptyGroups() { s.present.TrackNewGroups() }

// Untouched reports whether nothing has been added to, merged into or loaded into any group.
func (s *Summer) Untouched() bool { return s.present.Untouched() }

// Mask sets row i of out to null if group lo+i has no value.
func (s *Summer) Mask(lo int, out *vec.Buffer) { s.present.Mask(lo, out) }

// Total sets n to a group's sum.
func (s *Summer) Total(group uint32, n *exact.Number) {
	s.outliers.Total(n, group, s.limbs(group), s.window.Lo)
}

// Value returns a group's sum, for a formula that c evaluates.
func (s *Summer) Value(group uint32, c *exact.Calculator) exact.Value {
	return c.Total(&s.outliers, group, s.limbs(group), s.window.Lo)
}

// TwoLimbs returns a group's sum as low + high*2^LimbBits, in units of 2^Unit. It
// reports false if the sum has more limbs or outliers, which is rare. Total works for
// any sum.
func (s *Summer) TwoLimbs(group uint32) (low, high int64, ok bool) {
	limbs := s.limbs(group)
	switch len(limbs) {
	case 0:
	case 1:
		low = limbs[0]
	case 2:
		low, high = limbs[0], limbs[1]
	default:
		return 0, 0, false
	}
	return low, high, s.outliers.Empty() || !s.outliers.Has(group)
}

// Unit returns the exponent of the unit of TwoLimbs. It is 0 for integers.
func (s *Summer) Unit() int { return s.outliers.Grid.Unit(s.window.Lo) }

// Store implements state.Accumulator.
func (s *Summer) Store(groups []uint32, out *vec.Buffer) error {
	var n exact.Number
	for _, g := range groups {
		if s.Has(g) {
			s.Total(g, &n)
			appendSum(out, &n)
		} else {
			out.AppendNulls(1)
		}
	}
	return nil
}

// appendSum trims n and appends it to a buffer of type storedSum.
func appendSum(out *vec.Buffer, n *exact.Number) {
	n.Trim()
	vec.Extend[uint8](out.Child(0), 1)[0] = uint8(n.Mantissa.Sign()>>1) & 1
	vec.Extend[int32](out.Child(1), 1)[0] = int32(n.Exp)
	magnitude := out.Child(2)
	start := len(magnitude.Data)
	magnitude.Data = vec.Reach(magnitude.Data, start+(n.Mantissa.BitLen()+7)/8)
	n.Mantissa.FillBytes(magnitude.Data[start:])
	magnitude.EndRow()
	vec.Extend[int32](out.Child(3), 1)[0] = int32(n.Special)
	out.EndRow()
}

// Load implements state.Accumulator.
func (s *Summer) Load(ids []uint32, stored *vec.Vector) error {
	s.present.TrackNewGroups()
	negative := stored.Children[0].Data
	exponents := vec.Values[int32](stored.Children[1])
	specials := vec.Values[int32](stored.Children[3])
	grid := s.outliers.Grid
	var magnitude big.Int
	for i, id := range ids {
		if stored.IsNull(i) {
			continue
		}
		magnitude.SetBytes(stored.Children[2].Bytes(i))
		exp := int(exponents[i])
		special := exact.Special(specials[i])
		if !grid.Holds(magnitude.BitLen(), exp) || special > exact.NaN || special != 0 && grid.Origin == 0 {
			return fault.Input("a stored sum is out of range")
		}
		s.AddSpecial(id, special)
		for k, word := range magnitude.Bits() {
			s.Add(id, exact.Term{Magnitude: uint64(word), Exp: exp + 64*k, Negative: negative[i] != 0})
		}
	}
	return nil
}
