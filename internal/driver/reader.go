package driver

import (
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/expr"
	"github.com/sumac/sumac/internal/plan"
	"github.com/sumac/sumac/internal/state"
	"github.com/sumac/sumac/internal/vec"
)

// A sieve keeps the rows of a block for which a predicate is true.
type sieve struct {
	filter *expr.Filter // nil keeps all
	needed []bool       // the columns that are read afterwards; nil for all
	taken  []vec.Buffer
	out    []*vec.Vector
	// rows are the last block's kept rows, or nil if all were.
	rows []int32
	runs []vec.Run
}

// rowsPerRun is the mean length from which kept rows are copied a run at a
// time. TPC-H Q1, which keeps 98%, shows the gain.
const rowsPerRun = 24

func newSieve(predicate expr.Expr, needed []bool) sieve {
	if predicate == nil {
		return sieve{}
	}
	return sieve{filter: expr.NewFilter(predicate), needed: needed}
}

func (s *sieve) apply(columns []*vec.Vector, rows int) (_ []*vec.Vector, kept int, err error) {
	if s.filter == nil {
		return columns, rows, nil
	}
	if s.rows, err = s.filter.Select(columns, rows); err != nil || len(s.rows) == 0 {
		return nil, 0, err
	}
	if len(s.rows) == rows {
		s.rows = nil
		return columns, rows, nil
	}
	if s.out == nil {
		s.taken, s.out = make([]vec.Buffer, len(columns)), make([]*vec.Vector, len(columns))
	}
	dense := (rows-len(s.rows))*rowsPerRun < rows
	if dense {
		s.runs = vec.Runs(s.runs, s.rows)
	}
	for i, v := range columns {
		switch {
		case s.needed != nil && !s.needed[i]:
		case dense:
			s.out[i] = s.taken[i].TakeRuns(v, s.runs)
		default:
			s.out[i] = s.taken[i].Take(v, s.rows)
		}
	}
	return s.out, len(s.rows), nil
}

// A reader turns one worker's morsels into blocks: it loads the columns,
// filters the rows and evaluates expressions over them.
type reader struct {
	scan      *scan
	loaders   []vec.Loader
	columns   []*vec.Vector
	where     sieve
	evaluator *expr.Evaluator
	first     state.Position // of the current block, before filtering
	positions []state.Position
}

func newReader(p *plan.Plan, exprs []expr.Expr) *reader {
	return &reader{
		loaders:   make([]vec.Loader, len(p.Columns)),
		columns:   make([]*vec.Vector, len(p.Columns)),
		where:     newSieve(p.Where, p.Kept),
		evaluator: expr.NewEvaluator(exprs...),
	}
}

// attach points the reader at a scan, until detach.
func (r *reader) attach(s *scan) {
	r.scan = s
	for i := range r.loaders {
		r.loaders[i].Share(s.dictionaries)
	}
}

func (r *reader) detach() {
	for i := range r.loaders {
		r.loaders[i].Close()
	}
}

// read passes each block of a morsel that keeps any rows to use.
func (r *reader) read(m morsel, blockRows int, use func(values []*vec.Vector, rows int) error) error {
	for lo := m.lo; lo < m.hi; lo += blockRows {
		hi := min(lo+blockRows, m.hi)
		err := r.load(m.record, lo, hi)
		for errors.Is(err, vec.ErrBlockTooLarge) && hi-lo > 1 {
			blockRows = (hi-lo)/hugeValuesCut + 1
			hi = lo + blockRows
			err = r.load(m.record, lo, hi)
		}
		if err != nil {
			return err
		}
		columns, rows, err := r.where.apply(r.columns, hi-lo)
		if err != nil {
			return err
		}
		if rows == 0 {
			continue
		}
		values, err := r.evaluator.Eval(columns, rows)
		if err != nil {
			return err
		}
		r.first = m.position + state.Position(lo-m.lo)
		if err := use(values, rows); err != nil {
			return err
		}
	}
	return nil
}

// hugeValuesCut is how many times shorter blocks get once one does not fit. It is
// ample, so that there is room for the copies and results made from them too.
const hugeValuesCut = 16

func (r *reader) load(record arrow.Record, lo, hi int) (err error) {
	for i := range r.loaders {
		if r.columns[i], err = r.loaders[i].Load(record.Column(r.scan.places[i]).Data(), lo, hi); err != nil {
			return fmt.Errorf("column %q: %w", r.scan.fields[i].Name, err)
		}
		r.columns[i].Type = r.scan.fields[i].Type
	}
	return nil
}

// blockPositions returns the positions of the current block's rows.
func (r *reader) blockPositions(rows int) []state.Position {
	r.positions = vec.Resize(r.positions, rows)
	for i := range r.positions {
		r.positions[i] = r.first + state.Position(i)
	}
	for i, row := range r.where.rows {
		r.positions[i] = r.first + state.Position(row)
	}
	return r.positions
}
