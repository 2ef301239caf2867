// Package parallel runs a query's workers. It stops all at the first error,
// and turns a panic into an error, so that one query cannot end the process.
package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/sumac/sumac/internal/fault"
)

// Run calls work for workers 0 to n-1, the first on the calling goroutine, and
// returns the first error once all have ended.
func Run(ctx context.Context, n int, work func(ctx context.Context, worker int) error) error {
	if n <= 1 {
		return Safely(func() error { return work(ctx, 0) })
	}
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		workers sync.WaitGroup
		once    sync.Once
		first   error
	)
	run := func(worker int) {
		if err := Safely(func() error { return work(inner, worker) }); err != nil {
			once.Do(func() { first = err })
			cancel()
		}
	}
	for worker := 1; worker < n; worker++ {
		workers.Go(func() { run(worker) })
	}
	run(0)
	workers.Wait()
	return first
}

// Each shares the items 0 to items-1 among at most the given workers.
func Each(ctx context.Context, workers, items int, work func(worker, item int) error) error {
	if min(workers, items) <= 1 {
		return Safely(func() (err error) {
			for item := 0; item < items && err == nil; item++ {
				if err = ctx.Err(); err == nil {
					err = work(0, item)
				}
			}
			return err
		})
	}
	var next atomic.Int64
	return Run(ctx, min(workers, items), func(ctx context.Context, worker int) error {
		for item := int(next.Add(1)) - 1; item < items; item = int(next.Add(1)) - 1 {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := work(worker, item); err != nil {
				return err
			}
		}
		return nil
	})
}

// Safely calls f and returns its panic, if any, as an error. A panic with an
// error of kind fault.ErrMemory is how inner loops report a size limit, and one
// of kind fault.ErrDeclined how they report that the GPU failed.
func Safely(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		r := recover()
		if limit, ok := r.(error); ok && (errors.Is(limit, fault.ErrMemory) || errors.Is(limit, fault.ErrDeclined)) {
			err = limit
		} else if _, unmapped := r.(interface{ Addr() uintptr }); unmapped {
			err = fault.Input("the input's memory cannot be read: a mapped file may have been shortened (%v)", r)
		} else if r != nil {
			err = fmt.Errorf("internal error: %v\n%s", r, debug.Stack())
		}
	}()
	return f()
}
