package gpu_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/agg"
	"github.com/sumac/sumac/gpu"
	"github.com/sumac/sumac/internal/base/tuning"
	"github.com/sumac/sumac/internal/testkit/gputest"
)

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "few", Type: arrow.PrimitiveTypes.Int8},
	{Name: "many", Type: arrow.PrimitiveTypes.Int32},
	{Name: "sparse", Type: arrow.PrimitiveTypes.Uint64},
	{Name: "name", Type: arrow.BinaryTypes.String},
	{Name: "tag", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: arrow.BinaryTypes.String}},
	{Name: "ts", Type: &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"}},
	{Name: "flag", Type: arrow.FixedWidthTypes.Boolean},
	{Name: "price", Type: &arrow.Decimal128Type{Precision: 15, Scale: 2}},
	{Name: "x", Type: arrow.PrimitiveTypes.Float64},
	{Name: "odd", Type: arrow.PrimitiveTypes.Float32},
	{Name: "nothing", Type: arrow.Null},
}, nil)

// newBatch makes a sliced batch with nulls everywhere, and its own dictionary.
func newBatch(t testing.TB, mem memory.Allocator, seed uint64, rows int) arrow.Record {
	rng, b := rand.New(rand.NewPCG(seed, 1)), array.NewRecordBuilder(mem, schema)
	defer b.Release()
	odd := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), 1.5, -2.25, 1e-40, 3e38}
	for range rows + 3 {
		for _, column := range b.Fields() {
			if rng.IntN(20) == 0 {
				column.AppendNull()
				continue
			}
			switch column := column.(type) {
			case *array.Int8Builder:
				column.Append(int8(rng.IntN(5) - 2))
			case *array.Int32Builder:
				column.Append(rng.Int32N(900))
			case *array.Uint64Builder:
				column.Append(rng.Uint64N(700) * 0x9e3779b97f4a7c15)
			case *array.StringBuilder:
				column.Append(fmt.Sprint("n", rng.IntN(40)))
			case *array.BinaryDictionaryBuilder:
				_ = column.AppendString([]string{"a", "b", "", "a much longer tag than the others"}[rng.IntN(4)])
			case *array.TimestampBuilder:
				column.Append(arrow.Timestamp(1.7e18 + rng.Int64N(3e12)))
			case *array.BooleanBuilder:
				column.Append(rng.IntN(30) > 0)
			case *array.Decimal128Builder:
				column.Append(decimal128.FromI64(rng.Int64N(2e6) - 1e6))
			case *array.Float64Builder:
				column.Append(rng.NormFloat64() * 1e3)
			case *array.Float32Builder:
				column.Append(float32(odd[rng.IntN(len(odd))]))
			default:
				column.AppendNull()
			}
		}
	}
	whole := b.NewRecord()
	defer whole.Release()
	batch := whole.NewSlice(3, int64(rows)+3)
	t.Cleanup(batch.Release)
	return batch
}

// A fixture is an engine with a table, which must free all their memory.
type fixture struct {
	*testing.T
	mem     memory.Allocator
	engine  *agg.Engine
	batches []arrow.Record
	table   *agg.Table
}

func newFixture(t *testing.T, options ...agg.Option) *fixture {
	gputest.Require(t)
	t.Cleanup(tuning.Shrink(13)) // so that the rows span several chunks and segments
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	engine, err := agg.New(append(options, agg.WithBackend(agg.GPU), agg.WithAllocator(mem), agg.WithThreads(3))...)
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{T: t, mem: mem, engine: engine}
	for i, rows := range []int{2500, 1, 0, 4499} {
		f.batches = append(f.batches, newBatch(t, mem, uint64(i), rows))
	}
	f.table = f.load()
	return f
}

func (f *fixture) reader() array.RecordReader {
	reader, err := array.NewRecordReader(schema, f.batches)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(reader.Release)
	return reader
}

func (f *fixture) load() *agg.Table {
	table, err := f.engine.Load(f.Context(), f.reader())
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(table.Release)
	return table
}

func parse(t testing.TB, text string) agg.Query {
	q, err := agg.ParseSQL(text)
	if err != nil {
		t.Fatal(err)
	}
	return q.Sorted()
}

// spell prints a result, in a way that tells any two floats apart.
func spell(result *agg.Result, err error) (string, agg.Explanation, error) {
	if err != nil {
		return "", agg.Explanation{}, err
	}
	defer result.Release()
	record, err := result.Collect()
	if err != nil {
		return "", agg.Explanation{}, err
	}
	defer record.Release()
	return fmt.Sprint(record), result.Explain(), nil
}

