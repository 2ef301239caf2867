package device

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"sync/atomic"

	"github.com/sumac/sumac/internal/base/inject"
)

// bufferAlign lets any buffer be bound as an array of vec4<u32>, and keeps
// empty ones away from the binding, which aborts on them.
const bufferAlign = 16

type usage uint8

const (
	usageStorage usage = iota
	usageUniform
	usageStaging
	usageReadback
)

// A Buffer is device memory that kernels bind as storage.
type Buffer struct {
	dev      *Device
	block    block
	size     int
	pooled   bool
	released atomic.Bool
}

// A block is a native buffer with its capacity.
type block struct {
	native   nativeBuffer
	capacity int
}

// Alloc returns a zeroed buffer of at least size bytes.
func (d *Device) Alloc(size int) (*Buffer, error) { return d.newBuffer(size, false) }

// Scratch is Alloc for short-lived buffers. It recycles them, so the contents
// are arbitrary.
func (d *Device) Scratch(size int) (*Buffer, error) { return d.newBuffer(size, true) }

func (d *Device) newBuffer(size int, pooled bool) (*Buffer, error) {
	size = max(roundUp(size, bufferAlign), bufferAlign)
	if size > d.Limits.BindingBytes {
		return nil, fmt.Errorf("%w: a buffer of %d bytes exceeds the binding limit of %d", ErrOutOfMemory, size, d.Limits.BindingBytes)
	}
	if inject.OutOfMemory.Occurs() {
		return nil, fmt.Errorf("%w (injected)", ErrOutOfMemory)
	}
	b := &Buffer{dev: d, size: size, pooled: pooled, block: block{capacity: size}}
	recycled := false
	if pooled {
		b.block.capacity = min(sizeClass(size), d.Limits.BindingBytes)
		var idle block
		idle, recycled = d.scratch.take(b.block.capacity)
		b.block.native = idle.native
	}
	if !recycled {
		var err error
		b.block.native, err = d.create(b.block.capacity, usageStorage)
		if err != nil {
			return nil, err
		}
	}
	inject.DeviceBytes.Add(int64(size))
	return b, nil
}

// create makes a native buffer, giving up idle ones if memory is short.
func (d *Device) create(size int, u usage) (native nativeBuffer, err error) {
	attempt := func() error {
		if inject.DeviceLoss.Occurs() {
			return d.classify(errors.New("device is lost (injected)"))
		}
		native, err = d.native.createBuffer(size, u)
		if err == nil {
			d.buffers++
		}
		return d.classify(err)
	}
	err = d.locked(attempt)
	if errors.Is(err, ErrOutOfMemory) {
		d.scratch.empty()
		d.readbacks.empty()
		err = d.locked(attempt)
	}
	return native, err
}

// classify sorts a native error by its text, which is all that marks it.
// The caller holds the mutex.
func (d *Device) classify(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "Not enough memory"):
		return ErrOutOfMemory
	case strings.Contains(err.Error(), "device is lost"):
		d.lost.Store(true)
		return ErrLost
	}
	return err
}

func (d *Device) free(b block) {
	d.lockedUnlessLost(func() {
		b.native.release()
		d.buffers--
		d.reclaim()
	})
}

// Size returns the buffer's size in bytes.
func (b *Buffer) Size() int { return b.size }

// Release frees the buffer once submitted work has finished with it. It does
// nothing on a nil or already released buffer.
func (b *Buffer) Release() {
	if b == nil || b.released.Swap(true) {
		return
	}
	inject.DeviceBytes.Add(-int64(b.size))
	if !b.pooled {
		b.dev.free(b.block)
		return
	}
	b.dev.scratch.put(b.block)
}

// sizeClass rounds up to a power of two, of at least 64 KiB. A large size is rounded to an
// eighth of one, so that the pools hold more: making such a buffer takes tens of milliseconds.
func sizeClass(size int) int {
	const large = 16 << 20
	power := 1 << bits.Len(uint(max(size, 64<<10)-1))
	if size <= large {
		return power
	}
	return roundUp(size, power/16)
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }
