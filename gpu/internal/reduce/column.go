package reduce

import (
	"context"
	"sort"
	"sync"

	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/internal/base/parallel"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/kernel"
)

// A Column is a segment of one column in device memory. Floats keep their
// bits. Integers of every kind are signed, and as narrow as their values
// allow. Of other kinds only the nulls are kept.
type Column struct {
	Rows  int
	Stats Stats

	bits   int            // of a stored value, or 0
	values *device.Buffer // nil if bits is 0
	valid  *device.Buffer // nil without nulls
}

// An Allocator provides device memory, perhaps against a budget.
type Allocator func(size int) (*device.Buffer, error)

// Bytes returns the device memory that the column holds.
func (c *Column) Bytes() int64 {
	total := 0
	for _, b := range c.buffers() {
		total += b.Size()
	}
	return int64(total)
}

func (c *Column) buffers() (buffers []*device.Buffer) {
	for _, b := range []*device.Buffer{c.values, c.valid} {
		if b != nil {
			buffers = append(buffers, b)
		}
	}
	return buffers
}

// Release frees the column. It does nothing on a nil one.
func (c *Column) Release() {
	if c != nil {
		c.values.Release()
		c.valid.Release()
	}
}

// storedBytes pads to 32 rows, since kernels load several rows at once.
func storedBytes(rows, bits int) int { return (rows + 31) / 32 * 4 * bits }

// A partList is the vectors that make up a column, end to end.
type partList struct {
	vectors []*vec.Vector
	ends    []int
}

// each visits the ranges of the vectors that hold rows [lo, hi).
func (p *partList) each(lo, hi int, visit func(v *vec.Vector, from, to, row int)) {
	for i := sort.SearchInts(p.ends, lo+1); lo < hi; i++ {
		start, end := p.ends[i]-p.vectors[i].Len, min(p.ends[i], hi)
		visit(p.vectors[i], lo-start, end-start, lo)
		lo = end
	}
}

// An upload makes one Column.
type upload struct {
	*Column
	dev     *device.Device
	parts   partList
	kind    vec.Kind
	threads int
	mu      sync.Mutex // guards Stats
}

// Upload copies vectors of one kind, end to end, to the device. There is at
// least one, and those of a fixed-width kind are flat.
func Upload(ctx context.Context, dev *device.Device, alloc Allocator, vectors []*vec.Vector, threads int) (*Column, error) {
	u := upload{Column: new(Column), dev: dev, parts: partList{vectors: vectors}, kind: vectors[0].Kind, threads: threads}
	for _, v := range vectors {
		u.Rows += v.Len
		u.parts.ends = append(u.parts.ends, u.Rows)
	}
	err := u.sendValues(ctx, alloc)
	if err == nil && u.Stats.Nulls {
		err = u.sendValidity(ctx, alloc)
	}
	if err != nil {
		u.Release()
		return nil, err
	}
	return u.Column, nil
}

// statsRows is how many rows are added to the stats at a time: few enough that floats,
// whose stats are taken as they are copied, are read from memory only once.
const statsRows = 16 << 10

func (u *upload) sendValues(ctx context.Context, alloc Allocator) (err error) {
	float := u.kind == vec.Float32 || u.kind == vec.Float64
	if float {
		u.Stats.Float = 8 * u.kind.Width()
	} else if err := u.surveyAll(ctx); err != nil || u.kind.Width() == 0 {
		return err
	}
	u.bits = storedBits(u.Stats.bits())
	u.values, err = alloc(storedBytes(u.Rows, u.bits))
	if err != nil {
		return err
	}
	width := u.bits / 8
	return u.eachRange(ctx, device.StagingBytes/width, func(lo, hi int) error {
		return u.dev.Upload(ctx, u.values, lo*width, storedBytes(hi-lo, u.bits), func(piece []byte, _ int) {
			var s statsBuilder
			for at := lo; at < hi; at += statsRows {
				u.parts.each(at, min(at+statsRows, hi), func(v *vec.Vector, from, to, row int) {
					encode(piece[(row-lo)*width:], width, v, from, to)
					if float {
						s.add(v, from, to)
					}
				})
			}
			u.merge(&s)
		})
	})
}

// eachRange shares the rows among the threads, step at a time.
func (u *upload) eachRange(ctx context.Context, step int, work func(lo, hi int) error) error {
	return parallel.Each(ctx, u.threads, ceilDiv(u.Rows, step), func(_, i int) error {
		return work(i*step, min((i+1)*step, u.Rows))
	})
}

func (u *upload) surveyAll(ctx context.Context) error {
	return u.eachRange(ctx, 16*statsRows, func(lo, hi int) error {
		var s statsBuilder
		u.parts.each(lo, hi, func(v *vec.Vector, from, to, _ int) { s.add(v, from, to) })
		u.merge(&s)
		return nil
	})
}

func (u *upload) merge(s *statsBuilder) {
	stats := s.finish(u.kind)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.Stats.Merge(stats)
}

// copyValidity writes the validity of v's rows [from, to) to a zeroed bitmap, from bit at on.
func copyValidity(bitmap []byte, at int, v *vec.Vector, from, to int) {
	if v.Valid != nil {
		bitutil.CopyBitmap(vec.Cast[byte](v.Valid), from, to-from, bitmap, at)
	} else if v.Kind != vec.Null {
		bitutil.SetBitsTo(bitmap, int64(at), int64(to-from), true)
	}
}

func (u *upload) sendValidity(ctx context.Context, alloc Allocator) (err error) {
	bitmap := make([]uint32, storedBytes(u.Rows, 1)/4)
	u.parts.each(0, u.Rows, func(v *vec.Vector, from, to, row int) {
		copyValidity(device.Bytes(bitmap), row, v, from, to)
	})
	u.valid, err = alloc(4 * len(bitmap))
	if err != nil {
		return err
	}
	return u.dev.Write(ctx, u.valid, bitmap)
}

// encode writes rows [lo, hi) of v as values of width bytes.
func encode(dst []byte, width int, v *vec.Vector, lo, hi int) {
	from := v.Kind.Width()
	src := v.Data[lo*from : hi*from]
	switch {
	case from == width:
		copy(dst, src)
	case from < width: // a uint64 of 2^63 or more
		for i, x := range vec.Cast[uint64](src) {
			vec.Cast[Int](dst)[i] = decimal128.FromU64(x)
		}
	case from == 4 && width == 1:
		kernel.LowBytes(dst, vec.Cast[int32](src))
	case from == 8 && width == 4:
		vec.Convert(vec.Cast[int32](dst)[:hi-lo], vec.Cast[int64](src))
	case width == 1:
		truncate(dst, src, from)
	case width == 2:
		truncate(vec.Cast[uint16](dst), src, from/2)
	case width == 4:
		truncate(vec.Cast[uint32](dst), src, from/4)
	default:
		truncate(vec.Cast[uint64](dst), src, from/8)
	}
}

// truncate keeps the low part of each little-endian value of step parts.
func truncate[T uint8 | uint16 | uint32 | uint64](dst []T, src []byte, step int) {
	parts := vec.Cast[T](src)
	for i := range dst[:len(parts)/step] {
		dst[i] = parts[i*step]
	}
}
