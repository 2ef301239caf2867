package device

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/base/inject"
)

// Errors that callers branch on.
var (
	ErrNoAdapter    = errors.New("no GPU adapter was found")
	ErrOutOfMemory  = errors.New("out of device memory")
	ErrShader       = errors.New("a shader failed to compile")
	ErrBeyondLimits = errors.New("a kernel is beyond this adapter")
	ErrLost         = errors.New("the GPU device was lost")
	ErrClosed       = fault.Closed("GPU device")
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
	// CompareExchange says that kernels may use atomicCompareExchangeWeak.
	CompareExchange bool
}

// injected returns the limits, or lower ones that a test has asked for.
func (l Limits) injected() Limits {
	if inject.DefaultLimits.Occurs() {
		l = Limits{BindingBytes: 128 << 20, StorageBuffers: 8, WorkgroupBytes: 16 << 10, WorkgroupSize: 256, CompareExchange: l.CompareExchange}
	}
	if inject.NoCompareExchange.Occurs() {
		l.CompareExchange = false
	}
	return l
}

// A Device is an opened adapter. It is safe for concurrent use.
type Device struct {
	Adapter
	// OpenTime is how long it took to load the drivers and to open the device.
	OpenTime time.Duration

	// These are guarded by the library mutex.
	native   *nativeDevice
	uniforms nativeBuffer
	buffers  int // the native buffers that exist, uniforms included

	lost   atomic.Bool
	closed atomic.Bool // no more work is accepted

	callers      atomic.Int32 // goroutines that hold the mutex or wait for it
	compilations atomic.Int64
	pipelines    pipelineCache
	scratch      pool[block]
	staging      stagingRing
	readbacks    pool[*hostBuffer]
}

// library guards every native call. Devices share it, because they share the
// native library's tables of objects and the locks on those.
var library sync.Mutex

// loadDrivers returns the adapters, best first, and how long finding them took.
var loadDrivers = sync.OnceValues(func() ([]nativeAdapter, time.Duration) {
	start := time.Now()
	return findAdapters(), time.Since(start)
})

// Adapters lists the adapters, best first. It loads the drivers, which takes
// tens of milliseconds the first time, but opens no device.
func Adapters() []Adapter {
	var list []Adapter
	adapters, _ := loadDrivers()
	for _, a := range adapters {
		list = append(list, a.Adapter)
	}
	return list
}

// Open opens a new device on the adapter with the given index among Adapters.
func Open(index int) (*Device, error) {
	adapters, loadTime := loadDrivers()
	if len(adapters) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrNoAdapter, absence)
	}
	if index < 0 || index >= len(adapters) {
		return nil, fmt.Errorf("%w with index %d: the last is %d", ErrNoAdapter, index, len(adapters)-1)
	}
	library.Lock()
	defer library.Unlock()
	defer driverFailed() // a failure here is not that of the next device to be called
	start := time.Now()
	adapter := adapters[index]
	adapter.Limits = adapter.Limits.injected()
	native, err := adapter.open()
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", adapter.Name, err)
	}
	uniforms, err := native.createBuffer(uniformBytes, usageUniform)
	if err != nil {
		native.release()
		return nil, fmt.Errorf("opening %s: %w", adapter.Name, err)
	}
	d := &Device{Adapter: adapter.Adapter, OpenTime: loadTime + time.Since(start), native: native, uniforms: uniforms, buffers: 1}
	d.staging.init()
	d.initPools()
	return d, nil
}

// Err returns ErrClosed or ErrLost once the device takes no more work.
func (d *Device) Err() error {
	switch {
	case d.closed.Load():
		return ErrClosed
	case d.lost.Load():
		return ErrLost
	}
	return nil
}

// locked makes native calls, unless the device is closed or lost.
func (d *Device) locked(calls func() error) error {
	d.callers.Add(1)
	defer d.callers.Add(-1)
	library.Lock()
	defer library.Unlock()
	if err := d.Err(); err != nil {
		return err
	}
	err := calls()
	if d.noteLoss() {
		return ErrLost
	}
	return err
}

// noteLoss reports whether the driver failed in the native calls just made, and if
// so gives the device up. The caller holds the mutex.
func (d *Device) noteLoss() bool {
	failed := driverFailed()
	if failed {
		d.lost.Store(true)
	}
	return failed
}

// lockedUnlessLost makes native calls that also suit a closed device: those that
// free things. A lost device is left alone, since its work never ends.
func (d *Device) lockedUnlessLost(calls func()) {
	d.callers.Add(1)
	defer d.callers.Add(-1)
	library.Lock()
	defer library.Unlock()
	if !d.lost.Load() {
		calls()
		d.noteLoss()
	}
}

// tryPoll lets the driver report finished work. It gives way to any other
// goroutine that wants the mutex, because pollers spin and would starve it.
func (d *Device) tryPoll() error {
	if d.callers.Load() > 0 || !library.TryLock() {
		return nil
	}
	defer library.Unlock()
	if err := d.Err(); err != nil {
		return err
	}
	d.native.poll()
	if d.noteLoss() {
		return ErrLost
	}
	return nil
}
