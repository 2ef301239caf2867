package dispatch

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sumac/sumac/gpu"
	"github.com/sumac/sumac/internal/exec/backend"
)

const softwareOnly = "the only adapter is a software one"

// hardware is a Policy's knowledge of the machine, which it gains as late as it
// can. It implements backend.Policy.
type hardware struct {
	given      *gpu.Device // or nil to use own
	own        gpu.Device
	ratesGiven bool
	cache      rateCache

	current   atomic.Pointer[machine] // nil while nothing is known
	cacheRead sync.Once
	// softwareRates are cached rates of a software adapter. They are only ever shown.
	softwareRates *Rates
	opening       sync.Mutex // held to open and measure the device

	shapesLock sync.Mutex
	// uploaded has the shapes of query whose rows the GPU has taken, and the size of the last input.
	uploaded map[string]int64
}

var _ backend.Policy = (*hardware)(nil)

var unknownMachine = machine{rates: assumedRates}

func (h *hardware) device() *gpu.Device {
	if h.given != nil {
		return h.given
	}
	return &h.own
}

// known returns what is known now.
func (h *hardware) known() *machine {
	m := h.current.Load()
	if m == nil {
		m = &unknownMachine
	}
	if err := h.device().Err(); err != nil {
		return m.without(err.Error())
	}
	return m
}

// knownFor is known, for deciding on some work. The cache on disk is read only once
// some work is so large that the time to read it does not matter.
func (h *hardware) knownFor(w work) *machine {
	const worthReading = 2e-3
	m := h.known()
	if m.measured || m.estimate(onCPU, w) <= worthReading {
		return m
	}
	h.cacheRead.Do(h.readCache)
	return h.known()
}

// lastUpload returns the rows of the last query of a shape that the GPU had a share in, or
// 0. If there was one, the kernels are probably compiled.
func (h *hardware) lastUpload(shape string) int64 {
	h.shapesLock.Lock()
	defer h.shapesLock.Unlock()
	return h.uploaded[shape]
}

// noteUpload is told how many rows a query has had so far, for as long as it uploads.
func (h *hardware) noteUpload(shape string, rows int64) {
	h.shapesLock.Lock()
	defer h.shapesLock.Unlock()
	if _, known := h.uploaded[shape]; h.uploaded == nil || !known && len(h.uploaded) == maxHistories {
		h.uploaded = map[string]int64{}
	}
	h.uploaded[shape] = rows
}

// readCache runs once, and before the device is looked at.
func (h *hardware) readCache() {
	if h.ratesGiven {
		return
	}
	switch r := h.cache.read(h.device()); {
	case r == nil:
	case r.Software: // a real GPU may have been added since, so these decide nothing
		h.softwareRates = r
	default:
		h.current.CompareAndSwap(nil, &machine{rates: *r, measured: true})
	}
}

// tryOpen is open for a query that has the CPU to go on with, and so does not
// wait for another that is opening.
func (h *hardware) tryOpen(ctx context.Context) *machine {
	if !h.opening.TryLock() {
		return h.known().without("the GPU is being opened")
	}
	defer h.opening.Unlock()
	return h.openLocked(ctx, false)
}

// open opens the device and measures the machine, unless that has been done.
// It leaves a software adapter alone unless asked.
func (h *hardware) open(ctx context.Context, evenSoftware bool) *machine {
	h.opening.Lock()
	defer h.opening.Unlock()
	return h.openLocked(ctx, evenSoftware)
}

func (h *hardware) openLocked(ctx context.Context, evenSoftware bool) *machine {
	h.cacheRead.Do(h.readCache)
	m := *h.known()
	wantsSoftware := m.unusable == softwareOnly && evenSoftware
	if m.open || m.unusable != "" && !wantsSoftware {
		return &m
	}
	device := h.device()
	adapter := device.Info()
	if adapter.Kind == gpu.Software {
		m.unusable = softwareOnly
		if !evenSoftware {
			h.current.Store(&m)
			return &m
		}
		if h.softwareRates != nil {
			m.rates = *h.softwareRates
			m.measured = true
		}
	}
	if _, err := internalsOf(device).Open(); err != nil {
		m.unusable = err.Error()
		h.current.Store(&m)
		return &m
	}
	ratesFit := h.ratesGiven || m.measured && m.rates.Adapter == adapter.Name && m.rates.Driver == adapter.Driver
	if !ratesFit {
		rates, err := Measure(ctx, device)
		if err != nil { // not remembered, since the next try may succeed
			return m.without(err.Error())
		}
		m.rates = rates
		m.measured = true
		h.cache.write(device, &rates)
	}
	m.open = true
	h.current.Store(&m)
	return &m
}