// check holds a result from the GPU to the CPU's over the fixture's batches.
func (f *fixture) check(text string, run func(agg.Query) (*agg.Result, error)) agg.Explanation {
	f.Helper()
	q := parse(f, text)
	want, _, err := spell(f.engine.Run(f.Context(), q, f.reader(), agg.OnBackend(agg.CPU)))
	if err != nil {
		f.Fatalf("%s: %v", text, err)
	}
	got, route, err := spell(run(q))
	if err != nil || got != want || route.Backend != agg.GPU {
		f.Fatalf("%s: %v\n%s\n got %.900s\nwant %.900s", text, err, route, got, want)
	}
	return route
}

func (f *fixture) checkTable(table *agg.Table, text string, resident bool) agg.Explanation {
	f.Helper()
	route := f.check(text, func(q agg.Query) (*agg.Result, error) { return table.Run(f.Context(), q) })
	if route.Resident != resident {
		f.Errorf("%s:\n%s", text, route)
	}
	return route
}

var reductions = []string{
	"SELECT count(*), count(name), sum(x), min(ts), max(price), sum(nothing), min(nothing) FROM t",
	"SELECT few, avg(x), stddev(x), sum(price), any(flag), all(flag) FROM t GROUP BY few",
	"SELECT many, sum(odd), max(odd), var(odd), var(many) FROM t GROUP BY many",
	"SELECT sparse, sum(x) FROM t GROUP BY sparse",
	"SELECT name, tag, flag, nothing, count(x) FROM t GROUP BY ALL",
	"SELECT DISTINCT odd FROM t",
	"SELECT price, count(*) FROM t GROUP BY price HAVING count(*) > 1",
	"SELECT tag, time_bucket(INTERVAL '5 minutes', ts) AS bucket, sum(price * (1 - few)) FROM t GROUP BY ALL",
	"SELECT few, count(*) FILTER (WHERE x > 0), sum(many) FILTER (WHERE tag = 'a') FROM t GROUP BY few",
	"SELECT count(*), sum(x) FROM t WHERE many < 0",
	"SELECT max(n) FROM (SELECT name, count(*) AS n FROM t GROUP BY name)",
	"SELECT few, flag, count(*) FROM t GROUP BY ROLLUP (few, flag) ORDER BY 1, 2, 3",
	"SELECT sum(coalesce(x, 0) * 1e-320) FROM t", // subnormals only
	"SELECT few, corr(x, many), covar(price, odd) FILTER (WHERE flag) FROM t GROUP BY few",
	"SELECT many, first(x), last(price) FILTER (WHERE flag), min_by(ts, odd), arg_max(CASE WHEN flag THEN x END, few) FROM t GROUP BY many",
}

// onlyResident are the reductions that need a loaded table.
var onlyResident = []string{
	"SELECT median(x), count(DISTINCT x), count(DISTINCT sparse), count(DISTINCT odd), top_k(price, 5) FROM t",
	"SELECT few, median(odd), quantile_disc(odd, 0.9), median(ts), quantile(many, 0.25) FILTER (WHERE flag) FROM t WHERE name <> 'n1' GROUP BY few",
	"SELECT sparse, top_k(odd, 2), min(x, 2), count(DISTINCT name), median(nothing) FROM t GROUP BY sparse",
	"SELECT many, min(name), max(tag), first(name), arg_max(tag, name), quantile_disc(name, 0.5) FROM t GROUP BY many",
	"SELECT few, flag, top_k(x, 2), last(tag) FROM t GROUP BY ROLLUP (few, flag) ORDER BY 1, 2, 4",
}

func TestStreamedAgreesWithCPU(t *testing.T) {
	f := newFixture(t)
	for _, text := range reductions {
		f.check(text, func(q agg.Query) (*agg.Result, error) { return f.engine.Run(t.Context(), q, f.reader()) })
	}
}

func TestResidentAgreesWithCPU(t *testing.T) {
	f := newFixture(t)
	for _, text := range slices.Concat(reductions, onlyResident) {
		f.checkTable(f.table, text, true)
	}
}

