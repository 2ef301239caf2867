package agg_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/agg"
)

// tripsBatch returns the rows that the manual's examples query.
func tripsBatch() arrow.Record {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "carrier", Type: arrow.BinaryTypes.String},
		{Name: "distance", Type: arrow.PrimitiveTypes.Int64},
		{Name: "arr_delay", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"carrier": "UA", "distance": 1400, "arr_delay": 11},
		{"carrier": "AA", "distance": 1089, "arr_delay": 33},
		{"carrier": "UA", "distance": 1416, "arr_delay": 20},
		{"carrier": "B6", "distance": 1576, "arr_delay": null}]`))
	if err != nil {
		log.Panic(err)
	}
	return batch
}

func tripsReader() array.RecordReader {
	batch := tripsBatch()
	defer batch.Release()
	reader, err := array.NewRecordReader(batch.Schema(), []arrow.Record{batch})
	if err != nil {
		log.Panic(err)
	}
	return reader
}

func ExamplePrintRecord() {
	ctx, batch := context.Background(), tripsBatch()
	defer batch.Release()

	q := agg.GroupBy("carrier").Aggregate(agg.Sum("distance").As("miles"), agg.Mean("arr_delay")).Sorted()
	result, err := q.Run(ctx, batch)
	if err != nil {
		log.Panic(err)
	}
	defer result.Release()
	if err := agg.PrintRecord(os.Stdout, result); err != nil {
		log.Panic(err)
	}
	// Output:
	// carrier  miles  mean(arr_delay)
	// -------  -----  ---------------
	// AA        1089             33.0
	// B6        1576             NULL
	// UA        2816             15.5
}

func ExampleEngine_Run() {
	ctx, reader := context.Background(), tripsReader()
	defer reader.Release()

	engine, err := agg.New(agg.WithBackend(agg.CPU), agg.WithThreads(2), agg.WithMemoryLimit(256<<20))
	if err != nil {
		log.Panic(err)
	}
	defer engine.Close()
	result, err := engine.Run(ctx, agg.GroupBy("carrier").Aggregate(agg.CountAll()), reader)
	if err != nil {
		log.Panic(err)
	}
	defer result.Release()
	var groups int64
	for result.Next() {
		groups += result.Record().NumRows()
	}
	fmt.Println(groups, result.Err(), result.Explain().Backend)
	// Output: 3 <nil> cpu
}

func ExampleScanRecord() {
	ctx, batch := context.Background(), tripsBatch()
	defer batch.Release()
	q, err := agg.ParseSQL("SELECT carrier, max(arr_delay), list(distance) AS leg_miles FROM t GROUP BY 1 ORDER BY 1")
	if err != nil {
		log.Panic(err)
	}
	result, err := q.Run(ctx, batch)
	if err != nil {
		log.Panic(err)
	}
	defer result.Release()

	type summary struct {
		Carrier  string
		Worst    sql.Null[float64] `agg:"max(arr_delay)"`
		LegMiles []int
	}
	summaries, err := agg.ScanRecord[summary](result)
	fmt.Println(summaries, err)
	// Output: [{AA {33 true} [1089]} {B6 {0 false} [1576]} {UA {20 true} [1400 1416]}] <nil>
}

func ExampleScan() {
	ctx, reader := context.Background(), tripsReader()
	defer reader.Release()
	engine, err := agg.New()
	if err != nil {
		log.Panic(err)
	}
	defer engine.Close()
	table, err := engine.Load(ctx, reader)
	if err != nil {
		log.Panic(err)
	}
	defer table.Release()
	for _, least := range []int{1000, 1500} {
		result, err := table.Run(ctx, agg.GroupBy("carrier").Where(agg.Col("distance").Gt(least)).Sorted())
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(agg.Scan[string](result))
		result.Release()
	}
	// Output:
	// [AA B6 UA] <nil>
	// [B6] <nil>
}

func ExampleEngine_Start() {
	ctx, batch := context.Background(), tripsBatch()
	defer batch.Release()
	engine, err := agg.New()
	if err != nil {
		log.Panic(err)
	}
	defer engine.Close()

	stream, err := engine.Start(agg.GroupBy().Aggregate(agg.Sum("distance")), batch.Schema())
	if err != nil {
		log.Panic(err)
	}
	defer stream.Close()
	for range 2 {
		if err := stream.Add(ctx, batch); err != nil {
			log.Panic(err)
		}
		soFar, err := stream.Result(ctx)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(agg.Scan[int64](soFar))
		soFar.Release()
	}
	// Output:
	// [5481] <nil>
	// [10962] <nil>
}

func Example_errors() {
	ctx, batch := context.Background(), tripsBatch()
	defer batch.Release()

	_, err := agg.GroupBy("carier").Run(ctx, batch)
	fmt.Println(errors.Is(err, agg.ErrQuery), err)
	// Output: true unknown column "carier"; did you mean "carrier"?
}
