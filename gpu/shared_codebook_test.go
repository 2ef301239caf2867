package gpu

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/base/budget"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/query/expr"
)

func TestTextIsNumberedOnceBySeveralGoroutines(t *testing.T) {
	const rows, distinct = 100_000, 150_000
	book := newSharedCodebook(expr.NewColumn(0, "text", arrow.BinaryTypes.String), budget.Account{})
	columns, codes := make([]*vec.Buffer, 4), make([][]int32, 4)
	var encoders sync.WaitGroup
	for i := range columns {
		rng := rand.New(rand.NewPCG(8, uint64(i)))
		columns[i] = vec.NewBuffer(book.typ)
		for range rows {
			n := rng.IntN(distinct)
			columns[i].AppendBytes(fmt.Appendf(nil, "%0*d", n%(10+10*i), n))
		}
		columns[i].AppendNulls(1)
		columns[i].AppendBytes(nil)
		encoders.Go(func() { codes[i] = book.encode(&columns[i].Vector) })
	}
	encoders.Wait()

	values, texts := book.values(), map[string]bool{}
	for i, column := range columns {
		for row, code := range codes[i] {
			if values.IsNull(int(code)) != column.IsNull(row) || !bytes.Equal(values.Bytes(int(code)), column.Bytes(row)) {
				t.Fatalf("%q has the code of %q", column.Bytes(row), values.Bytes(int(code)))
			}
			texts[string(column.Bytes(row))] = true
		}
		column.AppendBytes([]byte("absent"))
		if found, err := book.find(t.Context(), 3, &column.Vector); err != nil || !slices.Equal(found, append(codes[i], noCode)) {
			t.Errorf("find gives other codes than encode: %v", err)
		}
	}
	if want := len(texts) + 1; values.Len != want { // and null
		t.Errorf("there are %d codes, want %d", values.Len, want)
	}
}
