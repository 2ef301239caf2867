// Package fault sorts errors into the few kinds that callers branch on.
//
// An error made here reads as its own message and matches its kind under
// errors.Is, so exit codes and gRPC statuses never depend on wording.
package fault

import (
	"errors"
	"fmt"
)

// The kinds of failure. Package agg exports them.
var (
	ErrQuery    = errors.New("invalid query")
	ErrInput    = errors.New("invalid input")
	ErrOverflow = errors.New("overflow")
	ErrMemory   = errors.New("memory limit exceeded")
	ErrDeclined = errors.New("the GPU cannot run this query")
)

type kinded struct {
	error
	kind error
}

func (e kinded) Unwrap() []error { return []error{e.error, e.kind} }

// Query reports a query that cannot be parsed or does not suit the schema.
func Query(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrQuery}
}

// Input reports damaged data, or a value that an expression cannot take.
func Input(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrInput}
}

// Overflow reports a result that does not fit its type.
func Overflow(format string, args ...any) error {
	return kinded{fmt.Errorf("overflow: "+format, args...), ErrOverflow}
}

// Memory reports that the memory budget refused.
func Memory(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrMemory}
}

// Declined reports why the GPU does not take a query.
func Declined(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrDeclined}
}
