// Package parallel spreads the host's share of GPU work over its cores.
package parallel

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Ranges calls work for consecutive ranges of step items that cover [0, n), on
// up to threads goroutines. It stops at the first error or panic.
func Ranges(ctx context.Context, threads, n, step int, work func(lo, hi int) error) error {
	var next atomic.Int64
	drain := func() (err error) {
		defer func() {
			switch p := recover().(type) {
			case nil:
			case error:
				err = p
			default:
				err = fmt.Errorf("internal error: %v", p)
			}
			if err != nil {
				next.Store(int64(n))
			}
		}()
		for err == nil {
			lo := int(next.Add(int64(step))) - step
			if lo >= n {
				return nil
			}
			if err = ctx.Err(); err == nil {
				err = work(lo, min(lo+step, n))
			}
		}
		return err
	}
	threads = min(threads, (n+step-1)/step)
	if threads <= 1 {
		return drain()
	}
	var group errgroup.Group
	for range threads {
		group.Go(drain)
	}
	return group.Wait()
}
