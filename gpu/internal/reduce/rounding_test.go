package reduce

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/gpu/internal/device/devicetest"
	"github.com/sumac/sumac/internal/column/vec"
)

// Groups have about three rows, and values few bits, so that many results are ties, lie
// just beside one, or cancel to zero.
func TestRoundingIsToNearestEven(t *testing.T) {
	dev := devicetest.Open(t)
	const rows, groups = 30_000, 10_000
	rng := rand.New(rand.NewPCG(4, 5))
	float64Type := arrow.PrimitiveTypes.Float64
	nearTies := func(scale int) func(int) float64 {
		return func(int) float64 {
			mantissa := oneOf(rng, 1, 1+0x1p-52, 2-0x1p-52, 3, 1+rng.Float64())
			return math.Ldexp(oneOf(rng, 1.0, 1, -1)*mantissa, scale-oneOf(rng, 0, 0, 1, 52, 53, 54, 62))
		}
	}
	keys := column(rng, int32Type, rows, 0, func(int) int32 { return rng.Int32N(groups) })
	for name, c := range map[string]struct {
		values    *vec.Vector
		bits      int
		isRounded bool
	}{
		"five words": {column(rng, float64Type, rows, 0.2, nearTies(0)), 0, true},
		"tiny":       {column(rng, float64Type, rows, 0, nearTies(-830)), 0, true},
		"huge":       {column(rng, float64Type, rows, 0, nearTies(950)), 0, true},
		"float32":    {column(rng, arrow.PrimitiveTypes.Float32, rows, 0, func(int) float32 { return float32(rng.NormFloat64() * 1e-38) }), 0, true},
		"one word":   {column(rng, int32Type, rows, 0.2, func(int) int32 { return rng.Int32N(9) - 4 }), 63, true},
		"two words":  {column(rng, int64Type, rows, 0, func(int) int64 { return rng.Int64N(1<<47) - 1<<46 }), 63, true},
		"four words": {column(rng, int128Type, rows, 0.2, func(int) Int {
			return decimal128.New(oneOf[int64](rng, 0, -1, 3<<40, -1<<42), oneOf[uint64](rng, 0, 1, 1<<53, 1<<63))
		}), 126, true},
		"could be subnormal": {column(rng, float64Type, rows, 0, nearTies(-960)), 0, false},
		"could be infinite":  {column(rng, float64Type, rows, 0, nearTies(1020)), 0, false},
		"could overflow":     {column(rng, int64Type, rows, 0, func(int) int64 { return rng.Int64N(1 << 50) }), 63, false},
		"has a NaN":          {column(rng, float64Type, rows, 0, func(int) float64 { return oneOf(rng, 1, math.NaN()) }), 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := runRounded(t, dev, keys, c.values, c.bits)
			if s.IsRounded(0) != c.isRounded {
				t.Fatalf("IsRounded is %t", s.IsRounded(0))
			}
			if c.isRounded {
				checkRounded(t, s, keys, c.values)
			}
		})
	}
}

// Random values hardly ever give a result that only its last bits keep from being a tie.
func TestRoundingSeesTheLastBits(t *testing.T) {
	dev := devicetest.Open(t)
	rng := rand.New(rand.NewPCG(1, 1))

	// These totals have 130 bits. One is a tie and a unit, and the other's low four words are zero.
	const ones = 1 << 13
	floats := slices.Concat(slices.Repeat([]float64{-1}, ones), slices.Repeat([]float64{1}, ones), []float64{0x1p-40, 0x1p-64 + 0x1p-116, -0x1p-64})
	keys := column(rng, int32Type, len(floats), 0, func(row int) int32 { return int32(min(row/ones, 1)) })
	values := column(rng, arrow.PrimitiveTypes.Float64, len(floats), 0, func(row int) float64 { return floats[row] })
	checkRounded(t, runRounded(t, dev, keys, values, 0), keys, values)

	// Divided by MaxDivisor, this is a tie and a remainder.
	tie := decimal128.FromI64(1<<53 + 1).Mul(decimal128.FromI64(1 << 26))
	keys = column(rng, int32Type, 1, 0, func(int) int32 { return 0 })
	values = column(rng, int128Type, 1, 0, func(int) Int { return tie.Mul(decimal128.FromI64(MaxDivisor)).Add(decimal128.FromI64(1)) })
	checkRounded(t, runRounded(t, dev, keys, values, 126), keys, values)
}

// runRounded asks for the total and the mean by several divisors.
func runRounded(t *testing.T, dev *device.Device, keys, values *vec.Vector, bits int) *State {
	job := Job{Segments: load(t, dev, []*vec.Vector{keys, values}, keys.Len), Keys: []int{0}, Tuning: DefaultTuning(&dev.Adapter)}
	job.Tuning.RoundedSlots = 1
	for _, divisor := range []uint32{1, 100, MaxDivisor} {
		job.Measures = append(job.Measures, Measure{Op: Sum, Column: 1, Rounding: &Rounding{Total: true, Mean: true, Bits: bits, Divisor: divisor}})
	}
	s, err := Run(t.Context(), dev, &job)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func checkRounded(t *testing.T, s *State, keys, values *vec.Vector) {
	totals, counts := map[int32]*big.Rat{}, map[int32]int64{}
	for row, key := range vec.Values[int32](keys) {
		if totals[key] == nil {
			totals[key] = new(big.Rat)
		}
		if !values.IsNull(row) {
			x, _ := number(values, row).Rat(nil)
			totals[key].Add(totals[key], x)
			counts[key]++
		}
	}
	totalType := map[vec.Kind]arrow.DataType{
		vec.Float32: arrow.PrimitiveTypes.Float64, vec.Float64: arrow.PrimitiveTypes.Float64, vec.Int32: int64Type, vec.Int64: int64Type, vec.Int128: int128Type,
	}[values.Kind]
	found := vec.NewBuffer(int32Type)
	s.AppendKeys(0, found)
	for m, measure := range s.job.Measures {
		sums, means := vec.NewBuffer(totalType), vec.NewBuffer(arrow.PrimitiveTypes.Float64)
		s.AppendRounded(Statistic{Measure: m}, sums)
		s.AppendRounded(Statistic{Measure: m, Mean: true}, means)
		for g, key := range vec.Values[int32](&found.Vector) {
			wantSum, wantMean := "null", "null"
			if n := counts[key]; n > 0 {
				wantSum = spell(exactly().SetRat(totals[key]))
				if sums.Kind == vec.Float64 {
					wantSum = spellNearest(totals[key])
				}
				wantMean = spellNearest(new(big.Rat).Quo(totals[key], big.NewRat(n*int64(measure.Rounding.Divisor), 1)))
			}
			if sum, mean := spellRow(&sums.Vector, g), spellRow(&means.Vector, g); sum != wantSum || mean != wantMean {
				t.Fatalf("group %d, divisor %d: got %s and %s, want %s and %s", key, measure.Rounding.Divisor, sum, mean, wantSum, wantMean)
			}
		}
	}
}

func spellNearest(x *big.Rat) string {
	nearest, _ := x.Float64()
	return spell(big.NewFloat(nearest))
}
