package etl

import (
	"math"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/agg"
)

func TestFlushesAddUpToOneRun(t *testing.T) {
	batches := table(t, 18, 12_000)
	for _, c := range []struct {
		keys  string
		limit int64
	}{{"few", 0}, {"s", 0}, {"skewed", tinyLimit}} {
		q := grouped("row // 5000 AS span, "+c.keys, "count(*), sum(x), list(i), median(x), count(DISTINCT s)").Sorted()
		stream := must(engine(t, agg.WithMemoryLimit(c.limit)).Start(q, schema))
		var flushed []arrow.Record
		rows := int64(0)
		for _, batch := range batches {
			must(0, stream.Add(t.Context(), batch))
			rows += batch.NumRows()
			flushed = append(flushed, read(stream.Flush(t.Context(), agg.Col("span").Lt(rows/5000))).ok(t))
		}
		rest := read(stream.Result(t.Context()))
		rest.equals(t, run(t, q.Where(agg.Col("row").Ge(10_000)), batches...))
		run(t, query("SELECT * FROM t"), append(flushed, rest.ok(t))...).equals(t, run(t, q, batches...))
		must(0, stream.Close())
		read(stream.Flush(t.Context(), agg.Lit(true))).fails(t, agg.ErrClosed)
	}
}

func TestFlushByAnAggregateAndStartAgain(t *testing.T) {
	batches, q := table(t, 19, 2000), grouped("i", "max(row) AS seen, count(*) AS n").Sorted()
	stream, idle := must(engine(t).Start(q, schema)), agg.Col("seen").Lt(1800)
	defer stream.Close()
	must(0, stream.Add(t.Context(), batches...))
	read(stream.Flush(t.Context(), idle)).equals(t, run(t, q.Having(idle), batches...))
	read(stream.Flush(t.Context(), agg.Lit(true))).equals(t, run(t, q.Having(idle.Not()), batches...))
	must(0, stream.Add(t.Context(), batches[0]))
	read(stream.Result(t.Context())).equals(t, run(t, q, batches[0]))
}

func TestFlushOfStates(t *testing.T) {
	batches, q := table(t, 20, 2000), grouped("few", "count(*) AS n, list(s)").Sorted()
	stream := must(engine(t).Start(q, schema, agg.Partial()))
	defer stream.Close()
	var states []arrow.Record
	for _, batch := range batches {
		must(0, stream.Add(t.Context(), batch))
		states = append(states, read(stream.Flush(t.Context(), agg.Col("n").Gt(150))).ok(t))
	}
	merge(t, q, append(states, read(stream.Result(t.Context())).ok(t))).equals(t, run(t, q, batches...))
}

func TestFailedFlushLosesNothing(t *testing.T) {
	batches := table(t, 21, 500)
	q := query("SELECT b, sum(CASE WHEN b THEN %d ELSE 1 END) AS total FROM t GROUP BY b", math.MaxInt64)
	stream := must(engine(t).Start(q, schema))
	defer stream.Close()
	must(0, stream.Add(t.Context(), batches...))
	read(stream.Flush(t.Context(), agg.Lit(true))).fails(t, agg.ErrOverflow)
	read(stream.Flush(t.Context(), agg.Col("x").Gt(0))).fails(t, agg.ErrQuery, `"x"`, "Flush")
	read(stream.Flush(t.Context(), agg.Max("x").Gt(0))).fails(t, agg.ErrQuery, "max(x)", "does not compute")
	read(stream.Flush(t.Context(), agg.Expr{})).fails(t, agg.ErrQuery)
	read(stream.Flush(t.Context(), agg.Col("b").Not())).equals(t, run(t, q.Where(agg.Col("b").Not()), batches...))
}
