package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/exec/backend"
	"github.com/sumac/sumac/internal/query/plan"
)

const (
	noRows       = "no rows were aggregated"
	noHardware   = "the machine has no GPU"
	littleMemory = "uploading takes more memory than suits the limit"
	// leastLimit is the memory limit from which rows are uploaded unasked. The driver and
	// the transfer buffers lie outside the limit, and should be small beside it.
	leastLimit = 1 << 30
)

var errOnlyResident = errors.New("uploading tensors or a product's factors takes longer than reducing them")

// A router chooses the backend for each chunk of one aggregate's input, and keeps
// the decision to report. It implements backend.Router. One that serves row
// reductions has no chunks, and only keeps their decision.
type router struct {
	*placement
	node        plan.Node         // as it stands in the placed plan
	aggregation *plan.Aggregation // nil for row reductions
	weight      float64
	own         backend.Aggregate // what node points to, for a plain aggregate
	failed      atomic.Bool
	asked       sync.Once // whether the GPU can take chunks
	refusal     error
	uploading   atomic.Bool // a chunk has been routed to the GPU
	recalled    sync.Once   // shape and lastRows
	shape       string
	lastRows    int64

	mu       sync.Mutex
	uploader backend.Uploader // nil until a chunk goes to the GPU
	decision decision         // the one to report
	settled  bool             // a table has made it
	work     work             // as far as it has been seen
	routed   [routes]int64    // the rows of the input that took each route
	notes    []string
}

func (pl *placement) newRouter() *router {
	r := &router{placement: pl, decision: decision{reason: asked}}
	switch pl.mode {
	case backend.Auto:
		r.decision.reason = noRows
	case backend.ForceGPU:
		r.decision.route = streamed
	case backend.ForceCPU:
	}
	pl.routers = append(pl.routers, r)
	return r
}

func (pl *placement) routerOf(a *plan.Aggregate) *router {
	r := pl.newRouter()
	r.aggregation = &a.Aggregation
	r.weight = pl.weightOf(conditionOf(a.Input()), &a.Aggregation)
	return r
}

// declined returns why the GPU cannot take chunks, or nil. A small query never needs to know.
func (r *router) declined() error {
	r.asked.Do(func() {
		if r.aggregation == nil {
			return
		}
		r.refusal = r.accelerator.Accepts(r.aggregation, false)
		if r.refusal == nil && r.mode == backend.Auto && r.accelerator.UsesTensorKernels(r.aggregation) {
			r.refusal = errOnlyResident
		}
	})
	return r.refusal
}

// explained returns a decision that choose has made, as it is reported: that the GPU has
// declined says more than any estimate.
func (r *router) explained(d decision) decision {
	if r.mode == backend.Auto && r.declined() != nil {
		return decision{reason: r.refusal.Error()}
	}
	return d
}

// Route implements backend.Router.
//
// Once the GPU is chosen it gets every chunk that it has time for. While it is behind,
// the workers aggregate their chunks themselves, so each side goes at its own pace.
func (r *router) Route(job *backend.Job, p backend.Progress) (backend.Backend, error) {
	whole := work{rows: max(job.Rows, p.Seen), weight: r.weight, threads: job.Threads}
	whole.groups = min(int64(p.Groups), whole.rows)
	d := r.choose(whole, p.Seen, job.Store.Budget.Limit())

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.mode == backend.ForceGPU && r.declined() != nil { // it needed resident columns, and the notes say what became of those
		return nil, fault.Declined("%s", strings.Join(append([]string{r.refusal.Error()}, r.notes...), "; "))
	}
	r.note(whole, d)
	if d.route == streamed && r.uploader == nil {
		r.startUploading()
	}
	if r.uploader != nil && r.mode == backend.Auto {
		r.hardware.noteUpload(r.shape, r.work.rows+int64(p.Next))
	}
	if d.route == onCPU || r.mode == backend.Auto && r.uploader.Backlogged(job.Threads) {
		r.routed[onCPU] += int64(p.Next)
		return processor, nil
	}
	r.routed[streamed] += int64(p.Next)
	return r.uploader, nil
}

// startUploading makes the backend for chunks that go to the GPU. The caller holds the mutex.
func (r *router) startUploading() {
	if r.mode != backend.Auto {
		r.uploader = r.accelerator.NewUploader(nil)
		return
	}
	r.uploader = r.accelerator.NewUploader(r.fallBack)
	r.lastUpload() // which this query is about to replace
	r.uploading.Store(true)
}

// uploaded returns the number of rows that the GPU has reduced from chunks.
func (r *router) uploaded() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.uploadedLocked()
}

func (r *router) uploadedLocked() int64 {
	if r.uploader == nil {
		return 0
	}
	return r.uploader.Rows()
}

