package partial

import (
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/fault"
	"github.com/sumac/sumac/internal/names"
	"github.com/sumac/sumac/internal/plan"
	"github.com/sumac/sumac/internal/sql"
)

// QueryOf returns the query that a state carries.
func QueryOf(schema *arrow.Schema) (*sql.Select, error) {
	h, err := readHeader(schema)
	if err != nil {
		return nil, err
	}
	return h.query, nil
}

// RollUp returns a state's query with other keys, each a result column's name or
// an expression. The keys come first in the result, and the aggregates follow.
// Entries of ORDER BY that need a key that is gone are dropped.
func RollUp(schema *arrow.Schema, keys []sql.Item) (*sql.Select, error) {
	h, err := readHeader(schema)
	if err != nil {
		return nil, err
	}
	old, err := h.bind(h.input, time.Now())
	if err != nil {
		return nil, err
	}
	items, results := h.query.Items, old.trace.Plan.Schema
	query := *h.query
	query.Items, query.GroupBy, query.OrderBy, query.GroupByAll, query.Distinct = nil, nil, nil, false, false
	for i, key := range keys {
		at := names.Match(key.Expr.Name, len(items), func(i int) string { return items[i].Name() })
		if at >= 0 && key.Expr.Kind == sql.Column {
			if plan.HasAggregate(items[at].Expr) {
				return nil, fault.Query("%.200s is an aggregate of the state, not a key", key.Expr)
			}
			if key.Expr = items[at].Expr; key.Alias == "" {
				key.Alias = items[at].Alias
			}
		}
		query.Items, query.GroupBy = append(query.Items, key), append(query.GroupBy, sql.New(sql.Number, strconv.Itoa(i+1)))
	}
	for _, item := range items {
		if plan.HasAggregate(item.Expr) {
			query.Items = append(query.Items, item)
		}
	}
	binds := func(query sql.Select) error {
		_, err := plan.Bind(unfiltered(&query), h.input)
		return err
	}
	if err := binds(query); err != nil {
		return nil, err
	}
	for _, o := range h.query.OrderBy {
		if n, err := strconv.Atoi(o.Expr.Name); err == nil && o.Expr.Kind == sql.Number {
			o.Expr = sql.New(sql.Column, results.Field(n-1).Name)
		}
		tried := query
		if tried.OrderBy = append(slices.Clip(query.OrderBy), o); binds(tried) == nil {
			query = tried
		}
	}
	return &query, nil
}
