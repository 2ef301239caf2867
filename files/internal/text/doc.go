// Package text reads CSV and JSON Lines.
//
// Opening a file reads a sample from its start. The sample gives the encoding,
// the dialect and the header, and for each column the readings that all its
// values allow: "1,234" may be an integer or a fraction, "01/02/2024" either of
// two days. Settle takes the one reading that is left. Where several are, other
// columns and other files decide, and failing that a query on the column is
// refused with the flag that would. A later value that does not fit is an error
// with its line; nothing is coerced.
//
// Reading cuts the text into chunks of whole records. Where a cut falls depends
// on the quotes before it, so that much is done in order. Chunks are parsed in
// parallel: in a plain file each is a split, and behind a decompressor or a pipe
// one split parses ahead on goroutines of its own. A CSV chunk is first reduced
// to the positions of its separators, 64 bytes at a time; then only the columns
// that the query needs are converted, each in a loop of its own.
//
// Packages encoding/csv and encoding/json are not used: they make a string or a value
// of every cell, needed or not, and read on one goroutine.
package text
