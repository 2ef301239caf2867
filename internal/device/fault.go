package device

import "sync/atomic"

// A Fault is a failure that tests can provoke.
type Fault uint8

// The faults.
const (
	OutOfMemory   Fault = iota // an allocation fails
	ShaderFailure              // a pipeline fails to compile
	FullHashTable              // a kernel's hash table has no room
	faultKinds
)

type injection struct{ spared, left atomic.Int64 }

var injections [faultKinds]atomic.Pointer[injection]

// Inject lets spare occasions for the fault pass, makes the next count fail,
// and returns the function that ends the injection. It affects the process.
func Inject(f Fault, spare, count int) (restore func()) {
	in := new(injection)
	in.spared.Store(int64(spare))
	in.left.Store(int64(count))
	injections[f].Store(in)
	return func() { injections[f].Store(nil) }
}

// Strikes reports whether this occasion for the fault must fail.
func (f Fault) Strikes() bool {
	in := injections[f].Load()
	return in != nil && in.spared.Add(-1) < 0 && in.left.Add(-1) >= 0
}
