// Package agg groups and aggregates Apache Arrow data.
//
//	q := agg.GroupBy("carrier").Aggregate(agg.Sum("distance").As("miles"), agg.Mean("arr_delay"))
//	result, err := q.Run(ctx, batch1, batch2)
//
// A [Query] is an immutable value, built in Go or parsed by [ParseSQL].
// [Query.Run] takes records and returns one. An [Engine] adds control over
// threads, memory and the GPU, reads any array.RecordReader, and starts a
// [Stream] for rows that arrive over time.
//
// The same rows give the same bits on every route: any backend, thread count or
// batch size. Floating-point sums are exact, and rounded once.
//
// Inputs are never changed, and the caller releases what is returned.
package agg
