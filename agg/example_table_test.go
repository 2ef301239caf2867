package agg_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sumac/sumac/agg"
)

func ExampleEngine_Load() {
	ctx, reader := context.Background(), tripsReader()
	defer reader.Release()
	eng, err := agg.New()
	if err != nil {
		log.Panic(err)
	}
	q := agg.GroupBy("carrier").Aggregate(agg.Sum("distance"))

	tab, err := eng.Load(ctx, reader)
	if err != nil {
		log.Panic(err)
	}
	defer tab.Release()
	res, err := tab.Run(ctx, q) // any number of times, from any goroutine
	if err != nil {
		log.Panic(err)
	}
	defer res.Release()
	fmt.Println(tab.NumRows(), "rows, on the", res.Explain().Backend)

	// Output: 4 rows, on the cpu
}
