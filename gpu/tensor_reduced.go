package gpu

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/gpu/internal/fold"
	"github.com/sumac/sumac/internal/budget"
	"github.com/sumac/sumac/internal/expr"
	"github.com/sumac/sumac/internal/fault"
	"github.com/sumac/sumac/internal/parallel"
	"github.com/sumac/sumac/internal/plan"
	"github.com/sumac/sumac/internal/source"
	"github.com/sumac/sumac/internal/state"
	"github.com/sumac/sumac/internal/tensor"
	"github.com/sumac/sumac/internal/tensor/rowwise"
	"github.com/sumac/sumac/internal/vec"
)

// partCells is about how many cells one goroutine finishes at a time.
const partCells = 1 << 15

// PrepareRows is Prepare for the row reductions of a plan's stored columns, which
// Query.Reduce then computes.
func (t *Table) PrepareRows(p *plan.Plan) (*Query, error) {
	q := &Query{table: t, plan: p}
	for _, c := range Reductions(p) {
		if _, stored := c.Args[0].(*expr.Column); stored && acceptsReduction(c) == nil {
			q.reductions = append(q.reductions, c)
			q.tensorInput(c.Args[0])
		}
	}
	if len(q.reductions) == 0 {
		return nil, fault.Declined("it reduces no stored column that the GPU has a kernel for")
	}
	return q, nil
}

// Reduced is a table's rows with a further column for each row reduction, and the
// plan that reads those instead. It serves one run, and must be closed.
type Reduced struct {
	source.Snapshot
	Plan *plan.Plan
	// Warm says that nothing had to be uploaded or compiled.
	Warm bool

	parts   []span          // none straddles a batch or a chunk
	arrays  [][]arrow.Array // by reduction, and then by part
	account budget.Account
}

