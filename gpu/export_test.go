package gpu

import (
	"testing"

	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/device"
)

// Shrink makes a few thousand rows span several chunks and segments, and a few
// hundred groups be worth ordering.
func Shrink(t testing.TB) {
	bytes, tuned := chunkBytes, tuning
	t.Cleanup(func() { chunkBytes, tuning = bytes, tuned })
	chunkBytes = 48 << 10
	tuning = func(a *device.Adapter) reduce.Tuning {
		t := tuned(a)
		t.SegmentRows, t.ClusterRows, t.TableWords, t.CopyWords = 4000, 1000, 1024, 1024
		return t
	}
}

// Extend is extend, for segments given by their ends.
func Extend(ends []int64, rows, most int64) (extended []int64) {
	var segments []span
	var lo int64
	for _, hi := range ends {
		segments, lo = append(segments, span{lo, hi}), hi
	}
	for _, s := range extend(segments, rows, most) {
		extended = append(extended, s.hi)
	}
	return extended
}
