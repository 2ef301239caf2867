package gpu

import (
	"math"
	"slices"

	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/query/expr"
)

// A residentQuery lists the columns that an aggregate, or some row reductions, need
// on the device. It implements backend.ResidentQuery.
type residentQuery struct {
	table   *residentTable
	columns []int // the table's column for each expr.Column's Index
	inputs  []*input
}

// tensorInput is like input, for the elements of a stored column. Such inputs must
// be added after all the others.
func (q *residentQuery) tensorInput(c expr.Expr) int {
	in := newTensorInput(c, q.columns)
	i := slices.IndexFunc(q.inputs, func(known *input) bool { return known.name == in.name })
	if i < 0 {
		i = len(q.inputs)
		q.inputs = append(q.inputs, in)
	}
	return i
}

// input returns the job's number for a column of e's values or codes.
func (q *residentQuery) input(e expr.Expr, coded bool) int {
	return q.need(newInput(e, q.columns, coded))
}

// rankedInput is input for codes that sort as e's values do.
func (q *residentQuery) rankedInput(e expr.Expr) int {
	in := newInput(e, q.columns, true)
	in.ranked = true
	return q.need(in)
}

// positions is input for each row's place in the table.
func (q *residentQuery) positions() int { return q.need(positionsInput) }

func (q *residentQuery) need(in *input) int {
	i := slices.IndexFunc(q.inputs, func(known *input) bool {
		return known.name == in.name && known.ranked == in.ranked && expr.Equal(known.expr, in.expr)
	})
	if i < 0 {
		i = len(q.inputs)
		q.inputs = append(q.inputs, in)
	}
	return i
}

// Missing tells what a run would first have to do: upload at most so many
// bytes, and before that work on the host as long as computing so many values takes. Pinned
// columns count for nothing, because they are wanted whatever they cost.
func (q *residentQuery) Missing() (bytes, computed int64) {
	t := q.table
	t.mu.Lock()
	defer t.mu.Unlock()
	snapshot := t.snapshot()
	most := int64(math.MaxInt32)
	if dev := t.opened.Load(); dev != nil {
		most = int64(reduce.DefaultTuning(&dev.Adapter).SegmentRows)
	}
	segments, origins := t.afterRemovals(snapshot)
	segments = extend(segments, snapshot.Rows(), most)
	for _, in := range q.inputs {
		book := t.cache.find(t.keyOf(in, span{}, nil))
		for _, s := range segments {
			origin, kept := origins[s]
			if t.pinned[in.name] || kept && t.cache.find(t.keyOf(in, origin, book)) != nil {
				continue
			}
			bytes += (s.hi - s.lo) * int64(max(in.width(), 1))
			computed += (s.hi - s.lo) * in.hostWork(snapshot.Schema())
		}
	}
	return bytes, computed
}
