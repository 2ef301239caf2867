package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/aggregate"
	"github.com/sumac/sumac/internal/groupby/group"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/expr"
	"github.com/sumac/sumac/internal/query/sql"
)

// A Trace is a bound plan with the SQL that its keys and arguments came from, and
// the scope in which to bind more. SQL keeps its meaning from release to release,
// as a plan does not, so stored states are described by it.
//
// The columns of a traced subquery read as the expressions that compute them. So
// the text of any expression here is in terms of the input's own columns.
type Trace struct {
	Plan *Plan
	// Aggregate is that of the outermost query.
	Aggregate *Aggregate
	// Query is the query over one table, which has the schema Input, and of which it reads
	// Fields. It is the query that was bound, unless that has lookups.
	Query  *sql.Select
	Input  *arrow.Schema
	Fields []int
	// Keys and Args have an entry for each of the aggregation's.
	Keys []*sql.Expr
	Args []Argument

	binder     *binder
	operations map[int]int // in each subquery's column, once it is written out
}

// An Argument is Value in the rows where all of When hold, and else null.
type Argument struct {
	Value *sql.Expr
	When  []*sql.Expr
}

// BindTraced is Bind for a query that aggregates its input, perhaps through
// lookups, and subqueries that only filter and project. purpose names what needs such a
// query, and now is the value of now().
func BindTraced(query *sql.Select, catalog Catalog, now time.Time, purpose string) (*Trace, error) {
	if err := checkBound(query); err != nil {
		return nil, err
	}
	t := new(Trace)
	var err error
	if t.Plan, err = (&statement{catalog: catalog, now: expr.Instant(now), trace: t}).bind(query); err != nil {
		return nil, err
	}
	t.Query, t.Aggregate = query, t.binder.aggregate
	switch {
	case query.Explain != sql.NoExplain:
		return nil, fault.Query("%s cannot be of an EXPLAIN", purpose)
	case t.Aggregate == nil && hasWindow(t.Plan.Root):
		return nil, misplacedTracedWindow(purpose)
	case t.Aggregate == nil:
		return nil, needsPlainAggregate(purpose)
	}
	scan, readsScan := BelowRowOperators(t.Aggregate.Input()).(*Scan)
	if !readsScan || len(t.binder.groupSubqueries) > 0 {
		return t, t.traceAsOneTable(purpose)
	}
	t.Input, t.Fields = scan.Source.Schema(), scan.Fields
	return t, nil
}

func misplacedTracedWindow(purpose string) error {
	return fault.Query("%s cannot have a window function or DISTINCT ON, except over the groups of its aggregate", purpose)
}

func hasWindow(tree Node) (found bool) {
	Rewrite(tree, func(n Node) Node {
		_, isWindow := n.(*Window)
		found = found || isWindow
		return n
	})
	return found
}

// subqueryColumn returns the column by which an outer query reads e.
func (t *Trace) subqueryColumn(id int, name string, e expr.Expr) (*expr.Column, error) {
	operations := expr.Operations(e)
	expr.Columns(e, func(c *expr.Column) { operations += t.operations[c.Index] })
	if operations > expr.MaxOperations {
		return nil, fault.Query("with its subqueries written out, column %.200q has more than the limit of %d operations", name, expr.MaxOperations)
	}
	if t.operations == nil {
		t.operations = map[int]int{}
	}
	t.operations[id] = operations
	column := expr.NewComputed(id, e, e.Type())
	column.Name = name
	return column, nil
}

func (t *Trace) key(syntax *sql.Expr) {
	if t != nil {
		t.Keys = append(t.Keys, syntax)
	}
}

func (t *Trace) argument(index int, c *boundCall, value *sql.Expr, also []int) {
	if t == nil || index < len(t.Args) {
		return
	}
	arg := Argument{Value: value}
	if c.filter != nil {
		arg.When = append(arg.When, c.syntax.Filter)
	}
	for _, other := range also {
		if e := c.written[other]; !e.Equal(value) {
			arg.When = append(arg.When, sql.New(sql.Not, "", sql.New(sql.IsNull, "", e)))
		}
	}
	t.Args = append(t.Args, arg)
}

