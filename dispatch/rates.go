package dispatch

import (
	"fmt"
	"math"

	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/query/expr"
	"github.com/sumac/sumac/internal/query/plan"
)

// A route is a way to aggregate rows.
type route uint8

const (
	onCPU route = iota
	streamed
	resident
	routes
)

// groupClasses are the numbers of groups at which rates are measured.
var groupClasses = [...]int64{1, 100, 10_000, 1_000_000}

// A Curve is the time that one route takes to sum a float64 column by an integer
// key, in seconds.
type Curve struct {
	// Fixed is the time of a query over next to no rows.
	Fixed float64
	// PerGroup is what each group adds, on one core.
	PerGroup float64
	// PerRow is what each row adds, with 1, 100, 10,000 and 1,000,000 groups. It is
	// the time on one core, except for resident columns, which need no cores.
	PerRow [4]float64
}

// Rates describe the speed of one machine. Times are in seconds, and each must lie
// above 0 and below 1,000. Rates can be stored with encoding/json.
type Rates struct {
	// Adapter and Driver name the GPU that was measured, and Software says that it
	// only imitates one. Rates that are given to New need none of them.
	Adapter, Driver string
	Software        bool

	// Open is the time to load the driver and open the device.
	Open float64
	// Compile is the time to compile the kernels of one query.
	Compile float64
	// Upload is the time to copy one byte to the device.
	Upload float64

	// CPU is the route on the processor, Streamed that on the GPU over rows that are
	// uploaded as they are read, and Resident that over columns already on the GPU.
	CPU, Streamed, Resident Curve
}

func (r *Rates) curve(on route) *Curve {
	return [routes]*Curve{onCPU: &r.CPU, streamed: &r.Streamed, resident: &r.Resident}[on]
}

// assumedRates stand in until the machine has been measured. They are those of
// a fast GPU, since all that they decide is whether one is worth looking for.
var assumedRates = Rates{
	Open: 0.2, Compile: 0.1, Upload: 1 / 15e9,
	CPU:      Curve{Fixed: 10e-6, PerGroup: 150e-9, PerRow: [...]float64{1.2e-9, 4e-9, 5e-9, 15e-9}},
	Streamed: Curve{Fixed: 500e-6, PerGroup: 150e-9, PerRow: [...]float64{2.5e-9, 3.5e-9, 3.5e-9, 4e-9}},
	Resident: Curve{Fixed: 200e-6, PerGroup: 120e-9, PerRow: [...]float64{5e-12, 7e-12, 8e-12, 12e-12}},
}

const (
	// measuringTime is about how long measuring the rates takes.
	measuringTime = 1.0
	// computeTime is the core-seconds to compute one value on the host.
	computeTime = 10e-9
	// rowBytes is about what each unit of a row's weight takes on the bus, once narrowed.
	rowBytes = 6
	// rowsPerThread and groupsPerThread are the least that keep a core busy.
	rowsPerThread   = 1 << 15
	groupsPerThread = 1 << 12
	// groupsPerPart is half of the measured query's groups that a binding of 1 GiB holds,
	// since the number of parts is rounded up to a power of two.
	groupsPerPart = 12e6
)

// check names the first time that is out of range.
func (r *Rates) check() error {
	type namedTime struct {
		name    string
		seconds float64
	}
	times := []namedTime{{"Open", r.Open}, {"Compile", r.Compile}, {"Upload", r.Upload}}
	for on, name := range [routes]string{onCPU: "CPU", streamed: "Streamed", resident: "Resident"} {
		c := r.curve(route(on))
		times = append(times, namedTime{name + ".Fixed", c.Fixed}, namedTime{name + ".PerGroup", c.PerGroup})
		for class, seconds := range c.PerRow {
			times = append(times, namedTime{fmt.Sprintf("%s.PerRow[%d]", name, class), seconds})
		}
	}
	for _, t := range times {
		if !(t.seconds > 0 && t.seconds < 1e3) {
			return fmt.Errorf("the rate %s is %g seconds, and must lie above 0 and below 1,000", t.name, t.seconds)
		}
	}
	return nil
}

// work is the size of an aggregation.
type work struct {
	rows, groups int64
	// weight is the cost of a row, against that of the measured query.
	weight  float64
	threads int
}

// cores is the number of threads that some items keep busy, if one needs each.
func (w work) cores(items, each int64) float64 {
	return min(float64(w.threads), 1+float64(items)/float64(each))
}

// class places the work's groups among groupClasses, on a logarithmic scale.
func (w work) class() float64 {
	return min(math.Log10(float64(max(w.groups, 1)))/2, float64(len(groupClasses)-1))
}

// parts is about how many times a device reads resident columns: once for each part of the
// groups that fits a binding. The weight stands in for the size of a group's state.
func (w work) parts() float64 { return max(w.weight*float64(w.groups)/groupsPerPart, 1) }

// time is what the rates say that work takes on a route, once all is set up.
func (r *Rates) time(on route, w work) float64 {
	c := r.curve(on)
	lower, share := math.Modf(w.class())
	perRow := c.PerRow[int(lower)]
	if share > 0 {
		perRow *= math.Pow(c.PerRow[int(lower)+1]/perRow, share)
	}
	if on != resident {
		perRow /= w.cores(w.rows, rowsPerThread)
	} else {
		perRow *= w.parts()
	}
	return c.Fixed + w.weight*float64(w.rows)*perRow + c.groupTime(w)
}

// groupTime is the part of work's time that its groups take, however many the rows.
func (c *Curve) groupTime(w work) float64 {
	return w.weight * float64(w.groups) * c.PerGroup / w.cores(w.groups, groupsPerThread)
}

// uploading is the time that the bus takes to carry all the rows of some work.
func (r *Rates) uploading(w work) float64 { return float64(w.rows) * w.weight * rowBytes * r.Upload }

// uploaded is the time of work whose rows all go to the GPU. The cores fill chunks while
// the bus carries others, so the slower of the two sets the pace.
func (r *Rates) uploaded(w work) float64 {
	return max(r.time(streamed, w), r.Streamed.Fixed+r.uploading(w))
}

// together is the time of work if the cores upload as many rows as the bus will carry,
// and aggregate the others themselves. Alone they would take the time cpu.
func (r *Rates) together(w work, cpu float64) float64 {
	filling, bus := r.time(streamed, w), r.uploaded(w)
	if filling >= cpu {
		return bus
	}
	// With a share s uploaded, both end together when s*bus = s*filling + (1-s)*cpu.
	return bus * cpu / (bus - filling + cpu)
}

// weightOf is the cost of a row that is filtered by where, which may be nil, and then
// aggregated. A row of the measured query, with one key and one sum, costs 1.
func (d *dispatcher) weightOf(where expr.Expr, a *plan.Aggregation) float64 {
	weight := 0.25 * float64(expr.Operations(where))
	for _, key := range a.Keys {
		weight += 0.5
		if vec.KindOf(key.Type()) == vec.Bytes {
			weight += 0.5
		}
	}
	for _, spec := range a.States {
		weight += d.accelerator.StateWeight(spec)
	}
	if len(a.Keys) == 0 {
		weight *= 2 // the first class is measured without a key
	}
	return max(weight, 0.1)
}
