package reduce

import (
	"context"
	"errors"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/internal/column/vec"
)

// Distinct puts each row's value and group into a set, and the row that gets there first
// adds one to its group's count. If the set fills, the pairs are divided by their hashes
// into parts, each of which has the set to itself for one pass.

// The parameters of distinct.wgsl, after the fixed ones.
const (
	paramPartBits = fixedParams + iota
	paramPart
)

func (x *execution) countDistinct(ctx context.Context, sets *Job, s *State, m int) error {
	set := &execution{layout: planSet(sets), dev: x.dev, commands: x.commands}
	defer set.release()
	counts, err := set.alloc(s.Len)
	if err != nil {
		return err
	}
	set.state, err = set.alloc(set.planeStart(1))
	if err != nil {
		return err
	}
	err = set.countParts(ctx, counts, 0)
	for partBits := 1; errors.Is(err, ErrFullTable) && partBits <= maxPartBits; partBits += 2 {
		err = set.countParts(ctx, counts, partBits)
	}
	if err != nil {
		return err
	}
	words, err := s.fetch(ctx, x.commands, counts, s.Len)
	s.answers[m] = []answer{{words, 1}}
	return err
}

// planSet lays out a set of the pairs of a valueSets job. Slots that stay empty cost next
// to nothing, so it starts as large as it may become.
func planSet(sets *Job) *layout {
	sets.Keys = []int{valueColumn, groupColumn}
	sets.Groups = sets.rows()
	stats := sets.stats()
	if stats[valueColumn].Float != 0 { // their ranks are the keys
		stats[valueColumn].fillWidth()
	}
	l := planLayout(sets, stats, sets.rows(), sets.rows())
	t := &sets.Tuning
	for l.keys.hashed && l.keys.slots > minHashSlots && (l.keys.slots > t.SetSlots || l.planeStart(1) > t.StateWords) {
		l.keys.slots /= 2
	}
	return l
}

// countParts fills counts in 2^partBits passes.
func (x *execution) countParts(ctx context.Context, counts *device.Buffer, partBits int) error {
	b := x.newBuilder()
	b.params = vec.Reach(b.params, paramPart+1)
	b.shape.SlotWords++ // the mark lies beside its key, in the same cache line
	b.params[paramPartBits] = uint32(partBits)
	b.input(valueColumn)
	b.input(groupColumn)
	b.shape.Filter = "true"
	b.shape.Digits = b.keyDigits()
	b.shape.Output = "atomic<u32>"
	x.commands.Clear(counts)
	for part := range 1 << partBits {
		b.params[paramPart] = uint32(part)
		x.commands.Clear(x.state)
		if err := x.dispatchAll(ctx, b, "distinct.wgsl", x.state, counts); err != nil {
			return err
		}
		if err := x.commands.Read(ctx, x.state, headerWords, x.checkRoom); err != nil {
			return err
		}
	}
	return nil
}

// DistinctCounts returns how many distinct values a Distinct found in each group, reusing
// counts. The zeros are one value, and so are all NaNs.
func (s *State) DistinctCounts(m int, counts []int64) []int64 {
	counts = vec.Resize(counts, s.Len)
	for group := range counts {
		counts[group] = int64(s.answers[m][0].of(s.first + group)[0])
	}
	return counts
}
