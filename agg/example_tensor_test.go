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

func exampleBatch(rows string, fields ...arrow.Field) arrow.Record {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	if err != nil {
		log.Panic(err)
	}
	return batch
}

func showLastColumn(q agg.Query, batch arrow.Record) {
	result, err := q.Run(context.Background(), batch)
	if err != nil {
		log.Panic(err)
	}
	defer result.Release()
	fmt.Println(result.Column(int(result.NumCols()) - 1))
}

func ExampleMean_centroids() {
	batch := exampleBatch(`[
		{"label": "cat", "embedding": [1, 0]}, {"label": "dog", "embedding": [0, 4]}, {"label": "cat", "embedding": [2, 1]}]`,
		arrow.Field{Name: "label", Type: arrow.BinaryTypes.String},
		arrow.Field{Name: "embedding", Type: arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32)})
	defer batch.Release()

	centroids := agg.GroupBy("label").Aggregate(agg.Mean("embedding").As("centroid"))

	showLastColumn(centroids.Sorted(), batch)
	// Output: [[1.5 0.5] [0 4]]
}

func ExampleReduceMean() {
	field, err := agg.TensorField("image", arrow.PrimitiveTypes.Uint8, 1, 2, 3) // height, width, channel
	if err != nil {
		log.Panic(err)
	}
	channels := agg.ReduceMean("image", agg.Axes(0, 1))

	batch := exampleBatch(`[{"image": [255, 0, 0, 255, 10, 1]}, {"image": [0, 0, 9, 0, 0, 9]}]`, field)
	defer batch.Release()
	showLastColumn(agg.Select(channels), batch)
	// Output: [[255 5 0.5] [0 0 9]]
}

func ExampleReduce() {
	batch := exampleBatch(`[{"m": [1, 2, 3, 4, 5, 6]}]`, arrow.Field{Name: "m", Type: arrow.FixedSizeListOf(6, arrow.PrimitiveTypes.Int32)})
	ctx, matrices := context.Background(), batch.Column(0)

	sums, err := agg.Reduce(ctx, matrices, agg.OpSum, agg.Shape(2, 3), agg.Axes(-1))
	if err != nil {
		log.Panic(err)
	}
	defer sums.Release()

	fmt.Println(sums)
	batch.Release()
	// Output: [[6 15]]
}