// Reduce computes the reductions for every row. As with Run, an error leaves the
// query to another route: a row that overflows may be one that the filter drops.
func (q *Query) Reduce(ctx context.Context, mem memory.Allocator, threads int) (*Reduced, error) {
	r := &Reduced{account: q.table.budget.Account()}
	if err := parallel.Safely(func() error { return q.reduce(ctx, r, mem, threads) }); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (q *Query) reduce(ctx context.Context, r *Reduced, mem memory.Allocator, threads int) error {
	l, err := q.table.load(ctx, threads, q.inputs, func(*loading) error { return nil })
	if err != nil {
		return err
	}
	defer l.close()
	compiled, cells, widest := l.dev.Compilations(), 0, 0
	for _, c := range q.reductions {
		cells, widest = cells+c.Reduction.View.Cells, max(widest, c.Reduction.View.Cells)
	}
	if err := r.account.Resize(8 * int64(cells) * l.snapshot.Rows()); err != nil {
		return err
	}
	r.parts = l.parts(int64(max(partCells/widest, 1)))
	fields := l.snapshot.Schema().Fields()
	for _, c := range q.reductions {
		x := rowReduction{l, c.Reduction, mem, tensor.Field(arrow.Field{Type: c.Type(), Nullable: true}), r.parts, make([]arrow.Array, len(r.parts))}
		r.arrays, fields = append(r.arrays, x.arrays), append(fields, x.field)
		if err := x.run(ctx, q.tensorInput(c.Args[0])); err != nil {
			return err
		}
	}
	r.join(l, fields)
	r.Plan, r.Warm = q.reading(l.snapshot.Schema().NumFields()), !l.made && l.dev.Compilations() == compiled
	return nil
}

// parts cuts the rows at every batch and chunk, and into at most step rows.
func (l *loading) parts(step int64) (parts []span) {
	ends := slices.Clone(l.snapshot.Ends)
	for input := range l.inputs {
		for _, c := range l.chunks(input) {
			ends = append(ends, c.rows.hi)
		}
	}
	slices.Sort(ends)
	var lo int64
	for _, end := range ends {
		for ; lo < end; lo = min(lo+step, end) {
			parts = append(parts, span{lo, min(lo+step, end)})
		}
	}
	return parts
}

// join makes a batch of each part, from the table's columns and the new ones.
func (r *Reduced) join(l *loading, fields []arrow.Field) {
	r.Snapshot = source.NewSnapshot(arrow.NewSchema(fields, nil))
	for i, part := range r.parts {
		at := l.piecesOf(part)[0]
		rows := l.snapshot.Batches[at.batch].NewSlice(int64(at.lo), int64(at.hi))
		columns, own := slices.Clone(rows.Columns()), slices.Clone(fields)
		copy(own, rows.Schema().Fields()) // a batch may have its own encodings
		for _, arrays := range r.arrays {
			columns = append(columns, arrays[i])
		}
		r.Snapshot = r.Append(array.NewRecord(arrow.NewSchema(own, nil), columns, rows.NumRows()))
		rows.Release()
	}
}

// reading returns the query's plan with each reduction replaced by a column, of
// which the source has the first at the given place.
func (q *Query) reading(first int) *plan.Plan {
	known := len(q.plan.Columns)
	p := replaceReductions(q.plan, false, func(c *expr.Call) expr.Expr {
		if i := indexOfCall(q.reductions, c); i >= 0 {
			return expr.NewComputed(known+i, c, c.Type())
		}
		return c
	})
	p.Columns, p.Kept, p.Bounds = slices.Clone(p.Columns), make([]bool, known+len(q.reductions)), nil
	for i := range q.reductions {
		p.Columns = append(p.Columns, first+i)
	}
	later := p.Select
	if p.Aggregation != nil {
		later = slices.Concat(p.Aggregation.Keys, p.Aggregation.Args)
	}
	for _, e := range later {
		expr.Columns(e, func(c *expr.Column) { p.Kept[c.Index] = true })
	}
	read := slices.Clone(p.Kept)
	expr.Columns(p.Where, func(c *expr.Column) { read[c.Index] = true })
	for i := range known {
		if !read[i] { // loading a tensor would only make the blocks short
			p.Columns[i] = first
		}
	}
	return p
}

// Close frees the columns.
func (r *Reduced) Close() {
	for _, batch := range r.Batches {
		batch.Release()
	}
	for _, a := range slices.Concat(r.arrays...) {
		if a != nil {
			a.Release()
		}
	}
	r.account.Close()
	*r = Reduced{}
}

// A rowReduction fills the arrays of one reduction.
type rowReduction struct {
	*loading
	*rowwise.Reduction
	mem    memory.Allocator
	field  arrow.Field
	parts  []span
	arrays []arrow.Array
}

// A window is the parts [lo, hi), all in one chunk, that the device takes at once.
type window struct {
	chunk
	within *fold.Within
	lo, hi int
	sums   *fold.Sums // if the device rounds them
}

func (x *rowReduction) run(ctx context.Context, input int) (err error) {
	windows := x.windows(input)
	for _, w := range windows { // all start, so that copying one hides the next
		if w.within.Rounds() && x.Initial == nil && len(x.Cell.States) == 1 {
			from, to := x.rowsOf(w)
			if w.sums, err = w.within.Sums(ctx, from, to); err != nil {
				return err
			}
			defer w.sums.Close()
		}
	}
	for i := 0; i < len(windows) && err == nil; i++ {
		if w := windows[i]; w.sums != nil {
			err = x.takeSums(ctx, w)
		} else {
			err = x.finish(ctx, w)
		}
	}
	return err
}

func (x *rowReduction) windows(input int) (windows []*window) {
	next := 0
	for _, c := range x.chunks(input) {
		var w *window
		within := fold.NewWithin(opOfReduction(x.Reduction), c.Column, x.View)
		for ; next < len(x.parts) && x.parts[next].hi <= c.rows.hi; next++ {
			if w == nil || x.parts[next].hi-x.parts[w.lo].lo > int64(within.MaxRows()) {
				w = &window{chunk: c, within: within, lo: next}
				windows = append(windows, w)
			}
			w.hi = next + 1
		}
	}
	return windows
}

// rowsOf returns a window's rows, as its chunk numbers them.
func (x *rowReduction) rowsOf(w *window) (from, to int) {
	return int(x.parts[w.lo].lo - w.rows.lo), int(x.parts[w.hi-1].hi - w.rows.lo)
}

// eachPart sets the array of each part of a window to what result makes of the
// part's first cell in the window, and of a vector that has only its null rows.
func (x *rowReduction) eachPart(ctx context.Context, w *window, result func(first int, rows *vec.Vector) (*vec.Vector, error)) error {
	schema := arrow.NewSchema([]arrow.Field{x.field}, nil)
	return parallel.Each(ctx, x.threads, w.hi-w.lo, func(_, i int) error {
		part := x.parts[w.lo+i]
		rows := &vec.Vector{Len: int(part.hi - part.lo), Children: []*vec.Vector{{}}}
		rows.Valid = w.Valid(int(part.lo-w.rows.lo), rows.Len)
		v, err := result(int(part.lo-x.parts[w.lo].lo)*x.View.Cells, rows)
		if err != nil {
			return err
		}
		record := vec.ToRecord(x.mem, schema, []*vec.Vector{v}, rows.Len)
		defer record.Release()
		x.arrays[w.lo+i] = record.Column(0)
		x.arrays[w.lo+i].Retain()
		return nil
	})
}

func (x *rowReduction) takeSums(ctx context.Context, w *window) error {
	sums, err := w.sums.Wait(ctx)
	if err != nil {
		return err
	}
	return x.eachPart(ctx, w, func(first int, rows *vec.Vector) (*vec.Vector, error) {
		own := sums[first:][:rows.Len*x.View.Cells]
		v := &vec.Vector{Type: x.Cell.Type, Kind: vec.Float64, Len: len(own), Data: vec.Cast[byte](own)}
		if vec.KindOf(x.Type) == vec.FixedList {
			v = &vec.Vector{Type: x.Type, Kind: vec.FixedList, Len: rows.Len, Children: []*vec.Vector{v}}
		}
		v.Valid = rows.Valid
		return v, nil
	})
}

func (x *rowReduction) finish(ctx context.Context, w *window) error {
	from, to := x.rowsOf(w)
	states, err := w.within.States(ctx, from, to)
	if err != nil {
		return err
	}
	return x.eachPart(ctx, w, func(first int, rows *vec.Vector) (_ *vec.Vector, overflow error) {
		out, fill := vec.NewBuffer(x.Type), func(r *rowwise.Reduction, _ *vec.Vector, sheet *state.Sheet) error {
			return fillSheet(r, states, first, sheet)
		}
		err := new(rowwise.Reducer).Reduce(x.Reduction, fill, rows, out, func(_ int, err error) { overflow = err })
		return &out.Vector, cmp.Or(err, overflow)
	})
}
