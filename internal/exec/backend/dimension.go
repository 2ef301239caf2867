package backend

import (
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/expr"
)

// MaxDimensionRows bounds a Dimension. The host reads and matches it for every run.
const MaxDimensionRows = 1 << 20

// A Dimension is all the rows of a join's build side.
type Dimension struct {
	Len int
	// Columns is indexed by column id. Those that the build side has are flat, and the
	// others nil.
	Columns []*vec.Vector
}

// Evaluate returns the value of an expression in each row. The vector is flat, and must not
// be changed.
func (d Dimension) Evaluate(e expr.Expr) (*vec.Vector, error) {
	if c, ok := e.(*expr.Column); ok {
		return d.Columns[c.Index], nil
	}
	out := vec.NewBuffer(e.Type())
	evaluator := expr.NewEvaluator(e)
	block := make([]*vec.Vector, len(d.Columns))
	for lo := 0; lo < d.Len; lo += state.BlockRows {
		hi := min(lo+state.BlockRows, d.Len)
		expr.Columns(e, func(c *expr.Column) { block[c.Index] = new(d.Columns[c.Index].Slice(lo, hi)) })
		values, err := evaluator.Eval(block, hi-lo)
		if err != nil {
			return nil, err
		}
		out.Append(values[0])
	}
	return &out.Vector, nil
}

// WithNullRow returns a copy with one more row, of nulls: the one that an outer join gives
// for no match.
func (d Dimension) WithNullRow() Dimension {
	longer := Dimension{Len: d.Len + 1, Columns: make([]*vec.Vector, len(d.Columns))}
	for id, v := range d.Columns {
		if v != nil {
			b := vec.NewBuffer(v.Type)
			b.Append(v)
			b.AppendNulls(1)
			longer.Columns[id] = &b.Vector
		}
	}
	return longer
}
