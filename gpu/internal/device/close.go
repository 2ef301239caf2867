package device

import "time"

// Close makes all later work fail with ErrClosed, waits for the work that was
// submitted, and frees what the device keeps for reuse. Buffers and readbacks that
// callers still hold stay valid until they are released, and the native device goes
// with the last of them. A lost device cannot be freed. Closing again does nothing.
func (d *Device) Close() {
	if d.closed.Swap(true) {
		return
	}
	d.drain()
	for _, h := range d.staging.takeAll() {
		d.discard(h)
	}
	d.scratch.close()
	d.readbacks.close()
	d.lockedUnlessLost(func() {
		d.pipelines.trim(0)
		d.uniforms.release()
		d.buffers--
		d.reclaim()
	})
}

// drain polls until the queue is empty, and every request to map a buffer has been
// answered. The library's own wait would give up after five seconds.
func (d *Device) drain() {
	for {
		idle := true
		d.lockedUnlessLost(func() { idle = d.native.poll() })
		if idle {
			break
		}
		time.Sleep(100 * time.Microsecond)
	}
	// A request that waited for the last of the work may need one more poll.
	d.lockedUnlessLost(func() { d.native.poll() })
}

// reclaim gives the memory of released buffers back to the driver, which happens
// only in a poll. After the last buffer, which Close releases at the earliest, it
// frees the native device. The caller holds the mutex.
func (d *Device) reclaim() {
	d.native.poll()
	if d.buffers == 0 {
		d.native.release()
		d.native = nil
	}
}
