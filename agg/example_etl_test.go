package agg_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/agg"
)

var requestSchema = arrow.NewSchema([]arrow.Field{
	{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_s},
	{Name: "tenant", Type: arrow.BinaryTypes.String},
	{Name: "bytes", Type: arrow.PrimitiveTypes.Int64},
}, nil)

func requests(rows string) arrow.Record {
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, requestSchema, strings.NewReader(rows))
	if err != nil {
		log.Panic(err)
	}
	return record
}

func printGroups(title string, result *agg.Result, err error) {
	if err != nil {
		log.Panic(err)
	}
	defer result.Release()
	fmt.Println(title)
	for result.Next() {
		for row := range int(result.Record().NumRows()) {
			var cells []string
			for _, column := range result.Record().Columns() {
				cells = append(cells, column.ValueStr(row))
			}
			fmt.Println(strings.Join(cells, ", "))
		}
	}
	if err := result.Err(); err != nil {
		log.Panic(err)
	}
}

// A service reports each window once it has ended, and holds only the open ones.
func ExampleStream_Flush() {
	ctx := context.Background()
	engine, _ := agg.New()
	defer engine.Close()
	q, _ := agg.ParseSQL(`SELECT time_bucket(INTERVAL '5 minutes', "at") AS start, tenant, sum(bytes) FROM t GROUP BY ALL`)
	stream, err := engine.Start(q.Sorted(), requestSchema)
	if err != nil {
		log.Panic(err)
	}
	defer stream.Close()

	batch := requests(`[
		{"at": "2024-01-31T12:01:00Z", "tenant": "acme", "bytes": 100},
		{"at": "2024-01-31T12:04:00Z", "tenant": "acme", "bytes": 20},
		{"at": "2024-01-31T12:06:00Z", "tenant": "acme", "bytes": 3}]`)
	defer batch.Release()
	if err := stream.Add(ctx, batch); err != nil {
		log.Panic(err)
	}

	now := time.Date(2024, 1, 31, 12, 7, 0, 0, time.UTC)
	ended, err := stream.Flush(ctx, agg.Col("start").Le(now.Add(-5*time.Minute)))
	printGroups("ended:", ended, err)
	open, err := stream.Result(ctx)
	printGroups("open:", open, err)
	// Output:
	// ended:
	// 2024-01-31 12:00:00Z, acme, 120
	// open:
	// 2024-01-31 12:05:00Z, acme, 3
}

// Each day's rows are read once. Their states then give any longer period.
func ExampleEngine_Merge() {
	ctx := context.Background()
	engine, _ := agg.New()
	defer engine.Close()
	q, _ := agg.ParseSQL(`SELECT CAST("at" AS DATE) AS day, tenant, median(bytes) FROM t GROUP BY ALL`)

	var states []array.RecordReader
	for _, day := range []string{
		`[{"at": "2024-01-30", "tenant": "acme", "bytes": 1}, {"at": "2024-01-30", "tenant": "acme", "bytes": 2}]`,
		`[{"at": "2024-01-31", "tenant": "acme", "bytes": 90}]`,
	} {
		rows, _ := array.NewRecordReader(requestSchema, []arrow.Record{requests(day)})
		state, err := engine.Run(ctx, q, rows, agg.Partial()) // files.WriteFile would keep it
		if err != nil {
			log.Panic(err)
		}
		defer state.Release()
		states = append(states, state)
	}

	yearly, err := agg.StateQueryBy(states[0].Schema(), agg.Call("year", agg.Col("day")).As("year"), agg.Col("tenant"))
	if err != nil {
		log.Panic(err)
	}
	result, err := engine.Merge(ctx, yearly, states)
	printGroups("by year:", result, err)
	// Output:
	// by year:
	// 2024, acme, 2
}
