package agg

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/internal/budget"
	"github.com/sumac/sumac/internal/dispatch"
	"github.com/sumac/sumac/internal/driver"
	"github.com/sumac/sumac/internal/fault"
	"github.com/sumac/sumac/internal/gpu"
	"github.com/sumac/sumac/internal/parallel"
	"github.com/sumac/sumac/internal/partial"
	"github.com/sumac/sumac/internal/plan"
	"github.com/sumac/sumac/internal/source"
	"github.com/sumac/sumac/internal/spill"
)

// An Engine runs queries. It is safe for concurrent use, and cheap to make: no
// device is opened until a query needs it.
type Engine struct {
	settings settings
	budget   *budget.Budget
	device   *gpu.Memory
	closed   atomic.Bool
}

// New returns an engine, which should be closed.
func New(options ...Option) (*Engine, error) {
	e := new(Engine)
	for _, option := range options {
		option(&e.settings)
	}
	if err := e.settings.check(); err != nil {
		return nil, err
	}
	if e.settings.allocator == nil {
		e.settings.allocator = memory.DefaultAllocator
	}
	e.budget, e.device = budget.New(e.settings.memoryLimit), gpu.NewMemory(e.settings.deviceLimit)
	return e, nil
}

var defaultEngine = sync.OnceValues(func() (*Engine, error) { return New() })

// Close makes later calls fail with ErrClosed. Queries that have started, and
// their results, are not affected.
func (e *Engine) Close() error {
	e.closed.Store(true)
	return nil
}

// Run runs a query over the batches of a reader, whatever name follows its FROM.
// An unknown column or unsuitable type is reported before any batch is read. A
// query without FROM takes a nil reader.
//
// A query that aggregates or sorts has read all its input when Run returns. Any
// other reads on, under ctx, as its result is read; the result retains the reader.
func (e *Engine) Run(ctx context.Context, q Query, reader array.RecordReader, options ...RunOption) (*Result, error) {
	if isNil(reader) && q.From() != "" {
		return nil, fault.Input("the query reads a table, but the reader is nil")
	}
	src, release := sourceOf(reader)
	return e.runSource(ctx, q, src, release, options)
}

// isNil also tells a nil pointer, such as what a failed call returned in place of a reader.
func isNil(reader array.RecordReader) bool {
	v := reflect.ValueOf(reader)
	return reader == nil || v.Kind() == reflect.Pointer && v.IsNil()
}

// sourceOf returns a reader's rows as a source, and a function that frees it.
func sourceOf(reader array.RecordReader) (_ source.Source, release func()) {
	if isNil(reader) {
		return source.FromRecords(arrow.NewSchema(nil, nil)), func() {}
	}
	reader.Retain()
	if provider, ok := reader.(source.Provider); ok {
		return provider.Source(), reader.Release
	}
	batches := source.FromReader(reader)
	return batches, func() { batches.Release(); reader.Release() }
}

// runSource runs a query, and calls release once it is done with src.
func (e *Engine) runSource(ctx context.Context, q Query, src source.Source, release func(), options []RunOption) (*Result, error) {
	x, err := e.prepare(q, src.Schema(), options)
	if err != nil {
		release()
		return nil, err
	}
	start := time.Now()
	result, err := x.result(release, func() (driver.Output, error) { return driver.Run(ctx, &x.env, x.plan, src) })
	if err == nil {
		batches, ok := src.(*source.Batches)
		x.router.Finish(time.Since(start), ok && batches.InMemory())
	}
	return result, err
}

// An execution is a planned query with what it runs on.
type execution struct {
	plan    *plan.Plan
	schema  *arrow.Schema // of the result, which for a state has more columns than the plan's
	partial bool
	env     driver.Env
	router  *dispatch.Router
	spill   spill.Space
}

func (e *Engine) prepare(q Query, input *arrow.Schema, options []RunOption) (*execution, error) {
	if e.closed.Load() {
		return nil, fmt.Errorf("the engine is %w", ErrClosed)
	}
	if input == nil {
		return nil, fault.Input("the input has no schema")
	}
	run := runSettings{backend: e.settings.backend}
	for _, option := range options {
		option(&run)
	}
	if err := run.backend.check(); err != nil {
		return nil, err
	}
	p, schema, err := planFor(q, input, run.partial)
	if err != nil {
		return nil, err
	}
	if p, err = dispatch.Place(p, run.backend.mode()); err != nil {
		return nil, err
	}
	x := &execution{plan: p, schema: schema, partial: run.partial, env: driver.Env{Allocator: e.settings.allocator, Threads: e.threads(), Budget: e.budget}}
	if x.router, err = dispatch.NewRouter(p, run.backend.mode()); err != nil {
		return nil, err
	}
	x.spill.Dir = e.settings.tempDir
	x.env.Router, x.env.Spill = x.router, &x.spill
	return x, nil
}

func planFor(q Query, input *arrow.Schema, state bool) (*plan.Plan, *arrow.Schema, error) {
	if state {
		return partial.Bind(&q.syntax, input)
	}
	p, err := q.plan(input)
	if err != nil {
		return nil, nil, err
	}
	return p, p.Schema, nil
}

func (e *Engine) threads() int {
	const workerBytes = 16 << 20 // about what one needs for its input and its scratch
	switch limit := e.settings.memoryLimit; {
	case e.settings.threads > 0:
		return e.settings.threads
	case limit > 0:
		return int(min(int64(runtime.GOMAXPROCS(0)), max(limit/workerBytes, 1)))
	default:
		return runtime.GOMAXPROCS(0)
	}
}

// result makes the output that start returns into a Result, which calls release
// when it ends. If start fails, release is called at once.
func (x *execution) result(release func(), start func() (driver.Output, error)) (*Result, error) {
	var output driver.Output
	if err := parallel.Safely(func() (err error) { output, err = start(); return err }); err != nil {
		release()
		return nil, err
	}
	if x.partial {
		output = partial.Seal(output, x.plan, x.schema, x.env.Allocator)
	}
	r := &Result{schema: x.schema, output: output, release: release, execution: x}
	r.references.Store(1)
	// Reading the first batch here gives most errors to the caller of Run.
	if r.ahead = r.read(); r.err != nil {
		return nil, r.err
	}
	return r, nil
}

// Run runs the query on a default engine, over records of one schema, and
// returns the whole result as one record. The caller releases it.
func (q Query) Run(ctx context.Context, records ...arrow.Record) (arrow.Record, error) {
	e, err := defaultEngine()
	if err != nil {
		return nil, err
	}
	if err := checkRecords(records); err != nil {
		return nil, err
	}
	schema := arrow.NewSchema(nil, nil)
	if len(records) > 0 {
		schema = records[0].Schema()
	}
	batches := source.FromRecords(schema, records...)
	result, err := e.runSource(ctx, q, batches, batches.Release, nil)
	if errors.Is(err, ErrQuery) && len(records) == 0 && q.From() != "" {
		return nil, fmt.Errorf("no records were given, so the input has no columns: %w", err)
	}
	if err != nil {
		return nil, err
	}
	defer result.Release()
	return result.Collect()
}

func checkRecords(records []arrow.Record) error {
	for i, record := range records {
		if record == nil {
			return fault.Input("record %d is nil", i+1)
		}
		if err := source.CheckLive(record); err != nil {
			return err
		}
	}
	return nil
}
