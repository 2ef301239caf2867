package gpu_test

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sumac/sumac/agg"
)

// groupsReturned runs a query under EXPLAIN ANALYZE, and returns its aggregate's rows.
func (f *fixture) groupsReturned(text string) int {
	q, err := agg.ParseSQL("EXPLAIN ANALYZE " + text)
	if err != nil {
		f.Fatal(err)
	}
	plan, _, err := spell(f.table.Run(f.Context(), q))
	found := regexp.MustCompile(`Aggregate by .*?rows: (\d+)`).FindStringSubmatch(plan)
	if err != nil || found == nil {
		f.Fatalf("%s: %v\n%s", text, err, plan)
	}
	rows, _ := strconv.Atoi(found[1])
	return rows
}

func TestOnlyWantedGroupsComeBack(t *testing.T) {
	f := newFixture(t)
	const all = 901
	for clauses, most := range map[string]int{
		"ORDER BY s DESC LIMIT 3":                           4,
		"ORDER BY s NULLS FIRST LIMIT 2 OFFSET 3":           10,
		"ORDER BY m LIMIT 5":                                6,
		"ORDER BY least DESC LIMIT 5":                       6,
		"ORDER BY n LIMIT 5":                                5,
		"ORDER BY n, m LIMIT 5":                             60, // with those that tie
		"ORDER BY many DESC NULLS FIRST LIMIT 4 OFFSET 3":   7,
		"HAVING n > 12 LIMIT 4":                             4,
		"HAVING n > 12 AND n <= 14 ORDER BY m DESC LIMIT 4": 5,
		"HAVING m < -6000.5 AND s >= -1e3":                  30,
		"HAVING n < 0":                                      0,
		"HAVING s > 0 ORDER BY s LIMIT 1":                   all / 2 * 11 / 10, // the range is not exact, so it is all that prunes
		"HAVING n % 2 = 0 ORDER BY s LIMIT 1":               all,
		"ORDER BY max(odd) LIMIT 1":                         all, // NaN ranks above all
		"ORDER BY n DESC, s LIMIT 10":                       40,
	} {
		text := "SELECT many, count(x) AS n, sum(x) AS s, avg(price) AS m, min(x) AS least, median(x) FROM t GROUP BY many " + clauses
		f.checkTable(f.table, text, true)
		if got := f.groupsReturned(text); got > most || most == all && got != all {
			t.Errorf("%s: %d groups came back, and should be at most %d", clauses, got, most)
		}
	}
	f.checkTable(f.table, "SELECT sparse, count(*) AS n FROM t GROUP BY sparse ORDER BY n DESC LIMIT 3", true)
}

func TestTiesAreBrokenByAKey(t *testing.T) {
	f := newFixture(t)
	for keys, most := range map[string]int{"ts": 30, "sparse, many": 40, "price, few": 30, "many, flag": 30, "name, many": 7000} {
		first, _, _ := strings.Cut(keys, ",")
		for _, order := range []string{
			"count(*) DESC", "count(*), KEY DESC", "count(*) DESC, KEY NULLS FIRST", "count(x), KEY DESC NULLS FIRST", "KEY", "KEY DESC",
		} {
			text := "SELECT " + keys + " FROM t WHERE " + first + " IS NOT NULL OR x > 2500 GROUP BY " + keys +
				" ORDER BY " + strings.ReplaceAll(order, "KEY", first) + " LIMIT 12"
			f.checkTable(f.table, text, true)
			if got := f.groupsReturned(text); got > most {
				t.Errorf("%s: %d groups came back, and should be at most %d", text, got, most)
			}
		}
	}
	// Counts of 0 and 1 have the same score, but do not tie.
	f.checkTable(f.table, "SELECT ts, count(*) FILTER (WHERE x > 2000) AS n FROM t WHERE ts IS NOT NULL GROUP BY ts ORDER BY n DESC LIMIT 12", true)
}

func TestOverflowInAnUnwantedGroupIsReported(t *testing.T) {
	f := newFixture(t)
	for _, text := range []string{
		"SELECT many, sum(sparse) FROM t GROUP BY many HAVING count(*) < 0",
		"SELECT many, max(many)::TINYINT FROM t GROUP BY many ORDER BY many LIMIT 4",
		"SELECT many, max(many)::TINYINT FROM t GROUP BY many ORDER BY max(many) LIMIT 4",
		"SELECT many FROM t GROUP BY many ORDER BY many, max(many)::TINYINT LIMIT 4",
		"SELECT many FROM t GROUP BY many HAVING max(many)::TINYINT > 0 ORDER BY many LIMIT 4",
	} {
		for _, on := range []agg.Backend{agg.CPU, agg.GPU} {
			if _, _, err := spell(f.table.Run(t.Context(), parse(t, text), agg.OnBackend(on))); !errors.Is(err, agg.ErrOverflow) {
				t.Errorf("%s, on the %s: got %v", text, on, err)
			}
		}
	}
}

// The dimensions lack some of the table's keys, and have others, and nulls.
const dimensions = `WITH
	d(id, region, size) AS (VALUES (-2, 'north', 1.5), (0, 'south', NULL), (1, 'north', 3.5), (7, 'east', 1.0), (NULL, 'west', 2.0)),
	e(label, grade) AS (VALUES ('a', 1), ('b', 2), ('c', 2)),
	twice(id) AS (VALUES (1), (1), (2)) `

