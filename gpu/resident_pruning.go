package gpu

import (
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/exec/backend"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/expr"
	"github.com/sumac/sumac/internal/query/plan"
)

// maxRanges bounds the conditions of HAVING that the device tests.
const maxRanges = 8

// pruningOf returns what the device can use of HAVING and ORDER BY ... LIMIT to keep
// groups back, or nil.
func (q *residentAggregate) pruningOf(a *plan.Aggregate, wanted backend.Wanted) *reduce.Pruning {
	if len(a.Keys) == 0 || a.Sets != nil || wanted.Conditions == nil && wanted.Sort == nil {
		return nil
	}
	p := &reduce.Pruning{SumBits: map[int]int{}}
	for i := range a.Calls {
		if !noteFailures(a, i, p.SumBits) {
			return nil
		}
	}
	for _, condition := range wanted.Conditions {
		if r, ok := rangeOf(a, condition); ok && len(p.Within) < maxRanges {
			p.Within = append(p.Within, r)
		}
	}
	if wanted.Sort == nil || len(p.Within) < len(wanted.Conditions) {
		return p
	}
	keys := wanted.Sort.Keys
	if statistic, ok := statisticOf(a, keys[0].Column); ok {
		p.Order = &reduce.Ranking{Statistic: statistic, Descending: keys[0].Descending, NullsFirst: keys[0].NullsFirst}
		keys = keys[1:]
	}
	if len(keys) > 0 {
		p.Then = q.keyOrderOf(a, keys[0])
	}
	if p.Order != nil || p.Then != nil {
		p.Best = int(min(wanted.Sort.Limit, reduce.MaxRows))
	}
	return p
}

// keyOrderOf returns nil unless a sort key is one of the aggregate's keys, and the device has
// its values rather than codes.
func (q *residentAggregate) keyOrderOf(a *plan.Aggregate, by plan.SortKey) *reduce.KeyOrder {
	k := slices.IndexFunc(a.Results[:len(a.Keys)], func(c *expr.Column) bool { return c.Index == by.Column.Index })
	if k < 0 || q.isCodedKey(a.Keys[k]) {
		return nil
	}
	return &reduce.KeyOrder{Key: k, Descending: by.Descending, NullsFirst: by.NullsFirst}
}

// noteFailures adds to sumBits the one way in which finishing call i could fail, if it has
// one. An overflow fails a query even in a group that is not wanted. It reports false if
// the call could fail in ways that are not known here.
func noteFailures(a *plan.Aggregate, i int, sumBits map[int]int) bool {
	function, lastState := a.Call(i)
	result := vec.KindOf(a.Calls[i].Type)
	switch function {
	case "count", "count_distinct", "min", "max", "first", "last", "arg_min", "arg_max", "any", "all", "top_k",
		"var_samp", "var_pop", "stddev_samp", "stddev_pop", "covar_samp", "corr":
		return true
	case "mean", "median", "quantile":
		return result == vec.Float64
	case "sum":
		if result != vec.Float64 {
			sumBits[lastState] = totalBits(result)
		}
		return a.States[lastState].Kind == state.KindSum
	}
	return false
}

// statisticOf returns what the device has of one of an aggregate's result columns.
func statisticOf(a *plan.Aggregate, column *expr.Column) (reduce.Statistic, bool) {
	i := slices.IndexFunc(a.Results, func(c *expr.Column) bool { return c.Index == column.Index }) - len(a.Keys)
	if i < 0 {
		return reduce.Statistic{}, false
	}
	function, lastState := a.Call(i)
	kinds := map[string][]string{
		"count": {state.KindRows, state.KindNulls}, "sum": {state.KindSum}, "mean": {state.KindSum},
		"min": {state.KindMin}, "max": {state.KindMax},
	}
	return reduce.Statistic{Measure: lastState, Mean: function == "mean"}, slices.Contains(kinds[function], a.States[lastState].Kind)
}

// rangeOf returns the range in which a condition, such as sum(x) > 5, puts a statistic.
func rangeOf(a *plan.Aggregate, condition expr.Expr) (r reduce.Range, ok bool) {
	call, ok := condition.(*expr.Call)
	if !ok || !expr.IsComparison(call.Name) || call.Name == expr.Ne {
		return r, false
	}
	column, isColumn := call.Args[0].(*expr.Column)
	constant, isConstant := call.Args[1].(*expr.Const)
	if !isColumn || !isConstant || constant.IsNull() || !arrow.TypeEqual(column.Type(), constant.Type()) {
		return r, false
	}
	r.Statistic, ok = statisticOf(a, column)
	if !ok {
		return r, false
	}
	bound, step := 0.0, 0.0 // a strict comparison moves the bound by step
	switch constant.Value.Kind {
	case vec.Int64, vec.Uint64, vec.Int128:
		bound, step = rankOf(constant.Value).ToFloat64(0), 1
	case vec.Float64:
		bound = vec.Values[float64](constant.Value)[0]
	default:
		return r, false
	}
	if r.Mean { // the device's is of unscaled integers
		bound *= math.Pow10(vec.Scale(a.States[r.Measure].Args[0].Type))
	}
	r.Lo, r.Hi = math.Inf(-1), math.Inf(1)
	switch call.Name {
	case expr.Gt:
		r.Lo = bound + step
	case expr.Ge:
		r.Lo = bound
	case expr.Lt:
		r.Hi = bound - step
	case expr.Le:
		r.Hi = bound
	default:
		r.Lo, r.Hi = bound, bound
	}
	return r, !math.IsNaN(bound)
}
