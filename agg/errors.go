package agg

import (
	"errors"

	"github.com/sumac/sumac/internal/fault"
)

// The kinds of error that callers can test for with errors.Is. A cancelled
// query fails with its context's error, and a reader's error is passed on.
var (
	// ErrQuery is a query that does not parse, or does not suit the schema.
	ErrQuery = fault.ErrQuery
	// ErrInput is damaged data, or a value that an expression cannot take.
	ErrInput = fault.ErrInput
	// ErrOverflow is a result that does not fit its type.
	ErrOverflow = fault.ErrOverflow
	// ErrMemory is a query that cannot run within the engine's memory limit.
	ErrMemory = fault.ErrMemory
	// ErrDeclined is a query that the GPU was required to run, and cannot.
	ErrDeclined = fault.ErrDeclined
	// ErrClosed is the use of an engine, stream, table or result that has been closed or released.
	ErrClosed = errors.New("already closed")
)
