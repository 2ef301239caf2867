package reduce

import (
	"context"
	"math/bits"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/internal/base/parallel"
)

// Select is a radix selection in all the groups at once. A target is one rank in one
// group, and its value is found a digit at a time, from the top:
//
//  1. The rows that agree with the target's digits so far are counted by their next
//     digit (histogram.wgsl).
//  2. The counts tell in which digit the rank falls, and what it is among the rows that
//     have that digit (narrow.wgsl).
//
// Nothing is moved or sorted. The digits are those of the values' codes (codes.go).

const (
	// maxTargets is the most ranks of a group that are sought together.
	maxTargets = 4
	// maxDigitBits bounds the counts that one thread of narrow.wgsl walks through.
	maxDigitBits = 8
	// contendedBins is the size below which the counts are kept in several replicas.
	contendedBins = 1 << 16
)

// A selection seeks some ranks in every group.
type selection struct {
	*execution
	kernels  *builder
	binBits  int // each target has 2^binBits counts
	bins     int // of all the targets
	replicas int
	// Each target has the code of its value so far, and its rank among the rows that agree.
	codes, ranks, counts *device.Buffer
}

// selectRanks appends to the answers of measure m one for each of ranks.
func (x *execution) selectRanks(ctx context.Context, sets *Job, s *State, m int, ranks []RankFunc) error {
	defer x.releaseAfter(len(x.scratch))
	stats := &x.stats[x.job.Measures[m].Column]
	sel, err := x.newSelection(sets, stats, s.Len, len(ranks))
	if err != nil {
		return err
	}
	if err := sel.uploadRanks(ctx, s, m, ranks); err != nil {
		return err
	}
	width := stats.Float
	if width == 0 {
		width = unsignedLen(stats.Max.Sub(stats.Min))
	}
	for settled := width; settled > 0; settled -= sel.binBits {
		if err := sel.findDigit(ctx, max(settled-sel.binBits, 0), settled, width); err != nil {
			return err
		}
	}
	return s.fetchCodes(ctx, x.commands, sel.codes, m, len(ranks))
}

func (x *execution) newSelection(sets *Job, stats *Stats, groups, targets int) (_ *selection, err error) {
	t := &x.job.Tuning
	all := groups * targets
	binBits := min(max(bits.Len(uint(min(t.HistogramWords, t.StateWords)/all))-1, 1), maxDigitBits)
	s := &selection{execution: x, binBits: binBits, bins: all << binBits}
	s.replicas = min(max(contendedBins/s.bins, 1), 4*t.Replicas)
	s.codes, err = x.alloc(all * stats.words())
	if err == nil {
		s.ranks, err = x.alloc(all)
	}
	if err == nil {
		s.counts, err = x.alloc(s.bins * s.replicas)
	}
	if err != nil {
		return nil, err
	}
	x.commands.Clear(s.codes)

	b := newCodeReader(sets, stats, false)
	b.shape.Lookups = true // the targets' codes are bound there
	b.shape.Select.Targets = targets
	b.params[paramSlots] = uint32(groups)
	b.params[paramReplicas] = uint32(s.replicas)
	b.params[paramReplicaWords] = uint32(s.bins)
	b.params[paramBinBits] = uint32(binBits)
	s.kernels = b
	return s, nil
}

// uploadRanks computes the rank of each target from the size of its group.
func (s *selection) uploadRanks(ctx context.Context, state *State, m int, ranks []RankFunc) error {
	const step = 1 << 17 // groups, whose ranks fit one staging buffer
	return parallel.Each(ctx, max(s.job.Threads, 1), ceilDiv(state.Len, step), func(_, i int) error {
		sizes := state.Slice(i*step, min((i+1)*step, state.Len)).Ranked(m, nil)
		return s.dev.Upload(ctx, s.ranks, 4*i*step*len(ranks), 4*len(sizes)*len(ranks), func(piece []byte, _ int) {
			words := device.Words(piece)
			for group, n := range sizes {
				for t, rank := range ranks {
					words[group*len(ranks)+t] = uint32(rank(max(n, 1)))
				}
			}
		})
	})
}

// findDigit records the passes that settle bits [lo, hi) of each target's code, which has
// so many bits in all.
func (s *selection) findDigit(ctx context.Context, lo, hi, width int) error {
	b := s.kernels
	b.params[paramShift] = uint32(lo)
	b.params[paramDigitBits] = uint32(hi - lo)
	clear(b.params[paramMask:paramOrigin])
	for bit := hi; bit < width; bit++ {
		b.params[paramMask+bit/32] |= 1 << (bit % 32)
	}
	s.commands.Clear(s.counts)
	if err := s.dispatchAll(ctx, b, "histogram.wgsl", s.codes, s.counts); err != nil {
		return err
	}
	small := builder{layout: b.layout, params: b.params, shape: shape{Select: b.shape.Select}}
	if s.replicas > 1 {
		merge := builder{layout: b.layout, params: make([]uint32, fixedParams)}
		merge.addCells(b.cells) // one count
		copy(merge.params, b.params)
		merge.params[paramSlots] = uint32(s.bins)
		if err := merge.launch(s.dev, s.commands, "merge.wgsl", s.bins*(s.replicas-1), s.counts); err != nil {
			return err
		}
	}
	return small.launch(s.dev, s.commands, "narrow.wgsl", int(b.params[paramSlots]), s.counts, s.codes, s.ranks)
}
