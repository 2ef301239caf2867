package agg_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/agg"
)

// BenchmarkSmallCall is the fixed cost of a query: see bench/small for its yardstick.
func BenchmarkSmallCall(b *testing.B) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "name", Type: arrow.BinaryTypes.String},
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "v", Type: arrow.PrimitiveTypes.Float64},
	}, nil))
	defer builder.Release()
	for i := range 1000 {
		builder.Field(0).(*array.StringBuilder).Append(fmt.Sprint("region-", i%10))
		builder.Field(1).(*array.Int64Builder).Append(int64(i % 10))
		builder.Field(2).(*array.Float64Builder).Append(float64(i) / 7)
	}
	batch := builder.NewRecord()
	defer batch.Release()
	for _, key := range []string{"name", "id"} {
		b.Run(key, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				result, err := agg.GroupBy(key).Aggregate(agg.Sum("v")).Run(context.Background(), batch)
				if err != nil {
					b.Fatal(err)
				}
				result.Release()
			}
		})
	}
}
