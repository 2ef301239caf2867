package reduce

import (
	"context"
	"errors"

	"github.com/sumac/sumac/gpu/internal/device"
)

// An execution is one attempt at a job.
type execution struct {
	*layout
	dev        *device.Device
	commands   *device.Commands
	state      *device.Buffer
	packed     *device.Buffer
	pack       *device.Pipeline
	packParams []uint32
	scores     *device.Buffer // nil unless groups are pruned
	leastScore uint32
	scratch    []*device.Buffer
}

// Run reduces a job of at least one segment and at most MaxRows rows. The
// caller closes the result.
func Run(ctx context.Context, dev *device.Device, job *Job) (result *State, err error) {
	if err := job.checkFormulas(); err != nil {
		return nil, err
	}
	err = attempt(dev, job, func(x *execution) error {
		if err := x.accumulate(ctx); err != nil {
			return err
		}
		if err := x.prune(ctx); err != nil {
			return err
		}
		if err := x.preparePacking(); err != nil {
			return err
		}
		result, err = x.read(ctx)
		if err != nil {
			return err
		}
		if err := x.answerValueSets(ctx, result); err != nil {
			result.Close()
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// attempt calls try with ever larger hash tables, until one has room.
func attempt(dev *device.Device, job *Job, try func(*execution) error) error {
	l := newLayout(job)
	largest := l.mostHashSlots()
	if l.keys.hashed {
		l.keys.slots = min(l.keys.slots, largest)
	}
	for {
		x := &execution{layout: l, dev: dev, commands: dev.Commands()}
		err := try(x)
		x.release()
		if !errors.Is(err, ErrFullTable) || !l.keys.hashed || l.keys.slots >= largest {
			return err
		}
		l.keys.slots = min(16*l.keys.slots, largest)
	}
}

// mostHashSlots is the size of a hash table that has room for every row, or else that of the
// largest which can be bound.
func (l *layout) mostHashSlots() int {
	slots := hashSlots(l.job.rows())
	for slots > minHashSlots && headerWords+slots*l.slotWords() > l.job.Tuning.StateWords {
		slots /= 2
	}
	return slots
}

// slotWords is the most that a slot of a hash table takes in any one buffer.
func (l *layout) slotWords() int {
	return max(l.keys.digits+l.words, l.packing.stride, l.rankingWords())
}

func (x *execution) alloc(words int) (*device.Buffer, error) { return x.allocBytes(4 * words) }

func (x *execution) allocBytes(size int) (*device.Buffer, error) {
	b, err := x.dev.Scratch(size)
	x.scratch = append(x.scratch, b)
	return b, err
}

func (x *execution) release() { x.releaseAfter(0) }

// releaseAfter frees all but the first so many buffers that were allocated.
func (x *execution) releaseAfter(kept int) {
	for _, b := range x.scratch[kept:] {
		b.Release()
	}
	x.scratch = x.scratch[:kept]
}

// accumulate records the passes that leave the answer in the first replica.
func (x *execution) accumulate(ctx context.Context) error {
	if err := x.allocateState(); err != nil {
		return err
	}
	return x.recordPasses(ctx)
}

func (x *execution) allocateState() (err error) {
	x.state, err = x.alloc(x.planeStart(x.words * x.replicas()))
	if err != nil {
		return err
	}
	x.commands.Clear(x.state)
	return nil
}

func (x *execution) recordPasses(ctx context.Context) error {
	table := x.fitsWorkgroups() && !x.job.Segments[0].Clustered
	limit := maxPassWords
	if table {
		limit = x.job.Tuning.TableWords / x.keys.slots
	}
	for _, cells := range x.passes(limit) {
		if err := x.pass(ctx, cells, table); err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) pass(ctx context.Context, cells []*cell, table bool) error {
	b := x.newPass(cells, table)
	if !b.fits(x.dev.Limits, 1) {
		if len(cells) == 1 {
			return ErrTooWide
		}
		if err := x.pass(ctx, cells[:len(cells)/2], table); err != nil {
			return err
		}
		return x.pass(ctx, cells[len(cells)/2:], table)
	}
	others, err := x.lookupsOf(ctx, b)
	if err != nil {
		return err
	}
	if err := x.dispatchAll(ctx, b, "accumulate.wgsl", append(others, x.state)...); err != nil {
		return err
	}
	if x.replicas() == 1 {
		return nil
	}
	merge := x.newBuilder()
	merge.addCells(cells)
	return merge.launch(x.dev, x.commands, "merge.wgsl", x.keys.slots*(x.replicas()-1), x.state)
}

// dispatchAll records the named kernel over every segment of the job that b was made for.
func (x *execution) dispatchAll(ctx context.Context, b *builder, name string, others ...*device.Buffer) error {
	for i := range b.job.Segments {
		if err := b.dispatch(x.dev, x.commands, name, &b.job.Segments[i], others...); err != nil {
			return err
		}
		if err := x.endSegment(ctx); err != nil {
			return err
		}
	}
	return nil
}

// lookupsOf uploads a pass's lookup buffer, if it has one.
func (x *execution) lookupsOf(ctx context.Context, b *builder) ([]*device.Buffer, error) {
	if !b.shape.Lookups {
		return nil, nil
	}
	lookups, err := x.alloc(len(b.lookups))
	if err == nil {
		err = x.dev.Write(ctx, lookups, b.lookups)
	}
	return []*device.Buffer{lookups}, err
}

// endSegment follows the dispatch of a segment. A slow adapter must finish each before it is given
// the next, so that a cancelled job does not leave seconds of work queued. A fast one starts on
// the first while the others are recorded, which takes about as long.
func (x *execution) endSegment(ctx context.Context) error {
	switch {
	case ctx.Err() != nil || len(x.job.Segments) == 1:
		return ctx.Err()
	case x.dev.Class != device.Discrete:
		return x.commands.Read(ctx, x.state, 1, func([]uint32) error { return nil })
	case !x.commands.Started():
		return x.commands.Submit()
	}
	return nil
}
