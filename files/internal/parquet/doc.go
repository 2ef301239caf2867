// Package parquet reads Parquet files into Arrow arrays, and writes them.
//
// A row group is a split. Each column that the query needs is streamed a page
// at a time, so memory follows the page size and not the row group's:
//
//	file -> pageReader -> chunkReader -> assemble -> batch of some thousand rows
//	        (header,      (levels and     (nulls, lists,
//	         codec)        dense values)   structs)
//
// Every encoding but the dictionary's is first brought to PLAIN layout, so
// there are two ways into a batch: copy or convert plain values, or look up
// dictionary indices. Top-level strings are not looked up: the indices become
// an Arrow dictionary array, and grouping resolves each entry once.
//
// Nesting is rebuilt from the repetition and definition levels of a field's
// first leaf. The types that Parquet lacks (durations, zones, fixed-size lists,
// tensors and other extensions) come from the ARROW:schema key, as in pyarrow.
//
// parquet-go supplies Thrift, the bit unpacking and the byte stream split. Its
// page reader is not used, because it allocates the sizes that a file declares
// and would cost a copy of every value.
//
// Inside the package a failed check panics, and so does an index that damaged
// data sends out of range. Every exported function turns both into an error.
package parquet

import (
	"encoding/binary"
	"runtime"

	"github.com/sumac/sumac/internal/budget"
	"github.com/sumac/sumac/internal/fault"
)

// Magic starts and ends a Parquet file.
const Magic = "PAR1"

const (
	maxFooterBytes = 256 << 20
	maxDepth       = 100 // of the schema; levels then fit a byte
)

var le = binary.LittleEndian

func damaged(format string, args ...any) {
	panic(fault.Input("damaged Parquet data: "+format, args...))
}

func unsupported(format string, args ...any) {
	panic(fault.Input(format+" is not supported", args...))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// admit fails if one page or batch may not take size bytes.
func admit(size, limit int) {
	if size > limit {
		panic(fault.Memory("a Parquet page or batch needs %s, past the limit of %s for one",
			budget.Format(int64(size)), budget.Format(int64(limit))))
	}
}

func asError(recovered any) error {
	if _, isRuntime := recovered.(runtime.Error); !isRuntime {
		if err, ok := recovered.(error); ok {
			return err
		}
	}
	return fault.Input("damaged Parquet data: %v", recovered)
}

// catch is deferred by exported functions.
func catch(err *error) {
	if r := recover(); r != nil {
		*err = asError(r)
	}
}
