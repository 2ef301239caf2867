package driver

import (
	"context"

	"github.com/sumac/sumac/internal/expr"
	"github.com/sumac/sumac/internal/parallel"
	"github.com/sumac/sumac/internal/plan"
	"github.com/sumac/sumac/internal/source"
	"github.com/sumac/sumac/internal/vec"
)

// A Decoder turns one worker's blocks of a source into the plan's keys and the
// Arrow forms of its states, which last until its next call.
type Decoder func(columns []*vec.Vector, rows int) (keys, stored []*vec.Vector, err error)

// Absorb merges in the groups that the first width columns of a source hold.
func (a *Aggregator) Absorb(ctx context.Context, src source.Source, width int, newDecoder func() Decoder) error {
	whole := &plan.Plan{Columns: make([]int, width), Select: make([]expr.Expr, width)}
	for i := range width {
		f := src.Schema().Field(i)
		whole.Columns[i], whole.Select[i] = i, expr.NewColumn(i, f.Name, f.Type)
	}
	rows := src.Rows()
	s, err := openScan(ctx, a.env, whole, src, 0)
	if err != nil {
		return err
	}
	threads := a.env.threadsFor(rows, s.cells)
	a.absorbers = vec.Reach(a.absorbers, threads)
	return s.close(parallel.Run(ctx, threads, func(ctx context.Context, i int) error {
		if a.absorbers[i] == nil {
			a.absorbers[i] = a.Job.Store.NewTable()
		}
		r, decode := newReader(whole, whole.Select), newDecoder()
		r.attach(s)
		defer r.detach()
		return s.each(ctx, func(m morsel) error {
			return r.read(m, s.blockRows, func(columns []*vec.Vector, rows int) error {
				keys, stored, err := decode(columns, rows)
				if err != nil {
					return err
				}
				return a.absorbers[i].Load(keys, stored, rows)
			})
		})
	}))
}