func TestResidentFilters(t *testing.T) {
	f := newFixture(t)
	var conditions, long []string
	for i := range 100 {
		long = append(long, fmt.Sprint(3*i))
	}
	for _, op := range []string{"=", "<>", "<", "<=", ">", ">="} {
		conditions = append(conditions, "few "+op+" 1", "odd "+op+" 0", "few "+op+" many")
	}
	conditions = append(conditions,
		"flag", "flag = false", "x BETWEEN -5.5 AND 1e3", "odd = 'NaN'::FLOAT", "odd > 1e300", "odd < x", "price > 12.345",
		"sparse >= 9223372036854775808", "ts < TIMESTAMP '2023-11-14 22:30:00'", "few IN (1, -2, 7)", "few IN (1, NULL)",
		"many IN ("+strings.Join(long, ", ")+")", "name IS NULL", "x + many IS NULL", "many + few > 100", "NULL::BOOLEAN",
		"name = 'n3'", "name <> 'absent'", "tag = 'absent'", "tag <> ''", "NOT tag = ''", "NOT name <> 'n3'",
		"name >= 'n3'", "tag IN ('a', '')", "name LIKE '%1_'", "coalesce(tag, 'b') = 'b'",
		"(few > 0 OR x > 0) AND NOT (flag AND name = 'n1')")
	// One query takes many conditions, since each query is slow to compile.
	var counts []string
	for i, condition := range conditions {
		counts = append(counts, fmt.Sprintf("count(*) FILTER (WHERE %s) AS yes%d, count(*) FILTER (WHERE NOT (%[1]s)) AS no%[2]d", condition, i))
	}
	f.checkTable(f.table, "SELECT "+strings.Join(counts, ", ")+" FROM t WHERE many <> 7", true)
}

func TestChangingLiteralsKeepsAndCompilesNothing(t *testing.T) {
	dev := gputest.Open(t, gpu.Options{})
	f := newFixture(t, agg.WithDevice(dev))
	query := func(i int) string {
		return fmt.Sprintf("SELECT few, count(*) FILTER (WHERE x < %d) FROM t WHERE many > %[1]d AND name <> 'n%[1]d' GROUP BY few", i)
	}
	f.checkTable(f.table, query(0), true)
	bytes, compilations := f.table.ResidentBytes(), gpu.Compilations(dev)
	for i := 1; i < 5; i++ {
		f.checkTable(f.table, query(i), true)
	}
	if f.table.ResidentBytes() != bytes || gpu.Compilations(dev) != compilations {
		t.Errorf("resident bytes went from %d to %d, and compilations from %d to %d", bytes, f.table.ResidentBytes(), compilations, gpu.Compilations(dev))
	}
	f.table.Release()
}

func TestWhatCannotBeResidentIsStreamed(t *testing.T) {
	f := newFixture(t)
	for text, why := range map[string]string{
		"SELECT sum(x) FROM (SELECT x FROM t LIMIT 9)":                "ORDER BY or a LIMIT",
		"SELECT first(x) FROM (SELECT x FROM t ORDER BY ts, x)":       "ORDER BY or a LIMIT",
		"SELECT sum(x * two) FROM (SELECT 2 AS two, x FROM t)":        "a subquery must compute",
		"SELECT count(*) FROM t WHERE name < tag":                     "cannot test",
		"SELECT sum(many::TINYINT) FROM t WHERE many < 100":           "failed on resident columns",
		"SELECT count(*) FROM t WHERE (many > 5) = (few > 0)":         "cannot test",
		"SELECT count(*) FROM t WHERE tag = '' AND tag || 'x' = name": "cannot test",
	} {
		if route := f.checkTable(f.table, text, false); !strings.Contains(route.String(), why) {
			t.Errorf("%s:\n%s", text, route)
		}
	}
}

func TestOtherAggregatesAreDeclinedByName(t *testing.T) {
	f := newFixture(t)
	for _, call := range []string{"mode(name)", "top_k(x, 100)", "sum(DISTINCT many)"} {
		q := parse(t, "SELECT sum(x), "+call+" FROM t")
		if _, err := f.table.Run(t.Context(), q); !errors.Is(err, agg.ErrDeclined) || !strings.Contains(err.Error(), call) {
			t.Errorf("%s: got %v", call, err)
		}
	}
}

func TestSomeAggregatesNeedResidentColumns(t *testing.T) {
	f := newFixture(t)
	_, onReader := f.engine.Run(t.Context(), parse(t, "SELECT median(x) FROM t"), f.reader())
	_, untestable := f.table.Run(t.Context(), parse(t, "SELECT median(x) FROM t WHERE name < tag"))
	_, rolledUp := f.table.Run(t.Context(), parse(t, "SELECT median(x) FROM t GROUP BY ROLLUP (few)"))
	_, limited := f.table.Run(t.Context(), parse(t, "SELECT median(x) FROM (SELECT x FROM t LIMIT 9)"))
	for why, err := range map[string]error{"loaded table": onReader, "cannot test": untestable, "grouping sets": rolledUp, "a LIMIT": limited} {
		if !errors.Is(err, agg.ErrDeclined) || !strings.Contains(err.Error(), "median(x)") || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want it declined with %q", err, why)
		}
	}
}

func TestOverflowIsReported(t *testing.T) {
	f := newFixture(t)
	if _, err := f.table.Run(t.Context(), parse(t, "SELECT sum(sparse) FROM t")); !errors.Is(err, agg.ErrOverflow) {
		t.Errorf("got %v", err)
	}
}
