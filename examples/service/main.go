// Command service shows sumac inside a Go service: batches of requests arrive
// over time, and a report can be read at any moment without reading them again.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/agg"
)

var requests = arrow.NewSchema([]arrow.Field{
	{Name: "route", Type: arrow.BinaryTypes.String},
	{Name: "status", Type: arrow.PrimitiveTypes.Int32},
	{Name: "millis", Type: arrow.PrimitiveTypes.Float64},
}, nil)

var report = agg.GroupBy("route").Aggregate(
	agg.CountAll().As("requests"),
	agg.CountAll().Filter(agg.Col("status").Ge(500)).As("failures"),
	agg.Median("millis").As("median"),
).OrderBy(agg.Desc("requests"))

// A line is one row of the report.
type line struct {
	Route              string
	Requests, Failures int
	Median             float64
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	engine, err := agg.New(agg.WithMemoryLimit(256 << 20))
	if err != nil {
		return err
	}
	defer engine.Close()
	stream, err := engine.Start(report, requests)
	if err != nil {
		return err
	}
	defer stream.Close()

	for round := range 2 {
		batch := receive(round)
		err := stream.Add(ctx, batch)
		batch.Release() // the stream keeps only its groups
		if err != nil {
			return err
		}
		result, err := stream.Result(ctx)
		if err != nil {
			return err
		}
		lines, err := agg.Scan[line](result)
		result.Release()
		if err != nil {
			return err
		}
		fmt.Printf("%+v\n", lines)
	}
	return nil
}

// receive stands in for wherever a service's batches come from.
func receive(round int) arrow.Record {
	b := array.NewRecordBuilder(memory.DefaultAllocator, requests)
	defer b.Release()
	b.Field(0).(*array.StringBuilder).AppendValues([]string{"/search", "/cart", "/search"}, nil)
	b.Field(1).(*array.Int32Builder).AppendValues([]int32{200, 200 + 300*int32(round), 200}, nil)
	b.Field(2).(*array.Float64Builder).AppendValues([]float64{12, 30, 20 + 10*float64(round)}, nil)
	return b.NewRecord()
}
