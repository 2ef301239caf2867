package device

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// StagingBytes is the size of one staging buffer. Upload calls its fill
	// function on pieces of this size.
	StagingBytes = 8 << 20
	// A sleep lasts a millisecond however short it is asked to be, so waits
	// spin first. Spinning would only starve a software adapter.
	hardwareSpin = 4 * time.Millisecond
	softwareSpin = 100 * time.Microsecond
)

// A hostBuffer is a buffer that the host can map, with the word in C memory
// through which the driver reports on a request to map it.
type hostBuffer struct {
	block
	status mapStatus
}

func (d *Device) newHostBuffer(size int, u usage) (*hostBuffer, error) {
	native, err := d.create(size, u)
	if err != nil {
		return nil, err
	}
	return &hostBuffer{block{native, size}, newMapStatus()}, nil
}

// buffer lets commands name h.
func (h *hostBuffer) buffer() *Buffer { return &Buffer{block: h.block, size: h.capacity} }

// await polls the device until the request to map h is answered.
func (d *Device) await(ctx context.Context, h *hostBuffer) error {
	spin := hardwareSpin
	if d.Class == Software {
		spin = softwareSpin
	}
	for start := time.Now(); ; {
		if done, ok := h.status.load(); ok {
			return nil
		} else if done {
			return errors.New("the device failed to map a buffer")
		}
		if err := d.tryPoll(); err != nil {
			return err
		}
		if done, _ := h.status.load(); done {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if time.Since(start) < spin {
			runtime.Gosched()
		} else {
			time.Sleep(100 * time.Microsecond)
		}
	}
}

// view returns the first size bytes of a mapped buffer.
func (d *Device) view(h *hostBuffer, size int) (bytes []byte, err error) {
	err = d.locked(func() error {
		bytes = h.native.mapped(size)
		return nil
	})
	return bytes, err
}

// A stagingRing hands out staging buffers in the order in which they were
// submitted. Each is mapped again as soon as the device has copied it, so the
// host fills some while the device drains others. A nil entry is a buffer not
// yet made.
type stagingRing struct {
	slots   chan *hostBuffer
	waiting atomic.Int32 // goroutines whose buffer the device has not copied yet
}

func (r *stagingRing) init() {
	r.slots = make(chan *hostBuffer, min(runtime.GOMAXPROCS(0)+4, 20))
	for range cap(r.slots) {
		r.slots <- nil
	}
}

// takeAll removes the ring's buffers, waiting for those that are being filled.
func (r *stagingRing) takeAll() (taken []*hostBuffer) {
	for range cap(r.slots) {
		if h := <-r.slots; h != nil {
			taken = append(taken, h)
		}
	}
	for range cap(r.slots) {
		r.slots <- nil
	}
	return taken
}

// Upload writes size bytes at offset in dst; both are multiples of 4. It calls
// fill for each piece, with the piece's distance from offset. The memory may be
// write-combined, so fill should write it in order and never read it.
//
// Work submitted afterwards sees the data. Uploads from several goroutines
// fill their pieces in parallel.
func (d *Device) Upload(ctx context.Context, dst *Buffer, offset, size int, fill func(piece []byte, at int)) error {
	if min(offset, size) < 0 || (offset|size)%4 != 0 || offset+size > dst.size {
		return fmt.Errorf("an upload of %d bytes at %d of %d", size, offset, dst.size)
	}
	for at := 0; at < size; at += StagingBytes {
		err := d.stage(ctx, func(staged []byte, from *Buffer, c *Commands) {
			length := min(size-at, StagingBytes)
			fill(staged[:length], at)
			c.Copy(dst, offset+at, from, 0, length)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Write uploads words to the start of dst.
func (d *Device) Write(ctx context.Context, dst *Buffer, words []uint32) error {
	bytes := Bytes(words)
	return d.Upload(ctx, dst, 0, len(bytes), func(piece []byte, at int) { copy(piece, bytes[at:]) })
}

// A Transfer is bytes for the start of a buffer, which has room to pad them to a word.
type Transfer struct {
	To    *Buffer
	Bytes []byte
}

// UploadAll makes several transfers through as few staging buffers as hold them, which
// takes far fewer calls into the driver than an Upload for each.
func (d *Device) UploadAll(ctx context.Context, transfers []Transfer) error {
	const align = 64 // a cache line
	sent := 0        // of the first transfer
	for len(transfers) > 0 {
		err := d.stage(ctx, func(staged []byte, from *Buffer, c *Commands) {
			for at := 0; at < len(staged) && len(transfers) > 0; {
				length := copy(staged[at:], transfers[0].Bytes[sent:])
				c.Copy(transfers[0].To, sent, from, at, roundUp(length, 4))
				at += roundUp(length, align)
				sent += length
				if sent == len(transfers[0].Bytes) {
					transfers, sent = transfers[1:], 0
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// stage lets fill write a staging buffer and record copies from it, and submits those.
func (d *Device) stage(ctx context.Context, fill func(staged []byte, from *Buffer, c *Commands)) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	h := <-d.staging.slots
	defer func() { d.staging.slots <- h }()
	if h == nil {
		h, err = d.newHostBuffer(StagingBytes, usageStaging)
		if err != nil {
			return err
		}
		err = d.locked(func() error {
			h.native.requestMap(usageStaging, StagingBytes, h.status)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := d.awaitStaging(ctx, h); err != nil {
		return err
	}
	staged, err := d.view(h, StagingBytes)
	if err != nil {
		return err
	}
	c := d.Commands()
	fill(staged, h.buffer(), c)
	return d.locked(func() error {
		if err := h.native.unmap(); err != nil {
			return err
		}
		defer h.native.requestMap(usageStaging, StagingBytes, h.status)
		return c.submit()
	})
}

func (d *Device) awaitStaging(ctx context.Context, h *hostBuffer) error {
	if done, _ := h.status.load(); !done {
		d.staging.waiting.Add(1)
		defer d.staging.waiting.Add(-1)
	}
	return d.await(ctx, h)
}

// Backlogged reports whether an upload is waiting because every staging buffer is
// still queued for the device.
func (d *Device) Backlogged() bool { return d.staging.waiting.Load() > 0 }

// A Readback is a copy of device memory on its way to the host.
type Readback struct {
	dev  *Device
	host *hostBuffer
	size int
}

// StartRead submits the recorded work, and after it a copy of the first words
// of src to the host. The caller must close the result.
func (c *Commands) StartRead(src *Buffer, words int) (*Readback, error) {
	d := c.dev
	size := max(4*words, 4)
	h, err := d.takeReadback(sizeClass(size))
	if err != nil {
		return nil, err
	}
	c.Copy(h.buffer(), 0, src, 0, size)
	err = d.locked(func() error {
		if err := c.submit(); err != nil {
			return err
		}
		h.native.requestMap(usageReadback, size, h.status)
		return nil
	})
	if err != nil {
		d.discard(h)
		return nil, err
	}
	return &Readback{d, h, 4 * words}, nil
}

// Wait returns the words, which stay valid until Close.
func (r *Readback) Wait(ctx context.Context) ([]uint32, error) {
	if err := r.dev.await(ctx, r.host); err != nil || r.size == 0 {
		return nil, err
	}
	bytes, err := r.dev.view(r.host, r.size)
	return Words(bytes), err
}

// Close gives the host memory back, without waiting for the copy. It does
// nothing on a nil or already closed Readback.
func (r *Readback) Close() {
	if r == nil || r.host == nil {
		return
	}
	r.dev.readbacks.put(r.host)
	r.host = nil
}

// Read submits the recorded work and passes the first words of src to use,
// which must not keep them.
func (c *Commands) Read(ctx context.Context, src *Buffer, words int, use func([]uint32) error) error {
	r, err := c.StartRead(src, words)
	if err != nil {
		return err
	}
	defer r.Close()
	result, err := r.Wait(ctx)
	if err != nil {
		return err
	}
	return use(result)
}

// takeReadback returns an unmapped buffer of the given capacity.
func (d *Device) takeReadback(capacity int) (*hostBuffer, error) {
	if h, found := d.readbacks.take(capacity); found {
		if d.locked(h.native.unmap) == nil {
			return h, nil
		}
		d.discard(h)
	}
	return d.newHostBuffer(capacity, usageReadback)
}

// discard frees a buffer that has no request to map it outstanding. A lost device never
// answers its requests, so there the library keeps the status word's address for good.
func (d *Device) discard(h *hostBuffer) {
	d.free(h.block)
	if !d.lost.Load() {
		h.status.free()
	}
}
