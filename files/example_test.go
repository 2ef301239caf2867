package files_test

import (
	"context"
	"log"
	"os"

	"github.com/sumac/sumac/agg"
	"github.com/sumac/sumac/files"
)

func Example() {
	ctx := context.Background()
	data, err := files.Open([]string{"../testdata/flights.parquet"})
	if err != nil {
		log.Panic(err)
	}
	defer data.Release()

	engine, err := agg.New()
	if err != nil {
		log.Panic(err)
	}
	defer engine.Close()

	result, err := engine.Run(ctx, agg.GroupBy("origin").Aggregate(agg.CountAll().As("flights")).Sorted(), data)
	if err != nil {
		log.Panic(err)
	}
	defer result.Release()

	if err := files.Write(ctx, os.Stdout, result); err != nil {
		log.Panic(err)
	}
	// Output:
	// origin,flights
	// EWR,15826
	// JFK,14658
	// LGA,13630
}
