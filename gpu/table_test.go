package gpu_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/sumac/sumac/agg"
	"github.com/sumac/sumac/gpu"
	"github.com/sumac/sumac/internal/base/inject"
)

func TestAppendsReachResidentColumns(t *testing.T) {
	f := newFixture(t)
	for i, rows := range []int{0, 1, 300, 2000} {
		f.batches = append(f.batches, newBatch(t, f.mem, uint64(10+i), rows))
		if err := f.table.Append(t.Context(), f.batches[len(f.batches)-1]); err != nil {
			t.Fatal(err)
		}
		f.checkTable(f.table, "SELECT name, many, count(*) FROM t GROUP BY ALL", true)
		f.checkTable(f.table, "SELECT max(many::TEXT || name), last(x) FROM t", true) // each batch brings new text
	}
	f.table.Release() // before the batches, for the allocator's sake
}

func TestSegmentsStayFewAndAreSeldomRemade(t *testing.T) {
	const most, step, rows = 1 << 20, 100, 3_000_000
	var ends []int64
	var uploaded int64
	for n := int64(step); n <= rows; n += step {
		next, lo := gpu.Extend(ends, n, most), int64(0)
		for _, hi := range next {
			if !slices.Contains(ends, hi) {
				uploaded += hi - lo
			}
			if hi <= lo || hi-lo > most || len(next) > 12 || next[len(next)-1] != n {
				t.Fatalf("%d rows have the segments %v", n, next)
			}
			lo = hi
		}
		ends = next
	}
	if uploaded > 25*rows {
		t.Errorf("each row was uploaded %d times", uploaded/rows)
	}
}

// A column of x takes 57 kB, and so does one that is computed from it.
const twoColumns = 130_000

func TestLeastRecentlyUsedIsEvicted(t *testing.T) {
	f := newFixture(t, agg.WithDeviceMemoryLimit(twoColumns))
	tables := []*agg.Table{f.table, f.load(), f.load()}
	for _, i := range []int{0, 1, 0, 2} {
		f.checkTable(tables[i], "SELECT sum(x) FROM t", true)
	}
	if a, b, c := tables[0].ResidentBytes(), tables[1].ResidentBytes(), tables[2].ResidentBytes(); a != c || b >= c/2 || a+b+c > twoColumns {
		t.Errorf("the tables hold %d, %d and %d bytes", a, b, c)
	}
}

func TestPinnedColumnsStay(t *testing.T) {
	f := newFixture(t, agg.WithDeviceMemoryLimit(twoColumns))
	if err := f.table.Pin(t.Context()); !errors.Is(err, agg.ErrMemory) {
		t.Errorf("pinning every column: got %v", err)
	}
	if err := f.table.Pin(t.Context(), "X"); err != nil {
		t.Fatal(err)
	}
	other := f.load()
	for i := range 3 {
		f.checkTable(other, fmt.Sprintf("SELECT sum(x + %d) FROM t", i), true)
	}
	defer inject.Fail(inject.OutOfMemory, 2, 1)() // spares only the state and the result
	f.checkTable(f.table, "SELECT sum(x) FROM t", true)
}

func TestTableLargerThanTheBudget(t *testing.T) {
	f := newFixture(t, agg.WithDeviceMemoryLimit(40_000))
	if route := f.checkTable(f.table, "SELECT sum(x) FROM t", false); !strings.Contains(route.String(), "budget") {
		t.Errorf("the explanation is:\n%s", route)
	}
	// These columns fit, but not beside ordered copies.
	f.checkTable(f.table, "SELECT many, sum(few) FROM t GROUP BY many", true)
}

func TestCancelling(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.table.Run(ctx, parse(t, "SELECT sum(x) FROM t")); !errors.Is(err, context.Canceled) {
		t.Errorf("Run: got %v", err)
	}
	if err := f.table.Pin(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Pin: got %v", err)
	}
	f.checkTable(f.table, "SELECT sum(x) FROM t", true)
}

// The device rounds sums, and finds only the ranks and counts that are read, unless the
// states themselves are wanted.
func TestPartialStatesOfResidentColumnsAreWhole(t *testing.T) {
	f := newFixture(t)
	q := parse(t, "SELECT many, sum(x), avg(price), top_k(x, 2) FROM t GROUP BY many")
	want, _, _ := spell(f.table.Run(t.Context(), q, agg.OnBackend(agg.CPU)))
	states, err := f.table.Run(t.Context(), q, agg.Partial())
	if err != nil {
		t.Fatal(err)
	}
	defer states.Release()
	got, _, err := spell(f.engine.Merge(t.Context(), q, []array.RecordReader{states}))
	if err != nil || got != want || !states.Explain().Resident {
		t.Errorf("%v\n%s\n got %.900s\nwant %.900s", err, states.Explain(), got, want)
	}
	for _, call := range []string{"median(x)", "count(DISTINCT x)"} {
		_, _, err := spell(f.table.Run(t.Context(), parse(t, "SELECT few, "+call+" FROM t GROUP BY few"), agg.Partial()))
		if !errors.Is(err, agg.ErrDeclined) {
			t.Errorf("%s: got %v", call, err)
		}
	}
}
