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

// showOrders runs a query over a few orders, and prints each column of the result.
func showOrders(q agg.Query) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "shop", Type: arrow.BinaryTypes.String},
		{Name: "status", Type: arrow.BinaryTypes.String},
		{Name: "qty", Type: arrow.PrimitiveTypes.Int32},
		{Name: "price", Type: arrow.PrimitiveTypes.Float64},
		{Name: "placed", Type: &arrow.TimestampType{Unit: arrow.Second}},
	}, nil)
	orders, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"shop": "Leeds", "status": "paid", "qty": 2, "price": 10.5, "placed": "2024-05-01 09:01:00"},
		{"shop": "O'Hare", "status": "paid", "qty": 1, "price": 80, "placed": "2024-05-01 09:04:00"},
		{"shop": "Leeds", "status": "open", "qty": 12, "price": 3, "placed": "2024-05-01 09:06:00"},
		{"shop": "Leeds", "status": "paid", "qty": 4, "price": 2.25, "placed": "2024-05-01 09:08:00"}]`))
	if err != nil {
		log.Panic(err)
	}
	defer orders.Release()
	result, err := q.Run(context.Background(), orders)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer result.Release()
	for i, column := range result.Columns() {
		fmt.Println(result.ColumnName(i), column)
	}
}

func ExampleQuery_Where() {
	revenue := agg.Sum(agg.Col("price").Mul(agg.Col("qty")))
	q := agg.GroupBy("shop").
		Aggregate(revenue.As("revenue"), agg.CountAll()).
		Where(agg.Col("status").Eq("paid")).
		Having(revenue.Gt(25)).
		OrderBy(agg.Desc("revenue")).
		Limit(10)
	showOrders(q)
	// Output:
	// shop ["O'Hare" "Leeds"]
	// revenue [80 30]
	// count(*) [1 2]
}

func ExampleGroupByExpr() {
	window := agg.Col("placed").TimeBucket(5 * time.Minute).Strftime("%H:%M")
	showOrders(agg.GroupByExpr(window.As("from")).Aggregate(
		agg.Sum("qty").As("items"),
		agg.Sum("qty").Filter(agg.Col("status").Eq("paid")).As("paid"),
	).Sorted())
	// Output:
	// from ["09:00" "09:05"]
	// items [3 16]
	// paid [3 4]
}

func ExampleWhen() {
	qty := agg.Col("qty")
	showOrders(agg.Select(qty, agg.When(qty.Ge(10), "bulk").When(qty.Gt(1), "several").Else("one").As("size")))
	// Output:
	// qty [2 1 12 4]
	// size ["several" "one" "bulk" "several"]
}

func ExampleQuery_Rollup() {
	showOrders(agg.GroupBy("shop").Rollup().Aggregate(agg.Sum("qty"), agg.Grouping("shop").As("is_total")).Sorted())
	// Output:
	// shop ["Leeds" "O'Hare" (null)]
	// sum(qty) [18 1 19]
	// is_total [0 0 1]
}

func ExampleQuery_Then() {
	q := agg.GroupBy("shop").Aggregate(agg.CountAll().As("orders")).Then(agg.GroupBy().Aggregate(agg.Mean("orders")))
	fmt.Println(q)
	showOrders(q)
	// Output:
	// SELECT mean(orders) FROM (SELECT shop, count(*) AS orders FROM t GROUP BY shop)
	// mean(orders) [2]
}

func ExampleQuery_Bind() {
	prepared, err := agg.ParseSQL("SELECT sum(qty) AS items FROM orders WHERE shop = ? AND placed >= ?")
	if err != nil {
		log.Panic(err)
	}
	q, err := prepared.Bind("O'Hare", agg.Date(2024, time.May, 1))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(q)
	showOrders(q)
	// Output:
	// SELECT sum(qty) AS items FROM orders WHERE shop = 'O''Hare' AND placed >= DATE '2024-05-01'
	// items [1]
}

func ExampleParseSQL() {
	parsed, err := agg.ParseSQL("select shop, sum(qty) as items from t group by shop")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(parsed.Equal(agg.GroupBy("shop").Aggregate(agg.Sum("qty").As("items"))))

	_, err = agg.ParseSQL("SELECT shop, sum(qty FROM t")
	fmt.Println(err)
	// Output:
	// true
	// syntax error at line 1, column 22: expected ")", found "FROM"
	//   SELECT shop, sum(qty FROM t
	//                        ^
}
