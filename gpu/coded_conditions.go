package gpu

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/base/parallel"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/expr"
)

// The device tests a column that the host has numbered by its codes. Each run first works
// out which codes pass, so that a table never keeps the outcome of a filter.

// testOfCodes returns the predicate for a condition that reads only the given column.
func (q *residentAggregate) testOfCodes(e *expr.Call, column *expr.Column, wanted bool) reduce.Predicate {
	codes := q.input(column, true)
	constant := equatedConstant(e)
	if constant == nil {
		among := &reduce.Among{Column: codes}
		q.lookups = append(q.lookups, lookup{among, e, column.Index, wanted})
		return among
	}
	isEqual := (e.Name == expr.Eq) == wanted
	test := q.addEquality(codes, constant, isEqual)
	if isEqual {
		return test
	}
	return reduce.All{test, q.addEquality(codes, expr.Null(column.Type()).Value, false)}
}

// equatedConstant returns c if a condition is column = c or column <> c, and c is not null.
func equatedConstant(e *expr.Call) *vec.Vector {
	if e.Name != expr.Eq && e.Name != expr.Ne {
		return nil
	}
	_, isColumn := e.Args[0].(*expr.Column)
	constant, isConstant := e.Args[1].(*expr.Const)
	if !isColumn || !isConstant || constant.IsNull() {
		return nil
	}
	return constant.Value
}

// An equality compares a column with one value. It takes only that value's code, however
// many others there are.
type equality struct {
	within *reduce.Within
	value  *vec.Vector // of one row
}

func (q *residentAggregate) addEquality(codes int, value *vec.Vector, isEqual bool) reduce.Predicate {
	within := &reduce.Within{Column: codes, Outside: !isEqual}
	q.equalities = append(q.equalities, equality{within, value})
	return within
}

func (e equality) fill(ctx context.Context, book *sharedCodebook) error {
	codes, err := book.find(ctx, 1, e.value)
	if err != nil {
		return err
	}
	e.within.Lo = decimal128.FromI64(int64(codes[0]))
	e.within.Hi = e.within.Lo
	return nil
}

// A lookup is any other condition. The host evaluates it for each distinct value, and the
// device looks the outcome up by code.
type lookup struct {
	among     *reduce.Among
	condition expr.Expr
	column    int // as the condition numbers it
	wanted    bool
}

// blocksPerTask is the share of a dictionary that is worth waking a thread for.
const blocksPerTask = 8

func (l lookup) fill(ctx context.Context, threads int, dictionary *vec.Vector) error {
	const step = blocksPerTask * state.BlockRows
	l.among.Set = make([]uint32, (dictionary.Len+31)/32)
	evaluators := make([]*expr.Evaluator, threads)
	return parallel.Each(ctx, threads, (dictionary.Len+step-1)/step, func(worker, task int) error {
		if evaluators[worker] == nil {
			evaluators[worker] = expr.NewEvaluator(l.condition)
		}
		columns := make([]*vec.Vector, l.column+1)
		var flat vec.Buffer
		for lo := task * step; lo < min((task+1)*step, dictionary.Len); lo += state.BlockRows {
			columns[l.column] = new(dictionary.Slice(lo, min(lo+state.BlockRows, dictionary.Len)))
			outcomes, err := evaluators[worker].Eval(columns, columns[l.column].Len)
			if err != nil {
				return err
			}
			markOutcomes(l.among.Set[lo/32:], flat.Flatten(outcomes[0]), l.wanted)
		}
		return nil
	})
}

// markOutcomes sets bit i of an empty set if row i of some flat booleans has the wanted value.
func markOutcomes(set []uint32, outcomes *vec.Vector, wanted bool) {
	values := vec.Values[uint8](outcomes)
	for lo := 0; lo < len(values); lo += 32 {
		var word uint32
		for i, value := range values[lo:min(lo+32, len(values))] {
			word |= uint32(state.OneIf((value != 0) == wanted)) << (i % 32)
		}
		set[lo/32] = word
	}
	for row := range outcomes.Valid.Unset(outcomes.Len) {
		set[row/32] &^= 1 << (row % 32)
	}
}
