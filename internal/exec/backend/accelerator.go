package backend

import (
	"context"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/internal/base/budget"
	"github.com/sumac/sumac/internal/column/source"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/expr"
	"github.com/sumac/sumac/internal/query/plan"
)

// A Device is what a gpu.Device carries. It is safe for concurrent use.
type Device interface {
	// NewAccelerator returns the device as one engine uses it. The engine's tables
	// may keep limit bytes there, or with 0 the default. It opens nothing.
	NewAccelerator(limit int64) Accelerator
	// NewUnlimited returns an accelerator whose tables count against no limit, and
	// evict no others. It is for measuring the device.
	NewUnlimited() Accelerator
	// Open opens the device, unless it is open already, and returns its name.
	Open() (name string, err error)
	// OpenTime is how long opening took, or 0 if the device has not been opened.
	OpenTime() time.Duration
	// Fingerprint identifies the hardware and its drivers without loading them.
	// A match is only a hint, to be checked against the adapter once that is open.
	Fingerprint() string
	// MayBeHardware is false if it is plain, without loading a driver, that the machine
	// has no real GPU.
	MayBeHardware() bool
}

// An Accelerator is one engine's use of a device. Only Open, and the methods that
// reduce rows, touch the hardware. It is safe for concurrent use.
type Accelerator interface {
	// Open opens the device, unless it is open already, and returns its name.
	Open() (name string, err error)

	// Accepts returns nil if the kernels have every state of an aggregation, over
	// resident columns or else uploaded rows. Otherwise it returns an error of kind
	// fault.ErrDeclined that names the aggregate.
	Accepts(a *plan.Aggregation, resident bool) error
	// UsesTensorKernels reports whether an aggregation has a tensor's cells or a
	// product. Those are worth reducing only on resident columns.
	UsesTensorKernels(a *plan.Aggregation) bool
	// StateWeight is what a state adds to the cost of a row, where a row of a sum by
	// one integer key costs 1. A state that has no kernel weighs as much as a sum.
	StateWeight(spec state.Spec) float64
	// PlaceReduction returns a row reduction that uploads each block and reduces
	// it on the device, or an error of kind fault.ErrDeclined.
	PlaceReduction(c *expr.Call) (expr.Expr, error)

	// NewUploader returns the backend for the rows of one aggregation that are not
	// on the device. If the device fails, fallBack is told why and returns the
	// backend that takes over; with a nil fallBack the query fails.
	NewUploader(fallBack func(error) Backend) Uploader
	// NewResident returns the device's side of a table, which holds nothing yet.
	// snapshot gives the table's rows. A snapshot stays valid until the query that
	// took it has ended. The budget covers what the host keeps for the table.
	NewResident(b *budget.Budget, snapshot func() source.Snapshot) Resident
}

// ElementWeight is what each element of a tensor adds to the cost of a row, in the
// units of Accelerator.StateWeight. It comes from bench/tensors.py.
const ElementWeight = 0.1

// An Uploader is a Backend that uploads chunks of rows and reduces them on a device.
type Uploader interface {
	Backend
	// Rows counts the rows that the device has reduced.
	Rows() int64
	// Backlogged reports whether a job of so many threads brings rows faster than the
	// device takes them, so that one more would only wait.
	Backlogged(threads int) bool
}

// A Resident keeps a table's columns on a device. It is safe for concurrent use.
//
// In its methods, columns maps the Index of each expr.Column that the expressions
// read to a column of the table. Its other entries mean nothing.
type Resident interface {
	// PrepareAggregate lowers an aggregate. An error says why it cannot run on
	// resident columns.
	PrepareAggregate(columns []int, request Request) (ResidentAggregate, error)
	// PrepareReductions lowers those of the row reductions that it has kernels
	// for and that reduce a stored column. It fails if there are none.
	PrepareReductions(columns []int, calls []*expr.Call) (ResidentReductions, error)
	// Pin uploads columns and exempts them from eviction, also as rows are added.
	// If it fails it pins none: with fault.ErrMemory if they do not fit, and with
	// fault.ErrDeclined if there is no adapter or the device is closed or lost.
	Pin(ctx context.Context, threads int, schema *arrow.Schema, columns []int) error
	// Bytes returns the device memory that the table holds.
	Bytes() int64
	// Release frees all that the table holds. No call may be in progress or follow.
	Release()
}

// A Request is an aggregate of a loaded table, with what lies between the two.
type Request struct {
	*plan.Aggregate
	// Joins each have one key, and the table on their probe sides. They are inner joins, whose
	// Conditions are in Where, or outer, semi or anti joins of that side without Conditions.
	Joins []*plan.Join
	// Where is the condition on the joined rows, or nil.
	Where  expr.Expr
	Wanted Wanted
}

// Wanted tells which of an aggregate's groups the operators above it could pass on. A
// device may keep back any of the others.
type Wanted struct {
	// Conditions are all true for those groups. They may read computed columns too.
	Conditions []expr.Expr
	// Sort, if not nil, takes only its Limit of the groups that meet the conditions.
	Sort *plan.Sort
}

// A ResidentQuery is work over resident columns that has not touched the device
// yet. It belongs to one goroutine.
type ResidentQuery interface {
	// Missing tells what a run would first have to do: upload at most so many
	// bytes, and before that work on the host as long as computing so many values takes.
	Missing() (bytes, computed int64)
}

// A ResidentAggregate filters, groups and reduces a table on the device.
type ResidentAggregate interface {
	ResidentQuery
	// Run reduces all the rows that the table has; groups is a guess at their
	// number. After an error other than the context's, another route may well
	// succeed: expressions are computed here even for rows that the filter drops.
	// There is a dimension for each of the request's Joins, which is not used afterwards.
	Run(ctx context.Context, threads, groups int, dimensions []Dimension) (Groups, error)
}

// Groups are what a ResidentAggregate returns. No two have the same keys.
type Groups interface {
	Len() int
	// KeptBack is the number of further groups, which were not Wanted.
	KeptBack() int
	// Rows is the size of the snapshot that was read.
	Rows() int64
	// Warm reports that nothing had to be uploaded, ordered or compiled.
	Warm() bool
	// Fill is a store.Filler, for as many workers as Run had threads.
	Fill(worker, lo, hi int, set *state.Set) ([]*vec.Vector, error)
	Close()
}

// ResidentReductions reduce the tensors within each row of a table on the device.
type ResidentReductions interface {
	ResidentQuery
	// Calls returns the reductions that Run computes.
	Calls() []*expr.Call
	// Run computes them for every row. After an error other than the context's,
	// another route may well succeed: a filter may drop the row that overflowed.
	Run(ctx context.Context, mem memory.Allocator, threads int) (Reduced, error)
}

// Reduced is what ResidentReductions return.
type Reduced interface {
	// Arrays has the rows of each of the Calls, all cut into the same parts.
	Arrays() [][]arrow.Array
	// Join returns the table's columns followed by one for each of the Calls. It
	// is called at most once, and the snapshot is valid until Close.
	Join() source.Snapshot
	// Warm reports that nothing had to be uploaded or compiled.
	Warm() bool
	Close()
}
