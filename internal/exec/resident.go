package exec

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/exec/backend"
	"github.com/sumac/sumac/internal/groupby/store"
	"github.com/sumac/sumac/internal/query/expr"
	"github.com/sumac/sumac/internal/query/plan"
)

// openTableAggregate returns the groups of a loaded table: from its resident columns
// if dispatch chose those and the device does not fail, and otherwise from its rows.
func (q *query) openTableAggregate(n *backend.TableAggregate) (*pipeline, error) {
	if n.Resident != nil {
		p, err := q.openResidentGroups(n)
		if err == nil {
			return p, nil
		}
		if q.ctx.Err() != nil {
			return nil, q.ctx.Err()
		}
		n.Observer.Failed(err)
	}
	start := time.Now()
	p, err := q.openAggregate(&n.Aggregate, n)
	if err != nil {
		return nil, err
	}
	p.observe(start, func(took time.Duration, ended bool) {
		if ended {
			n.Observer.Done(backend.Outcome{Took: took, Typical: true})
		}
	})
	return p, nil
}

// openResidentGroups aggregates on the device. The groups that come back are
// distinct, so they are finished without a merge.
func (q *query) openResidentGroups(n *backend.TableAggregate) (*pipeline, error) {
	start := time.Now()
	account := q.Budget.Account()
	defer account.Close()
	var dimensions []backend.Dimension
	for _, join := range n.Joins {
		rows := vec.NewColumns(typesOf(join.Build().Columns()))
		defer rows.Release()
		d, err := q.readDimension(join.Build(), rows, &account)
		if err != nil {
			return nil, err
		}
		dimensions = append(dimensions, d)
	}
	defer q.Profile.start(n).stop()
	found, err := n.Resident.Run(q.ctx, q.Threads, n.Groups, dimensions)
	if err != nil {
		return nil, err
	}
	outcome := backend.Outcome{Resident: true, Typical: found.Warm(), Rows: found.Rows(), Groups: int64(found.Len() + found.KeptBack())}
	s := store.New(q.storeConfig(n.Aggregate.Aggregate, n))
	src := &groups{node: n.Aggregate.Aggregate, store: s, owner: residentGroups{s, found}}
	if found.Len() > 0 { // an empty store gives the one row of an aggregate without keys
		src.walk = func(ctx context.Context, threads int, visit store.Visitor) error {
			return s.VisitDistinct(ctx, threads, found.Len(), found.Fill, visit)
		}
	}
	p := q.newPipeline(n, src)
	p.observe(start, func(took time.Duration, ended bool) {
		if ended {
			outcome.Took = took
			n.Observer.Done(outcome)
		}
	})
	return p, nil
}

// residentGroups are the groups from a device, and the store that finishes them.
type residentGroups struct {
	store *store.Store
	found backend.Groups
}

func (g residentGroups) close() {
	g.store.Close()
	g.found.Close()
}

// openTableReductions returns the rows of a tree that reduces a loaded table's tensors:
// with the reductions from the device if dispatch chose that and it does not fail.
func (q *query) openTableReductions(n *backend.TableReductions, limited bool) (*pipeline, error) {
	if n.Resident != nil {
		start, watch := time.Now(), q.Profile.start(n)
		reduced, err := n.Resident.Run(q.ctx, q.Allocator, q.Threads)
		watch.stop()
		if err == nil {
			return q.openRest(n, reduced, start, limited)
		}
		if q.ctx.Err() != nil {
			return nil, q.ctx.Err()
		}
		n.Observer.Failed(err)
	}
	start := time.Now()
	p, err := q.open(n.Fallback, limited)
	if err != nil {
		return nil, err
	}
	p.observe(start, func(took time.Duration, ended bool) { n.Observer.Done(backend.Outcome{Took: took, Typical: ended}) })
	return p, nil
}

// openRest opens what is left of a tree once the device has done its reductions.
func (q *query) openRest(n *backend.TableReductions, reduced backend.Reduced, start time.Time, limited bool) (p *pipeline, err error) {
	defer func() {
		if p == nil {
			reduced.Close()
		}
	}()
	q.give(n.Scan, &reducedRows{query: q, node: n.Scan, reduced: reduced})
	if p, err = q.open(n.Rest, limited); err != nil {
		return nil, err
	}
	p.observe(start, func(took time.Duration, ended bool) {
		n.Observer.Done(backend.Outcome{Resident: true, Took: took, Typical: ended && reduced.Warm()})
		reduced.Close()
	})
	return p, nil
}

// reducedRows is the source of a table's rows with a further column for each
// reduction. It joins the two only if something needs that.
type reducedRows struct {
	query   *query
	node    *plan.Scan
	reduced backend.Reduced
	joined  *morsels
}

func (r *reducedRows) size() int64 { return r.node.Source.Rows() }

func (r *reducedRows) join() (err error) {
	r.joined, err = r.query.openScan(r.node, r.reduced.Join(), 0)
	return err
}

func (r *reducedRows) each(ctx context.Context, p *pipeline) error {
	if err := r.join(); err != nil {
		return err
	}
	return r.joined.each(ctx, p)
}

func (r *reducedRows) close() error {
	if r.joined == nil {
		return nil
	}
	return r.joined.close()
}

// read returns the rows of a pipeline that starts here. If they are a result of
// nothing but reductions, its records are made of the device's arrays, uncopied.
func (r *reducedRows) read(p *pipeline, format *batchFormat, limited bool) (batchReader, error) {
	stored := r.node.Source.Schema().NumFields()
	var arrays [][]arrow.Array
	for _, c := range format.columns {
		at := slices.IndexFunc(r.node.Read, func(read *expr.Column) bool { return read.Index == c.Index })
		if at >= 0 && r.node.Fields[at] >= stored {
			arrays = append(arrays, r.reduced.Arrays()[r.node.Fields[at]-stored])
		}
	}
	if len(p.operators) == 0 && format.schema != nil && len(arrays) == len(format.columns) {
		return r.query.Profile.counted(r.node, &arrayReader{pipeline: p, schema: format.schema, arrays: arrays}), nil
	}
	if err := r.join(); err != nil {
		_ = p.close() // nothing was opened
		return nil, err
	}
	return newStream(p, r.joined, format, limited), nil
}

// An arrayReader gives a record for each part of some columns.
type arrayReader struct {
	pipeline *pipeline
	schema   *arrow.Schema
	arrays   [][]arrow.Array // by column, and then by part
	part     int
}

func (r *arrayReader) next() (batch, error) {
	if r.part == len(r.arrays[0]) {
		r.pipeline.ended = true
		return batch{}, io.EOF
	}
	columns := make([]arrow.Array, len(r.arrays))
	for i, parts := range r.arrays {
		columns[i] = parts[r.part]
	}
	r.part++
	return batch{record: array.NewRecord(r.schema, columns, int64(columns[0].Len())), hi: columns[0].Len()}, nil
}

func (r *arrayReader) close() { _ = r.pipeline.close() } // which opened no split
