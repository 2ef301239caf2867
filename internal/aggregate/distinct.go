package aggregate

import (
	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/state"
)

var (
	countDistinct       = distinctCount("count_distinct", state.Distinct)
	approxCountDistinct = distinctCount("approx_count_distinct", state.DistinctSketch)
)

func distinctCount(name string, spec func(state.Arg) state.Spec) *Function {
	return &Function{Name: name, Columns: 1, Bind: func(b Binder) (Call, error) {
		if err := needScalar(b, name, 0); err != nil {
			return Call{}, err
		}
		return finishedBy(b, spec(b.Arg(0)), arrow.PrimitiveTypes.Int64), nil
	}}
}

var mode = &Function{Name: "mode", Columns: 1, Bind: func(b Binder) (Call, error) {
	if err := needScalar(b, "mode", 0); err != nil {
		return Call{}, err
	}
	return finishedBy(b, state.Tally(b.Arg(0)), b.Type(0)), nil
}}
