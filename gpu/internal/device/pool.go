package device

import (
	"slices"
	"sync"
	"time"
)

// Making a large buffer takes longer than most kernels that use it, so released ones are kept.
const (
	// restingBytes is what a pool keeps for good, and restingOwnBytes what that of scratch
	// does on an adapter with memory of its own.
	restingBytes    = 256 << 20
	restingOwnBytes = 1 << 30
	// busyBytes and busyOwnBytes are what either pool keeps for busyTime, in case the
	// query that needed so much comes again.
	busyBytes    = 1 << 30
	busyOwnBytes = 1 << 32
	busyTime     = 2 * time.Second
)

// A pooled is a buffer that a pool can hold.
type pooled interface {
	bytes() int
	// isSettled is false while the buffer may be neither used nor freed.
	isSettled() bool
}

func (b block) bytes() int { return b.capacity }

// isSettled is always true of scratch. The queue runs in order, so it can be reused while
// earlier work on it is still in flight.
func (block) isSettled() bool { return true }

// isSettled is false for an abandoned readback until the driver has written its status.
func (h *hostBuffer) isSettled() bool {
	done, _ := h.status.load()
	return done
}

// A pool holds idle buffers, and frees those beyond its limits. It is safe for concurrent use.
type pool[T pooled] struct {
	free func(T)

	mu            sync.Mutex
	resting, busy int             // the limits, in bytes
	idle          []idleBuffer[T] // oldest first
	bytes         int
	isTimed       bool // a timer will trim it again
}

type idleBuffer[T pooled] struct {
	buffer T
	since  time.Time
}

func (d *Device) initPools() {
	d.scratch = pool[block]{free: d.free, resting: restingBytes, busy: busyBytes}
	d.readbacks = pool[*hostBuffer]{free: d.discard, resting: restingBytes, busy: busyBytes}
	if d.Class == Discrete {
		d.scratch.resting, d.scratch.busy = restingOwnBytes, busyOwnBytes
		d.readbacks.busy = busyOwnBytes
	}
}

// take removes the newest buffer of the given capacity, if there is one.
func (p *pool[T]) take(capacity int) (buffer T, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, idle := range slices.Backward(p.idle) {
		if idle.buffer.bytes() == capacity && idle.buffer.isSettled() {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.bytes -= capacity
			return idle.buffer, true
		}
	}
	return buffer, false
}

func (p *pool[T]) put(buffer T) {
	p.mu.Lock()
	p.idle = append(p.idle, idleBuffer[T]{buffer, time.Now()})
	p.bytes += buffer.bytes()
	p.mu.Unlock()
	p.trim()
}

// trim frees the oldest buffers until the pool is within its limits.
func (p *pool[T]) trim() {
	p.freeIf(func(age time.Duration) bool {
		return p.bytes > p.busy || p.bytes > p.resting && age >= busyTime
	})
}

// empty frees all the buffers.
func (p *pool[T]) empty() { p.freeIf(func(time.Duration) bool { return true }) }

// close empties the pool, and makes it keep nothing from now on.
func (p *pool[T]) close() {
	p.mu.Lock()
	p.resting, p.busy = 0, 0
	p.mu.Unlock()
	p.empty()
}

// freeIf asks about each settled buffer from the oldest on, with the mutex held.
func (p *pool[T]) freeIf(isSurplus func(age time.Duration) bool) {
	var surplus []T
	p.mu.Lock()
	now := time.Now()
	p.idle = slices.DeleteFunc(p.idle, func(idle idleBuffer[T]) bool {
		if !isSurplus(now.Sub(idle.since)) || !idle.buffer.isSettled() {
			return false
		}
		p.bytes -= idle.buffer.bytes()
		surplus = append(surplus, idle.buffer)
		return true
	})
	// Only recent buffers call for the timer, since on a lost device some never settle.
	if !p.isTimed && p.bytes > p.resting && now.Sub(p.idle[len(p.idle)-1].since) < busyTime {
		p.isTimed = true
		time.AfterFunc(busyTime, p.trimOnTime)
	}
	p.mu.Unlock()
	for _, buffer := range surplus {
		p.free(buffer)
	}
}

func (p *pool[T]) trimOnTime() {
	p.mu.Lock()
	p.isTimed = false
	p.mu.Unlock()
	p.trim()
}
