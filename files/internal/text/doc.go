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
package text

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/files/internal/batch"
)

// Limits on an input.
const (
	MaxRecordBytes = 16 << 20
	MaxColumns     = 100_000
	MaxDepth       = 48 // of JSON
)

// Options override what would be detected. The zero value detects everything.
type Options struct {
	Delimiter byte
	Decimal   byte   // '.' or ','
	DateOrder string // "dmy", "mdy" or "ymd"
	Encoding  string
	// HeaderLine is the header's line, counted from 1, or with NoHeader the first
	// row's.
	HeaderLine         int
	NoHeader, NoQuotes bool
	// Nulls are further spellings of null, in columns of every type.
	Nulls []string
	Types map[string]arrow.DataType
	// SampleBytes is how much of the text is examined.
	SampleBytes int
	// Warn receives what the user should know but does not stop the read. It is
	// not nil, and is safe for concurrent use.
	Warn func(message string)
}

// An Input is a text file, already decompressed.
type Input struct {
	Name string
	// Size is the number of bytes that Read yields, or -1 if that is not known.
	Size int64
	// Peek and Read both start at the first byte. A pipe allows one Read.
	Peek func() (io.ReadCloser, error)
	Read func(ctx context.Context) (io.ReadCloser, error)
	// OpenAt may be used in place of Read if the size is known.
	OpenAt func() (batch.File, error)
}

var le = binary.LittleEndian

// show quotes a value for a message.
func show(value []byte) string {
	const most = 60
	if utf8.RuneCount(value) > most {
		return fmt.Sprintf("%.*q…", most, value)
	}
	return fmt.Sprintf("%q", value)
}
