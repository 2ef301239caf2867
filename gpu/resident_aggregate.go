package gpu

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/base/budget"
	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/base/parallel"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/exec/backend"
	"github.com/sumac/sumac/internal/groupby/group"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/expr"
	"github.com/sumac/sumac/internal/query/plan"
)

// A residentAggregate is a filter, keys and states, as kernels over a table's
// resident columns. It implements backend.ResidentAggregate.
type residentAggregate struct {
	residentQuery
	plan       *plan.Aggregation
	job        reduce.Job // without its segments
	equalities []equality
	lookups    []lookup
	dimensions []*dimension
	derived    []derivedColumn // for each of the job's Derived
	cellwise   []residentCellwise
}

func (t *residentTable) PrepareAggregate(columns []int, request backend.Request) (backend.ResidentAggregate, error) {
	a := &request.Aggregation
	lowered, err := lower(a, true)
	if err != nil {
		return nil, err
	}
	q := &residentAggregate{residentQuery: residentQuery{table: t, columns: columns}, plan: a}
	if err := q.prepareJob(request, lowered.measures); err != nil {
		return nil, err
	}
	if q.job.Derived != nil { // their numbers follow the inputs', whose count is only now known
		q = &residentAggregate{residentQuery: q.residentQuery, plan: a}
		if err := q.prepareJob(request, lowered.measures); err != nil {
			return nil, err
		}
	}
	if err := q.checkInputs(); err != nil {
		return nil, err
	}
	switch {
	case lowered.cellwise == nil:
		q.job.Pruning = q.pruningOf(request.Aggregate, request.Wanted)
	case request.Joins != nil:
		return nil, fault.Declined("the device does not reduce the tensors or products of joined rows")
	}
	if err := q.prepareCellwise(lowered.cellwise); err != nil {
		return nil, err
	}
	return q, nil
}

// prepareJob makes the job's filter, measures and keys.
func (q *residentAggregate) prepareJob(request backend.Request, measures []reduce.Measure) error {
	if err := q.prepareFilter(request); err != nil {
		return err
	}
	q.job.Measures = slices.Clone(measures)
	for i := range q.job.Measures {
		if err := q.bind(&q.job.Measures[i], q.plan.Args); err != nil {
			return err
		}
	}
	for _, key := range q.plan.Keys {
		q.job.Keys = append(q.job.Keys, q.input(key, q.isCodedKey(key)))
	}
	return nil
}

// prepareFilter makes the test of the rows that the joins and the condition keep.
func (q *residentAggregate) prepareFilter(request backend.Request) error {
	var all reduce.All
	for _, join := range request.Joins {
		kept, err := q.addDimension(join)
		if err != nil {
			return err
		}
		if kept != nil {
			all = append(all, kept)
		}
	}
	if request.Where != nil {
		kept, err := q.predicate(request.Where, true)
		if err != nil {
			return err
		}
		all = append(all, kept)
	}
	if all != nil {
		q.job.Filter = all
	}
	return nil
}

// isCodedKey reports whether the host numbers a key's values. It does unless they are integers
// that are stored, or that only the device can compute.
func (q *residentAggregate) isCodedKey(key expr.Expr) bool {
	if !isInteger(key.Type()) || q.dimensionOf(key) != nil {
		return true
	}
	_, stored := key.(*expr.Column)
	return !stored && !q.readsDimension(key)
}