// choose decides for the next chunk of some work, of which so many rows have been seen.
func (r *router) choose(whole work, seen, memoryLimit int64) decision {
	switch {
	case r.mode == backend.ForceGPU:
		return decision{route: streamed, reason: asked}
	case r.mode == backend.ForceCPU:
		return decision{reason: asked}
	case r.failed.Load():
		return decision{reason: "the GPU failed"}
	}
	m := r.hardware.knownFor(whole)
	state, lastRows := r.uploadState(m)
	w := whole
	if whole.rows == seen { // the input's size is not known
		w.rows = expectedRows(seen, lastRows)
	}
	if state == started { // it goes on while that would be right from the start
		seen = 0
	}
	// The GPU's groups must be paid for by the rows that are left when it starts.
	w.rows -= seen
	d := decideChunk(m, w, seen, state)
	switch {
	case d.route == onCPU:
		return d
	case r.declined() != nil:
		return r.explained(d)
	case memoryLimit > 0 && memoryLimit < leastLimit:
		return decision{cpu: d.cpu, reason: littleMemory}
	case m.open:
		return d
	case !m.measured && !internalsOf(r.hardware.device()).MayBeHardware():
		return decision{cpu: d.cpu, reason: noHardware}
	}
	return decideChunk(r.hardware.tryOpen(context.Background()), w, seen, state)
}

// expectedRows guesses the size of an input from the rows seen, and from the size of the last
// input that a query of the same shape uploaded. A job that is repeated can so start uploading
// early, and a far smaller input is still over before that.
func expectedRows(seen, last int64) int64 {
	const mostGrowth = 32
	return max(2*seen, min(last, mostGrowth*seen))
}

// uploadState also returns the rows of the last earlier query of the same shape that uploaded.
// Every chunk asks, so it takes no lock.
func (r *router) uploadState(m *machine) (_ uploadState, lastRows int64) {
	if m.open {
		lastRows = r.lastUpload()
	}
	switch {
	case r.uploading.Load():
		return started, lastRows
	case lastRows > 0:
		return compiled, lastRows
	}
	return uncompiled, 0
}

// lastUpload returns what the hardware knew of this aggregation when it was first asked.
func (r *router) lastUpload() int64 {
	r.recalled.Do(func() {
		r.shape = shapeOf(nil, r.aggregation)
		r.lastRows = r.hardware.lastUpload(r.shape)
	})
	return r.lastRows
}

// note keeps the decision that best explains the aggregate: the first for the GPU,
// or else that for the most rows. The caller holds the mutex.
func (r *router) note(whole work, d decision) {
	if whole.rows >= r.work.rows {
		r.work = whole
	}
	if r.decision.route == onCPU && (d.route == streamed || !r.settled && d.cpu >= r.decision.cpu) {
		r.decision = d
	}
}

// groups is about how many groups the workers have seen.
func (r *router) groups() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.work.groups
}

// fallBack hands a worker's rows to the CPU, and all that follow.
func (r *router) fallBack(err error) backend.Backend {
	if !r.failed.Swap(true) {
		r.addNote("the GPU failed, and the CPU finished the query: %v", err)
	}
	return processor
}

func (r *router) addNote(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// settle makes a table's decision the one to report.
func (r *router) settle(d decision) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.decision, r.settled = d, true
}

// forecast is the report for EXPLAIN. If no chunk has been routed, and no table has
// decided, it tells how the first chunk would be.
func (r *router) forecast() backend.Report {
	report, rank := r.report()
	a, ok := r.node.(*backend.Aggregate)
	if !ok || rank != unused {
		return report
	}
	w := work{weight: r.weight, threads: r.threads}
	if scan := scanBelow(a.Aggregate); scan != nil {
		w.rows = max(scan.Source.Rows(), 0)
	}
	d := r.explained(r.choose(w, 0, 0))
	report.Reason = d.reason
	if w.rows > 0 {
		report.CPU, report.GPU, report.Setup = duration(d.cpu), duration(d.gpu), duration(d.setup)
	} else if d.reason == cpuFaster || d.reason == notRepaid {
		report.Reason = "the input's size is not known, so it starts there and is decided again for each chunk"
	}
	if d.route == streamed {
		report.Device = r.hardware.device().Info().Name
	}
	return report
}

// The ranks of reports: the highest says most about a query.
const (
	unused = iota
	routedToCPU
	settledOnCPU
	usedUploads
	usedResident
)

// report tells what has happened so far.
func (r *router) report() (_ backend.Report, rank int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.decision
	if !r.settled && r.work.threads > 0 {
		d = r.explained(d)
	}
	if r.mode == backend.ForceGPU && d.cpu == 0 && r.work.threads > 0 {
		m := r.hardware.known()
		d.cpu, d.gpu = m.estimate(onCPU, r.work), m.rates.uploaded(r.work)
	}
	report := backend.Report{
		Resident: d.route == resident, Reason: d.reason, Notes: slices.Clone(r.notes),
		CPU: duration(d.cpu), GPU: duration(d.gpu), Setup: duration(d.setup),
		Measured: r.hardware.known().measured,
	}
	if d.route != onCPU && (d.route == resident || r.uploadedLocked() > 0 || r.mode == backend.ForceGPU) {
		report.Device = r.hardware.device().Info().Name
	} else if r.failed.Load() {
		report.Reason = "the GPU failed"
	}
	if rows := r.uploadedLocked(); rows > 0 && r.routed[onCPU] > 0 {
		share := 100 * float64(r.routed[streamed]) / float64(r.routed[streamed]+r.routed[onCPU])
		report.Notes = append(report.Notes, fmt.Sprintf("the GPU aggregated %d rows, and the CPU the others: %.0f%% and %.0f%% of the input", rows, share, 100-share))
	}
	switch {
	case report.Resident:
		rank = usedResident
	case report.Device != "":
		rank = usedUploads
	case r.settled:
		rank = settledOnCPU
	case r.work.threads > 0:
		rank = routedToCPU
	}
	return report, rank
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
