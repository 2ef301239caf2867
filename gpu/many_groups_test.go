package gpu_test

import (
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/agg"
	"github.com/sumac/sumac/gpu"
	"github.com/sumac/sumac/internal/base/inject"
	"github.com/sumac/sumac/internal/base/tuning"
	"github.com/sumac/sumac/internal/testkit/gputest"
)

// Within WebGPU's default limits, a hash table of this query's states has 2^19 slots.
func TestMoreGroupsThanOneBindingHolds(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs over half a million groups")
	}
	restore := inject.Fail(inject.DefaultLimits, 0, 1)
	dev := gputest.Open(t, gpu.Options{})
	restore()
	f := newFixture(t, agg.WithDevice(dev))
	t.Cleanup(tuning.Shrink(0))
	f.batches = []arrow.Record{newBatch(t, f.mem, 1, 600_000)}
	table := f.load()
	const groups = `SELECT ts, few, var(x) AS v, var(odd) AS s, var(price) AS c, max(sparse) AS most,
		median(many) AS m, top_k(price, 2) AS best, count(DISTINCT name) AS n FROM t GROUP BY ts, few`
	for _, text := range []string{
		groups + " ORDER BY max(many) DESC LIMIT 5",
		"SELECT count(*), sum(best[1] * few) FROM (SELECT few, top_k(x, 32) AS best FROM t GROUP BY ts, few)", // whose places alone are too many
		"SELECT count(*), sum(v), count(s), count(c), sum(most % 100 * few), sum(m * few), sum(best[1] * few), sum(n * few) FROM (" + groups + ")",
	} {
		want, _, _ := spell(table.Run(t.Context(), parse(t, text), agg.OnBackend(agg.CPU)))
		got, route, err := spell(table.Run(t.Context(), parse(t, text)))
		if err != nil || got != want || !route.Resident {
			t.Errorf("%s: %v\n%s\n got %.900s\nwant %.900s", text, err, route, got, want)
		}
	}
}
