package reduce

import (
	"context"
	"slices"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/internal/base/inject"
)

// A packing is the plan of the words that come back for each group: the digits of its key,
// the cells that the host reads, and two words for each sum or mean that the device rounds.
type packing struct {
	stride  int
	copied  []planeRange
	rounded []Statistic
}

// A planeRange is the planes [first, end) of a state.
type planeRange struct{ first, end int }

// planPacking also gives each cell that comes back its place.
func (l *layout) planPacking() (p packing) {
	isRead := map[*cell]bool{}
	for m, measure := range l.job.Measures {
		cells := &l.measures[m]
		cells.isRounded = l.rounds(m)
		if !cells.isRounded {
			for _, c := range cells.values {
				isRead[c] = true
			}
			continue
		}
		if measure.Rounding.Total && l.stats[measure.Column].Float == 0 {
			isRead[cells.values[0]] = true
		} else if measure.Rounding.Total {
			p.rounded = append(p.rounded, Statistic{Measure: m})
		}
		if measure.Rounding.Mean {
			p.rounded = append(p.rounded, Statistic{Measure: m, Mean: true})
		}
	}
	p.stride = l.keys.digits
	for _, c := range l.cells {
		if c.role == roleSum && !isRead[c] {
			continue
		}
		if len(p.copied) == 0 || p.copied[len(p.copied)-1].end != c.plane {
			p.copied = append(p.copied, planeRange{c.plane, c.plane})
		}
		p.copied[len(p.copied)-1].end += c.words
		c.packed = p.stride
		p.stride += c.words
	}
	p.stride += 2 * len(p.rounded)
	return p
}

// placeOf returns where a rounded statistic is among a group's words.
func (p *packing) placeOf(s Statistic) int {
	return p.stride - 2*(len(p.rounded)-slices.Index(p.rounded, s))
}

// A packShape describes a packing to pack.wgsl. Its strings are parameters.
type packShape struct {
	LeastScore string // empty unless packing goes by scores
	Copied     []copiedShape
	Rounded    []roundedShape
}

// A copiedShape is where a planeRange starts and ends in the state.
type copiedShape struct{ First, End string }

// preparePacking acquires the kernel and the device memory that read needs.
func (x *execution) preparePacking() (err error) {
	x.packed, err = x.alloc(headerWords + x.keys.slots*x.packing.stride)
	if err != nil {
		return err
	}
	b := x.newBuilder()
	b.params[paramStart] = uint32(x.planeStart(0))
	b.params[paramDigits] = uint32(x.keys.digits)
	b.params[paramPackedWords] = uint32(x.packing.stride)
	var pack packShape
	if x.scores != nil {
		pack.LeastScore = b.param(x.leastScore)
	}
	for _, planes := range x.packing.copied {
		pack.Copied = append(pack.Copied, copiedShape{b.param(uint32(x.planeStart(planes.first))), b.param(uint32(x.planeStart(planes.end)))})
	}
	for _, statistic := range x.packing.rounded {
		pack.Rounded = append(pack.Rounded, b.describeRounded(statistic))
	}
	x.packParams = b.params
	x.pack, err = x.dev.Pipeline(kernels, "pack.wgsl", shape{Hashed: x.keys.hashed, Pack: pack})
	return err
}

// eagerWords is the size of a result that is cheaper to read whole than to ask
// for its length first.
const eagerWords = 128 << 10

// read packs the groups that have rows and brings them to the host.
func (x *execution) read(ctx context.Context) (*State, error) {
	s := &State{layout: x.layout}
	words := headerWords + x.keys.slots*s.packing.stride
	buffers := []*device.Buffer{x.state, x.packed}
	if x.scores != nil {
		buffers = append(buffers, x.scores)
	}
	x.commands.Dispatch(x.pack, ceilDiv(x.keys.slots, runThreads), x.packParams, buffers...)
	x.commands.Copy(x.packed, 0, x.state, 0, 4*headerWords)
	if words > eagerWords {
		err := x.commands.Read(ctx, x.packed, headerWords, func(header []uint32) error {
			words = headerWords + int(header[1])*s.packing.stride
			return x.checkRoom(header)
		})
		if err != nil {
			return nil, err
		}
	}
	result, err := s.fetch(ctx, x.commands, x.packed, words)
	if err == nil {
		err = x.checkRoom(result)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Len, s.Pruned = int(result[1]), int(result[2])
	s.rows = result[headerWords:]
	return s, nil
}

// checkRoom fails if a full hash table has spoiled the state. That cannot happen to an
// Accumulation's.
func (x *execution) checkRoom(header []uint32) error {
	if x.keys.hashed && !x.chunked && (header[0] != 0 || inject.FullHashTable.Occurs()) {
		return ErrFullTable
	}
	return nil
}