func (q *residentAggregate) Run(ctx context.Context, threads, groups int, dimensions []backend.Dimension) (backend.Groups, error) {
	var result *residentGroups
	err := parallel.Safely(func() (err error) {
		result, err = q.run(ctx, threads, groups, dimensions)
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (q *residentAggregate) run(ctx context.Context, threads, groups int, dimensions []backend.Dimension) (*residentGroups, error) {
	job := q.job
	var cellwiseStates []residentCellwise
	var matches [][]int32
	l, err := q.table.load(ctx, threads, q.inputs, func(l *loadedColumns) (err error) {
		if rows := l.snapshot.Rows(); rows == 0 || rows > reduce.MaxRows {
			return fault.Declined("a resident table has from 1 to %d rows", reduce.MaxRows)
		}
		matches, err = q.findCodes(ctx, l, dimensions)
		if err != nil {
			return err
		}
		job.Groups = groups
		job.Threads = threads
		job.Tuning = reduce.DefaultTuning(&l.dev.Adapter)
		for s := range l.spans {
			job.Segments = append(job.Segments, l.segment(s))
		}
		if q.cellwise != nil { // no clustering: their filter needs the rows in the table's order
			cellwiseStates, err = q.groupCellwise(ctx, l)
			return err
		}
		if job.WantsClusters() {
			return l.cluster(ctx, &job)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer l.close()
	for _, lookup := range q.lookups {
		if err := lookup.fill(ctx, threads, l.dictionaries[lookup.among.Column]); err != nil {
			return nil, err
		}
	}
	dictionaries := slices.Concat(l.dictionaries, make([]*vec.Vector, len(job.Derived)))
	err = parallel.Each(ctx, threads, len(dimensions), func(_, i int) error {
		return q.dimensions[i].fill(ctx, dimensions[i], matches[i], dictionaries)
	})
	if err != nil {
		return nil, err
	}
	compiled := l.dev.Compilations()
	g := &residentGroups{rows: l.snapshot.Rows(), plan: q.plan, decoders: make([]*decoder, threads), account: q.table.budget.Account()}
	g.state, err = reduce.RunInParts(ctx, l.dev, &job, g.account.Resize)
	if errors.Is(err, device.ErrOutOfMemory) && l.cache.evictBytes(math.MaxInt64) {
		g.state, err = reduce.RunInParts(ctx, l.dev, &job, g.account.Resize)
	}
	if err != nil {
		g.account.Close()
		return nil, err
	}
	g.warm = !l.made && l.dev.Compilations() == compiled
	g.keys, g.dictionaries = job.Keys, dictionaries
	g.cellwise = cellwiseStates
	if g.cellwise != nil {
		if err := g.reduceCellwise(ctx, l, job); err != nil {
			g.Close()
			return nil, err
		}
		g.warm = g.warm && l.dev.Compilations() == compiled
	}
	return g, nil
}

// findCodes does all of a run's work that reads the table's codebooks. It returns the
// matches of each dimension.
func (q *residentAggregate) findCodes(ctx context.Context, l *loadedColumns, dimensions []backend.Dimension) ([][]int32, error) {
	for _, e := range q.equalities {
		if err := e.fill(ctx, l.codebooks[e.within.Column]); err != nil {
			return nil, err
		}
	}
	matches := make([][]int32, len(dimensions))
	return matches, parallel.Each(ctx, l.threads, len(dimensions), func(_, i int) (err error) {
		d := q.dimensions[i]
		matches[i], err = d.match(ctx, l.threads, dimensions[i], l.codebooks[d.codes])
		return err
	})
}

// residentGroups are what a residentAggregate returns. They implement backend.Groups.
type residentGroups struct {
	rows int64
	warm bool

	plan         *plan.Aggregation
	state        *reduce.Parts
	cellwise     []residentCellwise
	keys         []int         // among the inputs
	dictionaries []*vec.Vector // by input
	decoders     []*decoder
	account      budget.Account
}

var sequence = group.Sequence(nil, 0, state.BlockRows)

func (g *residentGroups) Len() int      { return g.state.Len }
func (g *residentGroups) KeptBack() int { return g.state.Pruned }
func (g *residentGroups) Rows() int64   { return g.rows }
func (g *residentGroups) Warm() bool    { return g.warm }

func (g *residentGroups) Fill(worker, lo, hi int, set *state.Set) ([]*vec.Vector, error) {
	if g.decoders[worker] == nil {
		g.decoders[worker] = newDecoder(g.plan)
		g.decoders[worker].dictionaries = g.dictionaries
	}
	d := g.decoders[worker]
	part := g.state.Slice(lo, hi)
	keys := d.keysOf(part, g.keys)
	if err := g.depositCellwise(keys, set); err != nil {
		return nil, err
	}
	return keys, d.deposit(part, sequence[:hi-lo], set)
}

func (g *residentGroups) Close() {
	for _, c := range g.cellwise {
		c.states.Release()
	}
	g.state.Close()
	g.account.Close()
}
