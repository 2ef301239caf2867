package device

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// Errors that callers branch on.
var (
	ErrNoAdapter   = errors.New("no GPU adapter was found")
	ErrOutOfMemory = errors.New("out of device memory")
	ErrShader      = errors.New("a shader failed to compile")
)

// MaxIterations bounds the loop iterations of one invocation, over all loops.
const MaxIterations = 60_000

// A Class is a kind of adapter. Better ones sort first.
type Class uint8

// The classes.
const (
	Discrete Class = iota
	Integrated
	Other
	Software
)

func (c Class) String() string {
	return [...]string{"discrete", "integrated", "other", "software"}[c]
}

// An Adapter describes a GPU, or a software stand-in for one.
type Adapter struct {
	Name   string
	Driver string
	API    string
	Class  Class
	Limits Limits
}

// Limits are what one dispatch may use.
type Limits struct {
	BindingBytes   int
	StorageBuffers int
	WorkgroupBytes int
	WorkgroupSize  int
}

// A Device is an opened adapter. It is safe for concurrent use.
type Device struct {
	Adapter

	mu       sync.Mutex // guards every use of native, and broken
	native   *nativeDevice
	broken   error
	uniforms nativeBuffer

	callers      atomic.Int32 // those in locked
	live         atomic.Int64
	compilations atomic.Int64
	pipelines    pipelineCache
	scratch      scratchPool
	staging      stagingRing
	readbacks    readbackPool
}

var (
	adapters = sync.OnceValue(findAdapters)
	opened   atomic.Pointer[Device]
	open     = sync.OnceValues(openBest)
)

// Adapters lists the adapters, best first. It loads the drivers, which takes
// tens of milliseconds the first time, but opens no device.
func Adapters() []Adapter {
	var list []Adapter
	for _, a := range adapters() {
		list = append(list, a.Adapter)
	}
	return list
}

// Open returns the process's device, opening the best adapter on first use.
func Open() (*Device, error) { return open() }

// Opened returns the device if Open has succeeded, and nil otherwise.
func Opened() *Device { return opened.Load() }

func openBest() (*Device, error) {
	if len(adapters()) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrNoAdapter, absence)
	}
	best := adapters()[0]
	native, err := best.open()
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", best.Name, err)
	}
	d := &Device{Adapter: best.Adapter, native: native}
	d.staging.init()
	if d.uniforms, err = native.createBuffer(uniformBytes, usageUniform); err != nil {
		return nil, fmt.Errorf("opening %s: %w", best.Name, err)
	}
	opened.Store(d)
	return d, nil
}

// LiveBytes returns the size of all buffers that callers have not released.
func (d *Device) LiveBytes() int64 { return d.live.Load() }

// locked runs native calls, unless the device has been lost.
func (d *Device) locked(calls func() error) error {
	d.callers.Add(1)
	defer d.callers.Add(-1)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.broken != nil {
		return d.broken
	}
	return calls()
}

// tryPoll lets the driver report finished work, unless anyone has better use
// for the mutex: pollers spin, and would starve them.
func (d *Device) tryPoll() error {
	if d.callers.Load() > 0 || !d.mu.TryLock() {
		return nil
	}
	defer d.mu.Unlock()
	if d.broken == nil {
		d.native.poll()
	}
	return d.broken
}
