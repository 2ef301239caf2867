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
