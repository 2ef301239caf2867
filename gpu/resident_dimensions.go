package gpu

import (
	"context"
	"math"
	"slices"

	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/exec/backend"
	"github.com/sumac/sumac/internal/query/expr"
	"github.com/sumac/sumac/internal/query/plan"
)

// A dimension is a small table in which each of the resident table's rows looks up at most
// one row, by one key. That key is resident as codes, so the join is done on the host, once
// for each code. Whatever the query asks of the dimension's columns then comes to a small
// array, indexed by code, that the kernels read: a bit for a condition, and else a value.
// The arrays are made anew for each run, and nothing of the join is kept.
type dimension struct {
	join  *plan.Join
	codes int // the input that has the key's codes
	// kept is filled with the test of the codes that the join keeps, if a run drops any. It is
	// nil for an outer join.
	kept       *reduce.All
	conditions []dimensionCondition
	columns    []dimensionColumn
}

type dimensionCondition struct {
	among  *reduce.Among
	expr   expr.Expr
	wanted bool
}

// A dimensionColumn is an expression over a dimension's columns that the kernels look up.
type dimensionColumn struct {
	derivedColumn
	lookup *reduce.Lookup
	number int // in the job
}

// addDimension returns the test by which a join keeps rows, or nil if it keeps all.
func (q *residentAggregate) addDimension(join *plan.Join) (reduce.Predicate, error) {
	key := join.Keys[0].Probe
	if q.readsDimension(key) || !vec.KindOf(key.Type()).Scalar() {
		return nil, fault.Declined("the device cannot join on %.120s", key)
	}
	d := &dimension{join: join, codes: q.input(key, true)}
	q.dimensions = append(q.dimensions, d)
	if join.Kind == plan.ProbeOuterJoin {
		return nil, nil
	}
	d.kept = new(reduce.All)
	return d.kept, nil
}

func (d *dimension) has(c *expr.Column) bool {
	return slices.ContainsFunc(d.join.Build().Columns(), func(own *expr.Column) bool { return own.Index == c.Index })
}

// dimensionOf returns the dimension that has all the columns which e reads, or nil.
func (q *residentAggregate) dimensionOf(e expr.Expr) *dimension {
	for _, d := range q.dimensions {
		own, others := false, false
		expr.Columns(e, func(c *expr.Column) {
			own = own || d.has(c)
			others = others || !d.has(c)
		})
		if own && !others {
			return d
		}
	}
	return nil
}

func (q *residentAggregate) readsDimension(e expr.Expr) (reads bool) {
	expr.Columns(e, func(c *expr.Column) {
		reads = reads || slices.ContainsFunc(q.dimensions, func(d *dimension) bool { return d.has(c) })
	})
	return reads
}

// checkInputs fails if a resident column would have to be computed from a dimension's.
func (q *residentAggregate) checkInputs() error {
	for _, in := range q.inputs {
		if in != positionsInput && q.readsDimension(in.expr) {
			return fault.Declined("the device cannot compute %.120s from the columns of several tables", in.expr)
		}
	}
	return nil
}

func (d *dimension) addCondition(e expr.Expr, wanted bool) reduce.Predicate {
	among := &reduce.Among{Column: d.codes}
	d.conditions = append(d.conditions, dimensionCondition{among, e, wanted})
	return among
}

// match returns the row that each code of the table's key finds, or the number of rows for
// none. It fails if a code finds several, and the join would give them all.
func (d *dimension) match(ctx context.Context, threads int, rows backend.Dimension, book *sharedCodebook) ([]int32, error) {
	key := d.join.Keys[0]
	keys, err := rows.Evaluate(key.Build)
	if err != nil {
		return nil, err
	}
	codes, err := book.find(ctx, threads, keys)
	if err != nil {
		return nil, err
	}
	none := int32(rows.Len)
	matches := slices.Repeat([]int32{none}, book.size)
	for row, code := range codes {
		switch {
		case code == noCode || !key.NullsEqual && keys.IsNull(row):
		case matches[code] == none:
			matches[code] = int32(row)
		case d.join.Kind == plan.InnerJoin || d.join.Kind == plan.ProbeOuterJoin:
			return nil, fault.Declined("the device joins each row to one at most, but %.120s has repeated values", key.Build)
		}
	}
	return matches, nil
}

