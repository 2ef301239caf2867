package reduce

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/gpu/internal/device/devicetest"
	"github.com/sumac/sumac/internal/column/vec"
)

// Groups range from thousands of rows, whose threads contend for the places, to fewer rows
// than places. Many values agree in their high words, or in all.
func TestTopAndBottomK(t *testing.T) {
	dev := devicetest.Open(t)
	const rows = 20_000
	rng := rand.New(rand.NewPCG(6, 7))
	table := newTable(rows)
	const skewedKeys, closeFloats = allNull + 1, allNull + 2
	table = append(table,
		column(rng, int32Type, rows, 0, func(int) int32 { return int32(500 * math.Pow(rng.Float64(), 8)) }),
		column(rng, arrow.PrimitiveTypes.Float64, rows, 0.1, func(int) float64 { return oneOf(rng, -2.0, 1, 3) + rng.Float64()/(1<<25) }))
	job := Job{Segments: load(t, dev, table, 7000, rows), Keys: []int{skewedKeys}, Tuning: DefaultTuning(&dev.Adapter)}
	for _, c := range []int{smallInts, anyInt64, anyUint64, anyInt128, anyFloat32, anyFloat64, closeFloats} {
		job.Measures = append(job.Measures, Measure{Op: Greatest, Column: c, Places: oneOf(rng, 2, MaxPlaces)}, Measure{Op: Least, Column: c, Places: 5})
	}
	checkPlaces(t, dev, table, job)
	job.Segments = cluster(t, dev, job)
	checkPlaces(t, dev, table, job)
}

func checkPlaces(t *testing.T, dev *device.Device, table []*vec.Vector, job Job) {
	s, err := Run(t.Context(), dev, &job)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	keys := vec.NewBuffer(int32Type)
	s.AppendKeys(0, keys)
	for m, measure := range job.Measures {
		values := table[measure.Column]
		groups := map[int32][]*big.Float{}
		for row, key := range vec.Values[int32](table[job.Keys[0]]) {
			if x := number(values, row); x != nil && !values.IsNull(row) {
				groups[key] = append(groups[key], x)
			}
		}
		places := vec.NewBuffer(values.Type)
		for place := range measure.Places {
			s.AppendSelected(m, place, places)
		}
		for g, key := range vec.Values[int32](&keys.Vector) {
			want := slices.SortedFunc(slices.Values(groups[key]), compareWithSignedZeros)
			if measure.Op == Greatest {
				slices.Reverse(want)
			}
			for place, x := range want[:min(len(want), measure.Places)] {
				if got := spellRow(&places.Vector, place*s.Len+g); got != spell(x) {
					t.Fatalf("%+v, group %d, place %d: got %s, want %s", measure, key, place, got, spell(x))
				}
			}
		}
	}
}

func compareWithSignedZeros(a, b *big.Float) int {
	switch {
	case a.Signbit() == b.Signbit():
		return a.Cmp(b)
	case a.Signbit():
		return -1
	}
	return 1
}
