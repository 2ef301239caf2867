package agg_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/agg"
)

// weightedMean keeps two sums for each group.
type weightedMean struct{ totals, weights []float64 }

func (m *weightedMean) Grow(groups int) {
	added := make([]float64, groups-len(m.totals))
	m.totals, m.weights = append(m.totals, added...), append(m.weights, added...)
}

func (m *weightedMean) Update(groups []uint32, args []arrow.Array) error {
	x, w := args[0].(*array.Float64), args[1].(*array.Float64)
	for i, g := range groups {
		if x.IsValid(i) && w.IsValid(i) {
			m.totals[g] += x.Value(i) * w.Value(i)
			m.weights[g] += w.Value(i)
		}
	}
	return nil
}

func (m *weightedMean) State(groups []uint32, out []array.Builder) error {
	for _, g := range groups {
		out[0].(*array.Float64Builder).Append(m.totals[g])
		out[1].(*array.Float64Builder).Append(m.weights[g])
	}
	return nil
}

func (m *weightedMean) Merge(groups []uint32, state []arrow.Array) error {
	totals, weights := state[0].(*array.Float64), state[1].(*array.Float64)
	for i, g := range groups {
		m.totals[g] += totals.Value(i)
		m.weights[g] += weights.Value(i)
	}
	return nil
}

func (m *weightedMean) Result(groups []uint32, out array.Builder) error {
	for _, g := range groups {
		if m.weights[g] == 0 {
			out.AppendNull()
		} else {
			out.(*array.Float64Builder).Append(m.totals[g] / m.weights[g])
		}
	}
	return nil
}

func (m *weightedMean) Bytes() int64 { return 8 * int64(cap(m.totals)+cap(m.weights)) }

var weightedMeanFunc = agg.AggregateFunc{
	Name: "weighted_mean",
	Args: []arrow.DataType{arrow.PrimitiveTypes.Float64, arrow.PrimitiveTypes.Float64},
	State: []arrow.Field{
		{Name: "total", Type: arrow.PrimitiveTypes.Float64},
		{Name: "weight", Type: arrow.PrimitiveTypes.Float64},
	},
	Result: arrow.PrimitiveTypes.Float64,
	New:    func() agg.Accumulator { return new(weightedMean) },
}

func init() {
	if err := agg.RegisterAggregate(weightedMeanFunc); err != nil {
		log.Panic(err)
	}
}

func ExampleRegisterAggregate() {
	trades, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "stock", Type: arrow.BinaryTypes.String},
		{Name: "price", Type: arrow.PrimitiveTypes.Float64},
		{Name: "shares", Type: arrow.PrimitiveTypes.Int32},
	}, nil), strings.NewReader(`[
		{"stock": "A", "price": 10, "shares": 300},
		{"stock": "B", "price": 7, "shares": 50},
		{"stock": "A", "price": 20, "shares": 100}]`))
	if err != nil {
		panic(err)
	}
	defer trades.Release()

	q, err := agg.ParseSQL("SELECT stock, weighted_mean(price, shares) FROM trades GROUP BY stock ORDER BY stock")
	if err != nil {
		panic(err)
	}
	result, err := q.Run(context.Background(), trades)
	if err != nil {
		panic(err)
	}
	defer result.Release()
	fmt.Println(result.Column(0), result.Column(1))
	// Output: ["A" "B"] [12.5 7]
}
