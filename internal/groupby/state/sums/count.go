package sums

import (
	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/exact"
	"github.com/sumac/sumac/internal/groupby/state"
)

// A Counter is the accumulator of Rows and of Nulls. The values of a column are
// counted as rows minus nulls, which costs nothing for a column without nulls.
type Counter interface {
	state.Accumulator
	// Count returns a group's count.
	Count(group uint32) int64
	// Add adds to a group's count.
	Add(group uint32, n int64)
	// AddEach adds counts[i] to the count of group ids[i].
	AddEach(ids []uint32, counts []int64)
}

// Rows counts each group's rows.
func Rows() state.Spec {
	return state.Spec{Kind: state.KindRows, Stored: arrow.PrimitiveTypes.Int64, GroupBytes: 8, New: func(set *state.Set) state.Accumulator {
		c := &rowCounter{laneRange{countsRows: true}}
		laneTableOf(set).register(&c.laneRange, exact.IntegerGrid)
		c.widen(exact.Window{Hi: 1})
		return c
	}}
}

type rowCounter struct{ laneRange }

func (c *rowCounter) Count(group uint32) int64  { return c.limbs(group)[0] }
func (c *rowCounter) Add(group uint32, n int64) { c.limbs(group)[0] += n }
func (c *rowCounter) Grow(int)                  {}
func (c *rowCounter) Reset()                    {}
func (c *rowCounter) Bytes() int64              { return 0 }

func (c *rowCounter) AddEach(ids []uint32, counts []int64) {
	cells, stride := c.table.cells[c.first:], c.table.stride
	for i, n := range counts {
		cells[int(ids[i])*stride] += n
	}
}

func (c *rowCounter) Update(ids []uint32, b *state.Block) error {
	if ids == nil {
		c.Add(0, int64(b.Len))
	}
	return nil
}

func (c *rowCounter) UpdateLong(b *state.Block) bool {
	c.Add(0, int64(b.Len))
	return true
}

func (c *rowCounter) Merge(ids []uint32, from state.Accumulator, groups []uint32) error {
	c.merge(ids, &from.(*rowCounter).laneRange, groups, 1)
	return nil
}

func (c *rowCounter) Store(groups []uint32, out *vec.Buffer) error {
	return storeCounts(c, groups, out)
}

func (c *rowCounter) Load(ids []uint32, stored *vec.Vector) error {
	return loadCounts(c, ids, stored)
}

// Nulls counts the rows of each group in which x is null.
func Nulls(x state.Arg) state.Spec {
	return state.Spec{Kind: state.KindNulls, Args: []state.Arg{x}, Stored: arrow.PrimitiveTypes.Int64, New: func(*state.Set) state.Accumulator {
		return &NullCounter{arg: x.Index}
	}}
}

// A NullCounter is the accumulator of Nulls. It takes no memory until it meets a null.
// The zero value is ready.
type NullCounter struct {
	arg    int
	groups int
	counts []int64 // groups past its end have no nulls
}

func (c *NullCounter) Grow(groups int) { c.groups = groups }
func (c *NullCounter) Reset() {
	c.groups = 0
	c.counts = c.counts[:0]
}
func (c *NullCounter) Bytes() int64 { return 8 * int64(cap(c.counts)) }

// AllZero reports whether no group has had a null.
func (c *NullCounter) AllZero() bool { return len(c.counts) == 0 }

func (c *NullCounter) Count(group uint32) int64 {
	if int(group) >= len(c.counts) {
		return 0
	}
	return c.counts[group]
}

func (c *NullCounter) Add(group uint32, n int64) {
	if n != 0 {
		c.counts = vec.Reach(c.counts, c.groups)
		c.counts[group] += n
	}
}

func (c *NullCounter) AddEach(ids []uint32, counts []int64) {
	for i, n := range counts {
		c.Add(ids[i], n)
	}
}

func (c *NullCounter) Update(ids []uint32, b *state.Block) error {
	switch v := b.Args[c.arg]; {
	case v.Valid == nil:
	case ids == nil:
		c.Add(0, int64(v.Nulls()))
	default:
		c.counts = vec.Reach(c.counts, c.groups)
		counts := c.counts
		for i := range v.Valid.Unset(v.Len) {
			counts[ids[i]]++
		}
	}
	return nil
}

func (c *NullCounter) UpdateLong(b *state.Block) bool { return b.Args[c.arg].Valid == nil }

func (c *NullCounter) Merge(ids []uint32, from state.Accumulator, groups []uint32) error {
	if other := from.(*NullCounter); len(other.counts) > 0 {
		for i, g := range groups {
			c.Add(ids[i], other.Count(g))
		}
	}
	return nil
}

func (c *NullCounter) Store(groups []uint32, out *vec.Buffer) error {
	return storeCounts(c, groups, out)
}

func (c *NullCounter) Load(ids []uint32, stored *vec.Vector) error {
	return loadCounts(c, ids, stored)
}

// AddCounts adds sign times the count of group lo+i to out[i]. c is a Counter.
func AddCounts(out []int64, c state.Accumulator, lo int, sign int64) {
	switch c := c.(type) {
	case *rowCounter:
		cells := c.table.cells[lo*c.table.stride+c.first:]
		stride := c.table.stride
		for i := range out {
			out[i] += sign * cells[i*stride]
		}
	case *NullCounter:
		for g := lo; g < min(lo+len(out), len(c.counts)); g++ {
			out[g-lo] += sign * c.counts[g]
		}
	}
}

func storeCounts(c Counter, groups []uint32, out *vec.Buffer) error {
	counts := vec.Extend[int64](out, len(groups))
	for i, g := range groups {
		counts[i] = c.Count(g)
	}
	return nil
}

// maxCount is far beyond any input, and too small to overflow a lane.
const maxCount = 1 << 60

func loadCounts(c Counter, ids []uint32, stored *vec.Vector) error {
	for i, n := range vec.Values[int64](stored) {
		if stored.IsNull(i) || n < 0 || n > maxCount-c.Count(ids[i]) {
			return fault.Input("a stored count is out of range")
		}
		c.Add(ids[i], n)
	}
	return nil
}
