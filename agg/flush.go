package agg

import (
	"context"
	"time"

	"github.com/sumac/sumac/internal/driver"
	"github.com/sumac/sumac/internal/plan"
)

// Flush returns the result for the groups that satisfy a condition, such as the
// windows that have ended, and frees them. A later row with one of their keys
// starts a new group.
//
// The condition is written as in [Query.Having], from the query's keys, its
// aggregates and the names given by As; now() is the time of this call. The
// query's own HAVING, ORDER BY and LIMIT then apply to the flushed groups, and
// those that they drop are freed as well. If Flush fails, no group is freed.
//
// It takes time in proportion to all the groups held, flushed or not.
func (s *Stream) Flush(ctx context.Context, condition Expr) (*Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return nil, s.err
	}
	traced, err := plan.BindTraced(&s.query.syntax, s.input, time.Now(), "a stream")
	if err != nil {
		return nil, err
	}
	bound, err := traced.GroupCondition(condition.tree(), "the condition of Flush")
	if err != nil {
		return nil, err
	}
	return s.execution.result(func() {}, func() (driver.Output, error) { return s.aggregator.Forget(ctx, traced.Plan, bound) })
}