// fill makes the arrays of a run, and spoils matches. dictionaries has the values of each of
// the job's columns that is numbered, and it sets those of d.columns.
func (d *dimension) fill(ctx context.Context, rows backend.Dimension, matches []int32, dictionaries []*vec.Vector) error {
	if d.kept != nil {
		*d.kept = d.testOfMatches(matches, rows.Len)
	}
	joined := rows
	if d.join.Kind == plan.ProbeOuterJoin || rows.Len == 0 {
		joined = joined.WithNullRow()
	}
	for _, c := range d.conditions {
		outcomes, err := joined.Evaluate(c.expr)
		if err != nil {
			return err
		}
		passes := make([]uint32, rows.Len/32+1)
		markOutcomes(passes, outcomes, c.wanted)
		c.among.Set = bitsAt(matches, passes)
	}
	for code, row := range matches {
		if int(row) == joined.Len { // the join drops this code's rows, so any value will do
			matches[code] = 0
		}
	}
	for _, c := range d.columns {
		values, dictionary, err := c.evaluate(ctx, joined)
		if err != nil {
			return err
		}
		table := vec.NewBuffer(values.Type)
		table.AppendRows(values, matches)
		c.lookup.Fill(&table.Vector)
		dictionaries[c.number] = dictionary
	}
	return nil
}

// testOfMatches passes the codes that the join keeps. Most joins of a star keep them all,
// which needs no test.
func (d *dimension) testOfMatches(matches []int32, none int) reduce.All {
	keepsMatches := d.join.Kind != plan.ProbeAntiJoin
	if keepsMatches && !slices.Contains(matches, int32(none)) {
		return nil
	}
	var matched uint32
	if keepsMatches {
		matched = math.MaxUint32
	}
	isKept := slices.Repeat([]uint32{matched}, none/32+1)
	isKept[none/32] ^= 1 << (none % 32)
	return reduce.All{reduce.Among{Column: d.codes, Set: bitsAt(matches, isKept)}}
}

// evaluate returns what the device needs of the column in each of a dimension's rows. If
// those are codes, it also returns the values that they stand for.
func (c dimensionColumn) evaluate(ctx context.Context, rows backend.Dimension) (values, dictionary *vec.Vector, _ error) {
	evaluated, err := rows.Evaluate(c.expr)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case c.form == plainValues && hasValues(c.expr.Type()):
		return evaluated, nil, nil
	case c.form == plainValues:
		return nullsOf(evaluated), nil, nil
	}
	book, codes := newCodebook(c.expr.Type()), vec.NewBuffer(codeType)
	defer book.release()
	book.encode(evaluated, codes)
	if c.form == valueCodes {
		return &codes.Vector, book.values(), nil
	}
	r, err := newRanking(ctx, 1, book.values(), nil)
	if err != nil {
		return nil, nil, err
	}
	defer r.Release()
	ranks := vec.NewBuffer(codeType)
	ranks.AppendRows(r.ranks, vec.Values[int32](&codes.Vector))
	return &ranks.Vector, r.sorted, nil
}

// nullsOf returns zeros that are null where v is.
func nullsOf(v *vec.Vector) *vec.Vector {
	zeros := vec.NewBuffer(codeType)
	clear(vec.Extend[int32](zeros, v.Len))
	zeros.Mask(v.Valid)
	return &zeros.Vector
}

// bitsAt returns the set whose bit i is bit rows[i] of another.
func bitsAt(rows []int32, from []uint32) []uint32 {
	set := make([]uint32, (len(rows)+31)/32)
	for w := range set {
		var word uint32
		for i, row := range rows[32*w : min(32*w+32, len(rows))] {
			bit := (from[row>>5] >> (row & 31)) & 1
			word |= bit << (i % 32)
		}
		set[w] = word
	}
	return set
}
