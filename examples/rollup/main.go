// Command rollup shows a nightly job. It keeps one partial state for each day of
// flights, makes only those that are missing, and merges them into totals by
// airport, with the bits of one run over all the rows.
//
//	go run ./examples/rollup testdata/flights.parquet /tmp/states
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/sumac/sumac/agg"
	"github.com/sumac/sumac/files"
)

var daily = agg.GroupBy("origin", "carrier").Aggregate(
	agg.CountAll().As("flights"), agg.Mean("arr_delay").As("delay"), agg.CountDistinct("dest").As("destinations"))

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: rollup FLIGHTS FOLDER")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, flights, folder string) error {
	engine, err := agg.New()
	if err != nil {
		return err
	}
	defer engine.Close()
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}

	var states []array.RecordReader
	for day := 1; day <= 4; day++ {
		path := filepath.Join(folder, fmt.Sprintf("2013-01-%02d.arrow", day))
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			if err := saveDay(ctx, engine, flights, day, path); err != nil {
				return err
			}
		}
		state, err := files.Open([]string{path})
		if err != nil {
			return err
		}
		defer state.Release()
		states = append(states, state)
	}

	byAirport, err := agg.StateQueryBy(states[0].Schema(), agg.Col("origin"))
	if err != nil {
		return err
	}
	totals, err := engine.Merge(ctx, byAirport.Sorted(), states)
	if err != nil {
		return err
	}
	defer totals.Release()
	return files.Write(ctx, os.Stdout, totals, files.WithFormat(files.CSV))
}

// saveDay writes the state of one day in January, whole or not at all.
func saveDay(ctx context.Context, engine *agg.Engine, flights string, day int, path string) error {
	input, err := files.Open([]string{flights})
	if err != nil {
		return err
	}
	defer input.Release()
	state, err := engine.Run(ctx, daily.Where(agg.Col("month").Eq(1).And(agg.Col("day").Eq(day))), input, agg.Partial())
	if err != nil {
		return err
	}
	defer state.Release()
	return files.WriteFile(ctx, path, state)
}
