package main

import (
	"context"
	"os"
)

func Example() {
	folder, err := os.MkdirTemp("", "rollup")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	// The second run has no flights to read, and needs none.
	for _, flights := range []string{"../../testdata/flights.parquet", "missing.parquet"} {
		if err := run(context.Background(), flights, folder); err != nil {
			panic(err)
		}
	}
	// Output:
	// origin,flights,delay,destinations
	// EWR,1330,13.412528647822766,79
	// JFK,1254,2.539759036144578,59
	// LGA,1030,4.914116485686081,42
	// origin,flights,delay,destinations
	// EWR,1330,13.412528647822766,79
	// JFK,1254,2.539759036144578,59
	// LGA,1030,4.914116485686081,42
}
