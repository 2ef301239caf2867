package reduce

import (
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/sumac/sumac/gpu/internal/device"
)

// A job with more groups than one hash table holds is run several times. Each run keeps only
// the rows of one part of the groups, which the top bits of a key's hash choose. No group is
// in two parts, so nothing has to be merged, and each part can be pruned by itself.

// maxPartBits leaves the bits of a hash that choose a slot alone.
const maxPartBits = 7

// inPart is the Predicate that keeps one of 2^bits parts of a job whose keys are hashed.
type inPart struct{ bits, part int }

func (p inPart) wgsl(b *builder) string {
	return fmt.Sprintf("(part_of(key_of(row), %s) == %s)", b.param(uint32(p.bits)), b.param(uint32(p.part)))
}

// canSplit reports whether the job's hash table is kept smaller than its rows could need.
func (l *layout) canSplit() bool { return l.keys.hashed && l.mostHashSlots() < hashSlots(l.job.rows()) }

// partBits gives enough parts for the guessed groups to fill no more than three quarters of
// a table. Beyond that, some key is likely to exceed the limit on its probes.
func (l *layout) partBits() (bits int) {
	for l.canSplit() && bits < maxPartBits && l.job.Groups>>bits > l.mostHashSlots()/4*3 {
		bits++
	}
	return bits
}

// Parts are the answer of a job as one or more States, whose groups are numbered end to end.
// Several goroutines may read them at once.
type Parts struct {
	// Len and Pruned are the sums of the States'.
	Len, Pruned int

	states []*State // none is empty
	ends   []int
	bytes  int64
}

// RunInParts is Run for any number of groups. After each part it tells reserve the host
// memory that the result holds so far. The caller closes the result.
func RunInParts(ctx context.Context, dev *device.Device, job *Job, reserve func(bytes int64) error) (*Parts, error) {
	l := newLayout(job)
	result := new(Parts)
	for next := (inPart{bits: l.partBits()}); next.part < 1<<next.bits; {
		s, err := Run(ctx, dev, job.only(next))
		if errors.Is(err, ErrFullTable) && l.canSplit() && next.bits < maxPartBits {
			next = inPart{next.bits + 1, 2 * next.part}
			continue
		}
		if err == nil {
			next = l.partAfter(next, s.Len+s.Pruned)
			result.add(s)
			err = reserve(result.bytes)
		}
		if err != nil {
			result.Close()
			return nil, err
		}
	}
	return result, nil
}

// partAfter returns the part that follows one with so many groups. Every part reads all the
// rows, and the guess may stem from a run with a far wider filter. So it takes neighbours
// together, as long as they should fill no more than half a table.
func (l *layout) partAfter(done inPart, groups int) inPart {
	next := inPart{done.bits, done.part + 1}
	for ; next.part%2 == 0 && 2*groups <= l.mostHashSlots()/2; groups *= 2 {
		next = inPart{next.bits - 1, next.part / 2}
	}
	return next
}

// only returns the job for one part.
func (j *Job) only(part inPart) *Job {
	if part.bits == 0 {
		return j
	}
	narrowed := *j
	narrowed.Groups = j.rows() // so that it starts with the largest table
	narrowed.Filter = part
	if j.Filter != nil {
		narrowed.Filter = All{j.Filter, part}
	}
	return &narrowed
}

func (p *Parts) add(s *State) {
	p.Pruned += s.Pruned
	if s.Len == 0 {
		s.Close()
		return
	}
	p.Len += s.Len
	p.bytes += s.Bytes()
	p.states = append(p.states, s)
	p.ends = append(p.ends, p.Len)
}

// Close frees the states. Slices of them stop being valid.
func (p *Parts) Close() {
	for _, s := range p.states {
		s.Close()
	}
}

// Slice returns groups [lo, hi), of which there is at least one. It copies them only if they
// lie in several parts.
func (p *Parts) Slice(lo, hi int) *State {
	i := sort.SearchInts(p.ends, lo+1)
	start := p.ends[i] - p.states[i].Len
	if hi <= p.ends[i] {
		return p.states[i].Slice(lo-start, hi-start)
	}
	return concatenate(p.Slice(lo, p.ends[i]), p.Slice(p.ends[i], hi))
}

// concatenate copies the groups of two parts. They are packed alike, since only gives them all
// the same guess at their groups.
func concatenate(a, b *State) *State {
	joined := func(first, second []uint32, stride int) []uint32 {
		words := make([]uint32, (a.Len+b.Len)*stride)
		copy(words[:a.Len*stride], first)
		copy(words[a.Len*stride:], second)
		return words
	}
	s := &State{Len: a.Len + b.Len, layout: a.layout, rows: joined(a.rows, b.rows, a.packing.stride)}
	s.answers = make([][]answer, len(a.answers))
	for m := range a.answers {
		for i, first := range a.answers[m] {
			s.answers[m] = append(s.answers[m], answer{joined(first.of(a.first), b.answers[m][i].of(b.first), first.stride), first.stride})
		}
	}
	return s
}
