package agg

import (
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/driver"
	"github.com/sumac/sumac/internal/fault"
	"github.com/sumac/sumac/internal/parallel"
	"github.com/sumac/sumac/internal/source"
)

// A Stream is a running query that is given its rows over time. It holds the
// groups, not the rows. It is safe for concurrent use; calls take turns.
type Stream struct {
	query     Query
	input     *arrow.Schema
	execution *execution

	mu         sync.Mutex
	aggregator *driver.Aggregator
	err        error // why the stream can no longer be used
}

// Start begins a query that aggregates, over batches of the given schema. The
// stream must be closed.
func (e *Engine) Start(q Query, input *arrow.Schema, options ...RunOption) (*Stream, error) {
	x, err := e.prepare(q, input, options)
	if err != nil {
		return nil, err
	}
	if x.plan.Aggregation == nil || x.plan.Input != nil || x.plan.NoSource {
		return nil, fault.Query("a stream needs a query that groups or aggregates its input, with no subquery")
	}
	return &Stream{query: q, input: input, execution: x, aggregator: driver.NewAggregator(&x.env, x.plan, source.UnknownRows)}, nil
}

// Schema returns the columns of the stream's results.
func (s *Stream) Schema() *arrow.Schema { return s.execution.schema }

// Add aggregates batches, and keeps no reference to them. Batches of the wrong
// schema, or a context that is already done, change nothing. After any other
// failure part of the rows may have been added, so every later call fails too.
func (s *Stream) Add(ctx context.Context, records ...arrow.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	if err := checkRecords(records); err != nil {
		return err
	}
	for _, record := range records {
		if err := source.CheckColumns(s.input, record.Schema(), s.execution.plan.Columns); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	batches := source.FromRecords(s.input, records...)
	defer batches.Release()
	err := parallel.Safely(func() error { return s.aggregator.Consume(ctx, batches) })
	if err != nil {
		s.err = fmt.Errorf("the stream failed earlier: %w", err)
	}
	return err
}

// Result returns the result over all the rows added so far. More can be added
// afterwards, even if it fails by an overflow or by ctx. If it fails in spilling,
// rows may have been lost, and every later result fails too.
func (s *Stream) Result(ctx context.Context) (*Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return nil, s.err
	}
	return s.execution.result(func() {}, func() (driver.Output, error) { return s.aggregator.Snapshot(ctx) })
}

// Close frees the stream's groups. Results already returned stay valid.
func (s *Stream) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.aggregator.Close()
	s.err = fmt.Errorf("the stream is %w", ErrClosed)
	return nil
}
