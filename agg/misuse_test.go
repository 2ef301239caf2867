package agg_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/agg"
)

// Counting reads no column, so it would take any of these for an empty input.
func TestMissingOrReleasedInputIsAnError(t *testing.T) {
	ctx, engine, count := t.Context(), newTestEngine(t), agg.GroupBy().Aggregate(agg.CountAll())
	released := scriptedRecord(memory.DefaultAllocator, 0, 3)
	released.Release()
	fails := func(name string, err, kind error, words string) {
		t.Helper()
		if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
			t.Errorf("%s gives %v, want %q of kind %q", name, err, words, kind)
		}
	}

	for _, reader := range []array.RecordReader{nil, (*agg.Result)(nil)} {
		_, err := engine.Run(ctx, count, reader)
		fails("Run of a nil reader", err, agg.ErrInput, "reader is nil")
		_, err = engine.Load(ctx, reader)
		fails("Load of a nil reader", err, agg.ErrInput, "no schema")
		_, err = engine.Merge(ctx, count, []array.RecordReader{reader})
		fails("Merge of a nil reader", err, agg.ErrInput, "no schema")
	}
	_, err := agg.GroupBy("k").Run(ctx)
	fails("no records", err, agg.ErrQuery, "no records were given")

	_, err = count.Run(ctx, released)
	fails("Query.Run of a released record", err, agg.ErrInput, "released")
	_, err = engine.Run(ctx, count, readerOfRecords(t, scriptedSchema, []arrow.Record{released}))
	fails("a reader of a released record", err, agg.ErrInput, "released")
	table, err := engine.Load(ctx, readerOfRecords(t, scriptedSchema, nil))
	if err != nil {
		t.Fatal(err)
	}
	defer table.Release()
	fails("Append of a released record", table.Append(ctx, released), agg.ErrInput, "released")

	result, err := engine.Run(ctx, parsedQuery(t, "SELECT * FROM (SELECT 1)"), nil)
	if err != nil {
		t.Fatal(err)
	}
	if result.Release(); result.Err() != nil {
		t.Errorf("releasing a result gives it the error %v", result.Err())
	}
	_, err = engine.Run(ctx, count, result)
	fails("a released result as the reader", err, agg.ErrClosed, "result")
	_, err = result.Collect()
	fails("Collect of a released result", err, agg.ErrClosed, "result")
}