// Bind binds an argument, or with no conditions a key, over the input's rows.
// The result is only for comparing.
func (t *Trace) Bind(arg Argument) (expr.Expr, error) {
	b := t.binder
	x, err := b.bindIn(arg.Value, scope{clause: "a stored state"})
	for _, e := range slices.Backward(arg.When) {
		var condition expr.Expr
		if err == nil {
			condition, err = b.bindIn(e, scope{clause: "FILTER"})
		}
		if err == nil {
			x, err = expr.Masked(x, condition)
		}
	}
	return x, err
}

// Calls has a text for each of the aggregation's calls that is the same for all
// its spellings, over one schema and within one release.
func (t *Trace) Calls() []string {
	texts := make([]string, len(t.Aggregate.calls))
	for i, c := range t.Aggregate.calls {
		texts[i] = fmt.Sprintf("%s%q %#v %v %v", c.function.Name, c.args, c.constants, c.filter, c.order)
	}
	return texts
}

// OverKeys binds an expression of the input's rows as one of the plan's keys
// alone, and returns nil if it is none. The select list's aliases do not count.
func (t *Trace) OverKeys(e *sql.Expr) expr.Expr {
	b := *t.binder
	b.entries = nil
	if HasAggregate(e) || e.HasQuery {
		return nil
	}
	v, err := b.bind(e, b.resultScope("a key"))
	if err != nil {
		return nil
	}
	return v.group
}

// GroupCondition binds a condition on the plan's groups, as HAVING would, but
// only from the keys and calls that the plan has.
func (t *Trace) GroupCondition(e *sql.Expr, clause string) (expr.Expr, error) {
	if err := checkBound(&sql.Select{Having: e}); err != nil {
		return nil, err
	}
	if err := e.Err(); err != nil {
		return nil, err
	}
	if e.HasQuery {
		return nil, fault.Query("%s cannot have a subquery", clause)
	}
	b := t.binder
	calls := len(t.Aggregate.calls)
	bound, err := b.bindIn(e, b.resultScope(clause))
	if err != nil {
		return nil, err
	}
	if len(t.Aggregate.calls) > calls {
		return nil, fault.Query("%s uses %.100s, which the query does not compute", clause, t.Aggregate.calls[calls].syntax)
	}
	expr.Columns(bound, func(c *expr.Column) {
		if c == b.set {
			err = fault.Query("%s cannot use GROUPING", clause)
		}
	})
	if err != nil {
		return nil, err
	}
	return expr.Condition(clause, bound)
}

// StatePlan returns a plan that gives every group's keys, and then the Arrow form of
// each of its states, in columns of the given names. It has nothing of what follows
// the aggregation. It takes over the nodes of t.Plan.
func (t *Trace) StatePlan(names []string) *Plan {
	from := t.Aggregate
	a := &Aggregate{oneInput: from.oneInput, Aggregation: from.Aggregation, Results: slices.Clone(from.Results[:len(from.Keys)])}
	a.Calls, a.Sets, a.States = nil, nil, slices.Clone(a.States)
	p := &Plan{Root: a, Width: t.Plan.Width}
	for i, spec := range a.States {
		a.States[i].Readings = nil // the whole state is stored
		a.Results = append(a.Results, expr.NewColumn(p.newID(), names[len(a.Keys)+i], spec.Stored))
		a.Calls = append(a.Calls, aggregate.Call{Type: spec.Stored, Finish: func(set *state.Set, lo, hi int, out *vec.Buffer) error {
			out.Reset(spec.Stored)
			return set.Accumulators[i].Store(group.Sequence(nil, lo, hi), out)
		}})
	}
	fields := make([]arrow.Field, len(a.Results))
	for i, c := range a.Results {
		fields[i] = arrow.Field{Name: names[i], Type: c.Type(), Nullable: true}
	}
	p.Output, p.Schema = a.Results, arrow.NewSchema(fields, nil)
	return p
}
