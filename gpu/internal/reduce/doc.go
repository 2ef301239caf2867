// Package reduce runs exact grouped reductions on the device.
//
// It knows columns, keys and measures, and nothing of queries. A [Job] over
// columns that were uploaded a moment ago and one over columns that have been
// resident for hours run the same kernels.
//
// # State
//
// WGSL has 32-bit integer atomics and no trustworthy float algebra, so a
// group's state is a row of u32 words, divided into cells. A cell merges in
// one of three ways, none of which depends on order:
//
//   - Add: a two's complement integer of several words. Counts, integer sums
//     and float sums are all of this kind. A float is its mantissa, shifted by
//     its exponent's distance from the cell's lowest. One cell covers a band of
//     at most 65 exponents, and a column gets a cell for each band in which it
//     has values: one for nearly all real data, 32 for the whole float64 range.
//     Atomic additions stay exact because each thread sees whether its own
//     addition wrapped, and carries that into the next word.
//   - Max: one word of an order-preserving encoding, complemented for a
//     minimum. A wider value takes one phase for each word, from the top: only
//     rows that tie with the words already settled take part.
//   - Or: flags for NaN and the infinities.
//
// Products (products.go) are sums, and picks of a row (picks.go) are wide extremes.
// Ranks, a top k and distinct values have no such state, and are found afterwards (value_sets.go).
//
// All zeros is the empty state. The widths follow from each column's [Stats].
//
// # Passes
//
// A pass reads some columns of a segment of rows and merges each row's term
// into some of the cells. Where the term goes first is its placement:
//
//   - Runs: a thread accumulates in registers until the key changes. This
//     serves jobs without keys, and segments that [Cluster] has ordered by key.
//   - Workgroup: a table in workgroup memory, in up to 32 copies so that
//     neighbouring threads do not collide.
//   - Global: straight into device memory.
//
// Workgroups leave their partial results in one of several replicas of the
// state. A further pass merges the replicas, and a last one packs the groups
// that have rows, which are all that is read back. A [Pruning] spares it those
// that cannot be wanted, and a [Rounding] the exact sums.
//
// # Derived columns
//
// A job may have columns that are not stored: a [Lookup] in a small table, a
// [Choice], or [Arithmetic]. A pass computes those that it reads (derived.go).
//
// # Rows that arrive in chunks
//
// [Run] knows all its rows beforehand. An [Accumulation] takes them a [Chunk] at a
// time, into a state that is laid out for wider bounds than the first chunk's
// (bounds.go). There a hash table is filled by a pass of its own, so a chunk that
// does not fit changes no cell and can be added elsewhere.
//
// # Keys
//
// Keys are integers. Their offsets from each column's minimum are packed into
// 32-bit digits. A single small digit is itself the group's slot; anything else
// goes through a lock-free hash table (rows.wgsl). If no table that can be bound
// holds all the groups, [RunInParts] divides them by their hashes.
package reduce
