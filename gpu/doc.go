// Package gpu aggregates rows on a GPU, with the same bits as the CPU.
//
// Engines use the best adapter by themselves when that pays, so most programs need
// not import this package. Use it to list the [Adapters], or to [Open] one as a
// [Device] of your own: on the adapter that you choose, with its own memory limit,
// and freed when you close it. Give the device to agg.WithDevice.
//
// The GPU is reached through WebGPU, over Vulkan or Metal. A program that is built
// without cgo, or with the tag nogpu, finds no adapter.
//
// # How it works
//
// Rows reach the kernels in one of two ways.
//
//   - An uploader (uploader.go) takes blocks after the host has filtered them and
//     evaluated their expressions. Each worker narrows them into a chunk and sends it.
//     The groups of all workers stay on the device (uploaded_job.go) and come back
//     once, into the query's store.
//   - A resident table (table.go) keeps columns on the device, in a cache that
//     evicts the least recently used. A query on it filters, groups and reduces
//     there, and the host touches only the groups that come back. It also joins small
//     tables (resident_dimensions.go), computes with their columns (resident_derived.go),
//     and keeps unwanted groups back (resident_pruning.go).
//
// The kernels group by integers. Uploaded text and floats are packed into those
// (key_columns.go). For a table the host numbers them (shared_codebook.go), and
// computes expressions, once.
// A table keeps only such columns and reordered copies of them: never a sum, a result
// or a filter's outcome.
//
// # Adding an aggregate
//
// Aggregates are lowered to a few kinds of state, and the table in kernels.go has a
// row for each kind that the device can fill. An aggregate whose states are all there
// runs on the GPU with no change here. For a new kind of state:
//
//  1. Add its row in kernels.go: its weight in dispatch's cost model, the op that
//     reduces it, the routes on which it runs, and its deposit function.
//  2. Write that function in deposit.go. It adds the op's results to the accumulator
//     that the CPU would have filled, so merging and finishing stay shared. A state
//     that keeps every value is the exception, as is a rounded sum: see answers.go.
//
// If no op computes what the state needs, add one to internal/reduce first: its cells
// in layout.go, and a row's term in terms.wgsl. For tensors it is internal/cellwise
// and monoid.wgsl. Then add a query to the list of reductions in gpu_test.go, which
// compares both routes with the CPU.
package gpu
