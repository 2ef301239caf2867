package dispatch_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/agg"
	"github.com/sumac/sumac/dispatch"
	"github.com/sumac/sumac/gpu"
	"github.com/sumac/sumac/internal/base/inject"
	"github.com/sumac/sumac/internal/base/tuning"
	"github.com/sumac/sumac/internal/exec/backend"
	"github.com/sumac/sumac/internal/testkit/gputest"
)

const (
	batches, batchRows = 8, 5000
	// The keys are sparse integers and text, so the device hashes, and packs.
	// The rescue must bring back both, the positions, and the nulls of counted text.
	query = "SELECT k, s, count(s), sum(v), max(v), last(v) FROM t GROUP BY k, s ORDER BY k, s"
)

type fixture struct {
	*testing.T
	policy  *dispatch.Policy
	engine  *agg.Engine
	batches []arrow.Record
	query   agg.Query
	want    string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newFixture makes an engine whose policy has a device of its own, and no cache.
func newFixture(t *testing.T) *fixture { return newFixtureWith(t, dispatch.Options{NoCache: true}) }

func newFixtureWith(t *testing.T, options dispatch.Options) *fixture {
	f := &fixture{T: t, policy: must(dispatch.New(options)), query: must(agg.ParseSQL(query))}
	t.Cleanup(func() { _ = f.policy.Close() })
	f.engine = must(agg.New(agg.WithPolicy(f.policy), agg.WithThreads(1)))
	b := array.NewRecordBuilder(memory.NewGoAllocator(), arrow.NewSchema([]arrow.Field{
		{Name: "k", Type: arrow.PrimitiveTypes.Int64}, {Name: "s", Type: arrow.BinaryTypes.String}, {Name: "v", Type: arrow.PrimitiveTypes.Float64},
	}, nil))
	rng := rand.New(rand.NewPCG(1, 2))
	for range batches {
		for i := range batchRows {
			b.Field(0).(*array.Int64Builder).Append(rng.Int64N(9) << 40)
			b.Field(1).(*array.StringBuilder).AppendValues([]string{fmt.Sprint(rng.IntN(3))}, []bool{i%7 > 0})
			b.Field(2).(*array.Float64Builder).AppendValues([]float64{math.Ldexp(rng.Float64()+1, rng.IntN(20))}, []bool{i%11 > 0})
		}
		f.batches = append(f.batches, b.NewRecord())
	}
	result := must(f.engine.Run(t.Context(), f.query, f.reader(), agg.OnBackend(agg.CPU)))
	defer result.Release()
	f.want = fmt.Sprint(must(result.Collect()))
	return f
}

func (f *fixture) reader() array.RecordReader {
	return must(array.NewRecordReader(f.batches[0].Schema(), f.batches))
}

func (f *fixture) load() *agg.Table {
	table := must(f.engine.Load(f.Context(), f.reader()))
	f.Cleanup(table.Release)
	return table
}

// check holds a result to the CPU's bits, and returns its explanation.
func (f *fixture) check(result *agg.Result, err error) agg.Explanation {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
	defer result.Release()
	if got := fmt.Sprint(must(result.Collect())); got != f.want {
		f.Fatalf("%s\n got %s\nwant %s", result.Explain(), got, f.want)
	}
	return result.Explain()
}

func (f *fixture) expect(x agg.Explanation, lines ...string) {
	f.Helper()
	for _, line := range lines {
		if !strings.Contains(x.String(), line) {
			f.Errorf("the explanation lacks %q:\n%s", line, x)
		}
	}
}

func (f *fixture) oneShot(options ...agg.RunOption) agg.Explanation {
	f.Helper()
	return f.check(f.engine.Run(f.Context(), f.query, f.reader(), options...))
}

func TestAutoFollowsTheRates(t *testing.T) {
	gputest.Require(t)
	f := newFixture(t)
	dispatch.Pretend(f.policy, 1e-5, 1e-9)
	f.expect(f.oneShot(), "backend: cpu (the CPU is estimated to be faster)", "estimate: cpu ", ", gpu ", "time: ")
	dispatch.Pretend(f.policy, 1e-9, 1e-9)
	f.expect(f.oneShot(), "backend: gpu (the GPU is estimated to be faster)", "on uploaded chunks")
}

// The size of a reader is not known, so the GPU's setup seems worth it only
// once enough rows have been seen.
func TestAutoSwitchesInMidStream(t *testing.T) {
	gputest.Require(t)
	f := newFixture(t)
	dispatch.Pretend(f.policy, 1e-9, 0.04)
	if rows := f.uploadedRows(f.oneShot()); rows < batchRows || rows > (batches-2)*batchRows {
		t.Errorf("the GPU took %d rows", rows)
	}
}

// uploadedRows returns the GPU's share of a query in which both sides had one.
func (f *fixture) uploadedRows(x agg.Explanation) (rows int) {
	f.Helper()
	if _, err := fmt.Sscanf(strings.Join(x.Notes, ""), "the GPU aggregated %d rows", &rows); err != nil {
		f.Fatalf("the explanation is:\n%s", x)
	}
	return rows
}

func TestARepeatedQueryStartsUploadingSooner(t *testing.T) {
	gputest.Require(t)
	f := newFixture(t)
	dispatch.Pretend(f.policy, 1e-9, 1e-9)
	dispatch.PretendUploadsTake(f.policy, 0.005)
	if first, second := f.uploadedRows(f.oneShot()), f.uploadedRows(f.oneShot()); first > (batches-2)*batchRows || second != (batches-1)*batchRows {
		t.Errorf("the GPU took %d rows, and then %d", first, second)
	}
}

func TestCPUTakesTheChunksThatTheGPUHasNoTimeFor(t *testing.T) {
	gputest.Require(t)
	f := newFixture(t)
	dispatch.Pretend(f.policy, 1e-12, 1e-9)
	defer inject.Fail(inject.Backlog, 2, 3)() // the first batch is read before any is uploaded
	f.expect(f.oneShot(), "backend: gpu", "the GPU aggregated 20000 rows, and the CPU the others: 50% and 50% of the input")
}

func TestASmallMemoryLimitKeepsRowsOnTheCPU(t *testing.T) {
	f := newFixture(t)
	dispatch.Pretend(f.policy, 1e-12, 1e-9)
	f.engine = must(agg.New(agg.WithPolicy(f.policy), agg.WithMemoryLimit(64<<20)))
	f.expect(f.oneShot(), "backend: cpu (uploading takes more memory than suits the limit)")
}

func TestTableUploadsOnceThatIsRepaid(t *testing.T) {
	gputest.Require(t)
	f := newFixture(t)
	table := f.load()
	dispatch.Pretend(f.policy, 1e-4, 0.15) // slower than the CPU
	for range 4 {
		f.expect(f.check(table.Run(t.Context(), f.query)), "backend: cpu (the CPU is estimated to be faster)")
	}
	table = f.load()
	dispatch.Pretend(f.policy, 1e-12, 0.15) // the first run would save 0.1 s, and the others their real time
	f.expect(f.check(table.Run(t.Context(), f.query)), "not yet repaid", "after a setup of")
	for runs := 0; table.ResidentBytes() == 0; runs++ {
		if x := f.check(table.Run(t.Context(), f.query)); x.Resident != (table.ResidentBytes() > 0) || runs > 5000 {
			t.Fatalf("after %d runs:\n%s", runs, x)
		}
	}
}

var faults = map[string]inject.Fault{
	"out of device memory": inject.OutOfMemory, "shader failed": inject.ShaderFailure, "hash table is full": inject.FullHashTable,
}

func TestFaultsEndOnTheCPU(t *testing.T) {
	gputest.Require(t)
	defer tuning.Shrink(13)() // so that some chunks succeed first
	f := newFixture(t)
	for message, fault := range faults {
		for _, spared := range []int{0, 1, 7} {
			dispatch.Pretend(f.policy, 1e-12, 1e-9)
			restore := inject.Fail(fault, spared, math.MaxInt)
			f.expect(f.oneShot(), message, "the CPU finished the query")
			restore()
		}
		dispatch.Pretend(f.policy, 1e-12, 1e-9)
		table, restore := f.load(), inject.Fail(fault, 0, math.MaxInt)
		f.expect(f.check(table.Run(t.Context(), f.query)), "backend: cpu", "failed on resident columns", message)
		if _, err := table.Run(t.Context(), f.query, agg.OnBackend(agg.GPU)); !errors.Is(err, agg.ErrDeclined) || !strings.Contains(err.Error(), message) {
			t.Errorf("forced, %s: got %v", message, err)
		}
		restore()
		for runs := 0; !f.check(table.Run(t.Context(), f.query)).Resident; runs++ {
			if runs > 8 {
				t.Fatalf("%s: the table never tries the GPU again", message)
			}
		}
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	gputest.Require(t)
	f := newFixture(t)
	for _, fault := range []inject.Fault{inject.OutOfMemory, inject.FullHashTable} {
		restore := inject.Fail(fault, 0, 1)
		if x := f.oneShot(agg.OnBackend(agg.GPU)); x.Backend != agg.GPU || fault.Occurs() {
			t.Errorf("fault %d:\n%s", fault, x)
		}
		restore()
	}
}

func TestAutoNeverChoosesSoftware(t *testing.T) {
	if gputest.Require(t).Kind != gpu.Software {
		t.Skip("the adapter is a real GPU")
	}
	f := newFixture(t)
	table := f.load()
	for _, run := range []func() agg.Explanation{
		func() agg.Explanation { return f.oneShot() },
		func() agg.Explanation { return f.check(table.Run(t.Context(), f.query)) },
	} {
		dispatch.AssumeSlowCPU(f.policy)
		x := run()
		if x.Backend != agg.CPU || x.Reason != "the only adapter is a software one" && x.Reason != "the machine has no GPU" {
			t.Errorf("the explanation is:\n%s", x)
		}
	}
	if err := table.Pin(t.Context()); err != nil || table.ResidentBytes() != 0 {
		t.Errorf("Pin gave %v, and %d resident bytes", err, table.ResidentBytes())
	}
}

func TestSmallCallsLeaveTheDeviceAlone(t *testing.T) {
	f := newFixture(t)
	table := f.load()
	for range 5 {
		for _, x := range []agg.Explanation{f.oneShot(), f.check(table.Run(t.Context(), f.query))} {
			// These reasons would come from having looked for adapters.
			if dispatch.Opened(f.policy) || strings.Contains(x.Reason, "adapter") {
				t.Fatal(x)
			}
		}
	}
}

func TestRatesAreMeasuredOnceAndCached(t *testing.T) {
	device, dir := gputest.Open(t, gpu.Options{}), t.TempDir()
	// list is agg.Devices, as a new process would run it.
	list := func() []backend.DeviceInfo {
		return backend.Unwrap[backend.Policy](must(dispatch.New(dispatch.Options{Device: device, CacheDir: dir}))).Devices()
	}
	devices := list()
	if len(devices) < 2 || devices[0].GPU || devices[1].Name != device.Info().Name || len(devices[0].Rates) == 0 {
		t.Fatalf("the devices are %v", devices)
	}
	for _, rate := range devices[1].Rates {
		if !(rate.Value > 0) || math.IsInf(rate.Value, 0) {
			t.Errorf("%+v", rate)
		}
	}
	if again := list(); !reflect.DeepEqual(again, devices) {
		t.Errorf("the cache gave %v, after %v", again, devices)
	}
	if testing.Short() {
		return
	}
	path := must(filepath.Glob(filepath.Join(dir, "*.json")))[0]
	foreign := strings.Replace(string(must(os.ReadFile(path))), `"Driver": "`, `"Driver": "another`, 1)
	if err := os.WriteFile(path, []byte(foreign), 0o600); err != nil {
		t.Fatal(err)
	}
	if again := list(); reflect.DeepEqual(again, devices) {
		t.Error("another driver's rates were believed")
	}
}