func TestLookupsInSmallTables(t *testing.T) {
	f := newFixture(t)
	for _, text := range []string{
		"SELECT region, sum(x), count(*) FROM t JOIN d ON few = id GROUP BY region",
		"SELECT grade * 2, flag, upper(region), median(x) FROM t JOIN d ON few = id JOIN e ON tag = label WHERE size > 1 OR x > 0 GROUP BY ALL",
		"SELECT coalesce(region, '?'), count(*) FILTER (WHERE size IS NULL) FROM t LEFT JOIN d ON few = id GROUP BY ALL",
		"SELECT region, count(*) FROM t JOIN d ON few IS NOT DISTINCT FROM id GROUP BY region",
		"SELECT region, count(*) FROM t JOIN d ON few = id WHERE region = 'nowhere' GROUP BY region",
		"SELECT count(*) FROM t WHERE few IN (SELECT id FROM twice)",
		"SELECT count(*) FROM t JOIN (VALUES (1), (77), (77)) AS unmatched(id) ON few = id",
		"SELECT count(*) FROM t WHERE NOT EXISTS (SELECT 1 FROM d WHERE id = few)",
	} {
		f.checkTable(f.table, dimensions+text, true)
	}
	for text, why := range map[string]string{
		"SELECT count(*) FROM t JOIN twice ON few = id":                                  "repeated values",
		"SELECT sum(x / size) FROM t JOIN d ON few = id":                                 "columns of several tables",
		"SELECT count(*) FROM t JOIN d ON few = id GROUP BY name || region":              "columns of several tables",
		"SELECT first(x) FROM t JOIN d ON few = id":                                      "a join in order",
		"SELECT sum(odd * size) FROM t JOIN d ON few = id":                               "a NaN",
		"SELECT max(sparse * (id * id // 4)) FROM t JOIN d ON few = id WHERE sparse < 9": "might overflow",
	} {
		if route := f.checkTable(f.table, dimensions+text, false); !strings.Contains(route.String(), why) {
			t.Errorf("%s:\n%s", text, route)
		}
	}
}

func TestAggregatesOfSmallTablesColumns(t *testing.T) {
	f := newFixture(t)
	for _, text := range []string{
		"SELECT flag, sum(size), count(size), count(region), min(region), max(upper(region)), any(size > 2) FROM t JOIN d ON few = id GROUP BY flag",
		"SELECT name, median(size), count(DISTINCT region), top_k(region, 2), max(size) FILTER (WHERE x > 0) FROM t LEFT JOIN d ON few = id GROUP BY name",
		"SELECT sparse, sum(x * size), corr(x, size), min(x - size * 0.1) FROM t JOIN d ON few = id GROUP BY sparse",
		"SELECT region, sum(many * grade), sum(price * grade - id), max(price * (1 - grade * 0.05::DECIMAL(3, 2)) + 1) FROM t JOIN d ON few = id JOIN e ON tag = label GROUP BY region",
		"SELECT many + grade AS k, median(x * grade), count(DISTINCT few * grade) FROM t JOIN e ON tag = label WHERE many * grade < 40 GROUP BY k",
		"SELECT count(*), sum(x) FILTER (WHERE price * grade > 1000.125) FROM t JOIN d ON few = id JOIN e ON tag = label WHERE x > size AND grade <> id",
		"SELECT sum(CASE WHEN region = 'north' THEN x * size WHEN x > 0 THEN -1 ELSE 0 END), sum(CASE WHEN flag THEN id ELSE many END) FROM t JOIN d ON few = id",
		"SELECT sum(CASE WHEN flag THEN price * id ELSE price * id * price END), max((many * id)::DECIMAL(9, 3)) FROM t JOIN d ON few = id",
		"SELECT min(region), sum(x * size) FROM t JOIN d ON few = id WHERE region = 'nowhere'",
		"SELECT many, sum(x * size) AS s FROM t JOIN d ON few = id GROUP BY many ORDER BY s DESC LIMIT 3",
	} {
		f.checkTable(f.table, dimensions+text, true)
	}
}

func TestCasesNestedInConditions(t *testing.T) {
	f := newFixture(t)
	for depth, resident := range map[int]bool{3: true, 20: false} {
		nested := strings.Repeat("CASE WHEN ", depth) + "many * id" + strings.Repeat(" > 3 THEN many ELSE id END", depth)
		f.checkTable(f.table, dimensions+"SELECT sum("+nested+") FROM t JOIN d ON few = id", resident)
	}
}

func TestALoadedDimensionMayChangeBetweenRuns(t *testing.T) {
	f := newFixture(t)
	for _, cut := range []int{300, 20} {
		small := f.batches[0].NewSlice(0, int64(cut))
		defer small.Release()
		text := fmt.Sprint("SELECT d.name, sum(t.x * d.x), min(d.tag) FROM t JOIN d ON t.ts = d.ts WHERE d.many > ", cut, " GROUP BY ALL")
		want, _, _ := spell(f.table.Run(t.Context(), parse(t, text+" ORDER BY 1"), agg.NamedRecords("d", small), agg.OnBackend(agg.CPU)))
		got, route, err := spell(f.table.Run(t.Context(), parse(t, text+" ORDER BY 1"), agg.NamedRecords("d", small)))
		if err != nil || got != want || !route.Resident {
			t.Errorf("%v\n%s\n got %s\nwant %s", err, route, got, want)
		}
	}
}
