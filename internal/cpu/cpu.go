// Package cpu is the backend that accumulates rows on the processor.
//
// Each worker turns a block's keys into dense ids and folds the block into a
// private table, with one call per state and block. That stops paying when the
// table outgrows the caches and most keys are new, so a worker watches how its
// groups grow, and then shuffles its rows to the store's partitions instead.
package cpu

import (
	"github.com/sumac/sumac/internal/backend"
	"github.com/sumac/sumac/internal/state"
	"github.com/sumac/sumac/internal/store"
	"github.com/sumac/sumac/internal/tuning"
	"github.com/sumac/sumac/internal/vec"
)

// New returns the backend. It takes every plan.
func New() backend.Backend { return processor{} }

type processor struct{}

func (processor) Start(job *backend.Job) (backend.Worker, error) {
	return &worker{job: job, table: job.Store.NewTable(), reviewAt: tuning.Size(firstReview)}, nil
}

type worker struct {
	job      *backend.Job
	table    *store.Table
	shuffler *store.Shuffler // takes over from the table, once it is set
	rows     int64           // in the table
	reviewAt int             // the groups at which to think about shuffling
	shuffled int
}

func (w *worker) Add(keys []*vec.Vector, b *state.Block) error {
	if w.shuffler != nil {
		w.shuffled += b.Len
		return w.shuffler.Add(keys, b)
	}
	if w.table.Groups() == 0 { // a stream's result, or spilling, may have emptied it
		w.rows, w.reviewAt = 0, tuning.Size(firstReview)
	}
	if err := w.table.Add(keys, b); err != nil {
		return err
	}
	w.rows += int64(b.Len)
	full, err := w.table.Relieve(b.Len)
	if groups := w.table.Groups(); groups >= w.reviewAt && !full {
		w.reviewAt = 2 * groups
		full = shuffles(growth{w.rows, groups, w.job.Rows, w.job.Threads})
	}
	if full {
		w.shuffler = w.job.Store.NewShuffler()
	}
	return err
}

func (w *worker) Flush() error {
	if w.shuffler == nil {
		return nil
	}
	return w.shuffler.Flush()
}

// Groups counts each shuffled row as a group, since most are.
func (w *worker) Groups() int { return w.table.Groups() + w.shuffled }

func (w *worker) Close() {}
