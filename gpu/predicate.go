package gpu

import (
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/query/expr"
)

// maxListed is the longest IN list that is tested value by value.
const maxListed = 32

var (
	greatest = decimal128.New(math.MaxInt64, math.MaxUint64)
	least    = decimal128.New(math.MinInt64, 0)
)

// predicate returns a test that passes the rows for which a condition has the wanted
// value. A null condition passes neither test, so NOT e is true exactly where e is
// false: it flips wanted, and needs no negation on the device.
func (q *residentAggregate) predicate(e expr.Expr, wanted bool) (reduce.Predicate, error) {
	if d := q.dimensionOf(e); d != nil {
		return d.addCondition(e, wanted), nil
	}
	switch e := e.(type) {
	case *expr.Const:
		if value, known := e.Bool(); known && value == wanted {
			return reduce.All{}, nil
		}
		return reduce.Any{}, nil
	case *expr.Column:
		return reduce.Within{Column: q.input(e, false), Outside: wanted}, nil
	case *expr.Call:
		if e.Name == expr.Not {
			return q.predicate(e.Args[0], !wanted)
		}
		if e.Name == expr.TrueOrFailingName && wanted { // if it could fail for a row, so does the whole run
			return q.predicate(e.Args[0], true)
		}
		if e.Name == expr.And || e.Name == expr.Or {
			return q.connective(e, wanted)
		}
		if p := q.test(e, wanted); p != nil {
			return p, nil
		}
	}
	return nil, fault.Declined("the device cannot test %.120s", e)
}

func (q *residentAggregate) connective(e *expr.Call, wanted bool) (_ reduce.Predicate, err error) {
	parts := make([]reduce.Predicate, len(e.Args))
	for i, arg := range e.Args {
		parts[i], err = q.predicate(arg, wanted)
		if err != nil {
			return nil, err
		}
	}
	if (e.Name == expr.And) == wanted {
		return reduce.All(parts), nil
	}
	return reduce.Any(parts), nil
}

// test returns the predicate for a call that is not a connective, or nil.
func (q *residentAggregate) test(e *expr.Call, wanted bool) reduce.Predicate {
	x := e.Args[0]
	column := soleColumn(e)
	_, bare := x.(*expr.Column)
	switch {
	case e.Name == expr.IsNull && bare:
		return reduce.IsNull{Column: q.input(x, false), Null: wanted}
	case column != nil && (vec.KindOf(column.Type()) == vec.Bytes || e.Name == expr.In && len(e.Args) > 1+maxListed):
		return q.testOfCodes(e, column, wanted)
	case !isOperand(x):
		return nil
	case e.Name == expr.IsNull:
		return reduce.IsNull{Column: q.input(x, false), Null: wanted}
	case e.Name == expr.In:
		return q.membership(x, e.Args[1:], wanted)
	case expr.IsComparison(e.Name) && isOperand(e.Args[1]):
		return q.comparison(e.Name, x, e.Args[1], wanted)
	}
	return nil
}

// isOperand reports whether e can be a resident column. A computed boolean
// cannot, because a table never keeps the outcome of a filter.
func isOperand(e expr.Expr) bool {
	_, computed := e.(*expr.Call)
	kind := vec.KindOf(e.Type())
	return kind.Width() > 0 && (!computed || kind != vec.Bool)
}

// soleColumn returns the one scalar column that e reads, or nil.
func soleColumn(e expr.Expr) (sole *expr.Column) {
	several := false
	expr.Columns(e, func(c *expr.Column) {
		several = several || sole != nil && sole.Index != c.Index || !vec.KindOf(c.Type()).Scalar()
		sole = c
	})
	// 0 and -0 share a code, but a function of floats may tell them apart.
	if _, bare := e.(*expr.Call).Args[0].(*expr.Column); several || sole != nil && !bare && arrow.IsFloating(vec.Storage(sole.Type()).ID()) {
		return nil
	}
	return sole
}

func (q *residentAggregate) membership(x expr.Expr, members []expr.Expr, wanted bool) reduce.Predicate {
	parts := make([]reduce.Predicate, len(members))
	for i, member := range members {
		parts[i] = q.comparison(expr.Eq, x, member, wanted)
	}
	if wanted {
		return reduce.Any(parts)
	}
	return reduce.All(parts)
}

func (q *residentAggregate) comparison(op string, x, y expr.Expr, wanted bool) reduce.Predicate {
	less := (op == expr.Lt || op == expr.Le || op == expr.Ne) == wanted
	equal := (op == expr.Eq || op == expr.Le || op == expr.Ge) == wanted
	greater := (op == expr.Gt || op == expr.Ge || op == expr.Ne) == wanted
	c, constant := y.(*expr.Const)
	switch {
	case !constant:
		return reduce.Ordered{Left: q.input(x, false), Right: q.input(y, false), Less: less, Equal: equal, Greater: greater}
	case c.IsNull():
		return reduce.Any{}
	}
	// The range starts as the constant alone, and takes in each side of it on which
	// the comparison has the same outcome as at the constant.
	within := reduce.Within{Column: q.input(x, false), Lo: rankOf(c.Value), Hi: rankOf(c.Value), Outside: !equal}
	if less == equal {
		within.Lo = least
	}
	if greater == equal {
		within.Hi = greatest
	}
	return within
}

func rankOf(v *vec.Vector) reduce.Int {
	switch v.Kind {
	case vec.Bool:
		return decimal128.FromU64(uint64(v.Data[0]))
	case vec.Int32:
		return decimal128.FromI64(int64(vec.Values[int32](v)[0]))
	case vec.Int64:
		return decimal128.FromI64(vec.Values[int64](v)[0])
	case vec.Uint64:
		return decimal128.FromU64(vec.Values[uint64](v)[0])
	case vec.Float32:
		return decimal128.FromI64(reduce.Rank32(vec.Values[float32](v)[0]))
	case vec.Float64:
		return decimal128.FromI64(reduce.Rank64(vec.Values[float64](v)[0]))
	default:
		return vec.Values[reduce.Int](v)[0]
	}
}
