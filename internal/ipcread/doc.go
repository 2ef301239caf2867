// Package ipcread reads Arrow IPC files, streams and single messages that
// nobody vouches for.
//
// An IPC message is a FlatBuffers header and a body. The header lists, in
// depth-first order of the schema, a length and null count for every array and
// an (offset, size) in the body for every buffer. Decoding walks the schema
// along these two lists, steps over the columns that were not selected, and
// wraps the other buffers where they lie. A buffer is copied only to
// decompress it, to align it, or to widen a decimal32 or decimal64, which Arrow
// for Go lacks. Every buffer holds a reference to the body, so a mapped file
// stays mapped until its last record is released.
//
// Checks come in two levels. Decoding does those whose cost does not depend on
// the number of rows: each buffer lies inside the body and is long enough for
// its array, and nothing is allocated past a limit or past what the input could
// hold. [Validate] reads the values that serve as addresses: offsets, views,
// dictionary indices, run ends and union codes. Dictionaries are always
// validated.
//
// Extension types arrive as their storage type, with the ARROW:extension:*
// keys in the field's metadata.
//
// Inside the package a failed check panics, and so does a FlatBuffers offset
// that leaves the header. Every exported function turns both into an error.
package ipcread

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/sumac/sumac/internal/fault"
)

// Limits on what an input may declare.
const (
	MaxHeaderBytes = 64 << 20 // of one message header or file footer
	MaxFields      = 1 << 17  // in a schema, nested ones included
	MaxDepth       = 64       // of nested types
	MaxBatchRows   = 1<<31 - 1

	// DefaultMaxBytes is the default of Options.MaxBytes.
	DefaultMaxBytes = 4 << 30

	// maxArrayLength keeps every product of a length and a width inside an int.
	maxArrayLength = 1 << 40
)

// Options configure a reader. The zero value is ready to use.
type Options struct {
	// Allocator provides the memory for whatever has to be copied.
	Allocator memory.Allocator
	// MaxBytes bounds the memory allocated for one batch or dictionary. Past it
	// the error matches fault.ErrMemory.
	MaxBytes int64
}

func (o Options) withDefaults() Options {
	if o.Allocator == nil {
		o.Allocator = memory.DefaultAllocator
	}
	if o.MaxBytes <= 0 {
		o.MaxBytes = DefaultMaxBytes
	}
	return o
}

// A failure carries an error up to the exported function that was called.
type failure struct{ err error }

func fail(format string, args ...any) {
	panic(failure{fault.Input(format, args...)})
}

func damaged(format string, args ...any) {
	fail("damaged Arrow IPC data: "+format, args...)
}

func asError(recovered any) error {
	if f, ok := recovered.(failure); ok {
		return f.err
	}
	return fault.Input("damaged Arrow IPC data: %v", recovered)
}

// catch is deferred by exported functions.
func catch(err *error) {
	if r := recover(); r != nil {
		*err = asError(r)
	}
}

// inColumn is deferred to name the column in which a check failed.
func inColumn(name string) {
	if r := recover(); r != nil {
		panic(failure{fmt.Errorf("column %q: %w", name, asError(r))})
	}
}
