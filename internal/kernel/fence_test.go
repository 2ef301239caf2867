//go:build unix

package kernel

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	plotBytes = 1 << 16
	maxPlots  = 10
	filler    = 0xa5
)

// A yard hands out slices that lie a set gap from memory that cannot be
// touched. With no gap an overrun faults; with one, it spoils the filler.
type yard struct {
	*rand.Rand
	plots [maxPlots][]byte
	used  [][]byte // the slices handed out, each with the filler around it
	gap   int      // in elements
	atEnd bool
}

func newYard(t *testing.T) *yard {
	y, page := new(yard), os.Getpagesize()
	all, err := unix.Mmap(-1, 0, page+maxPlots*(plotBytes+page), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	for i := range y.plots {
		y.plots[i] = all[page+i*(plotBytes+page):][:plotBytes]
		if err := unix.Mprotect(y.plots[i], unix.PROT_READ|unix.PROT_WRITE); err != nil {
			t.Fatal(err)
		}
	}
	return y
}

func (y *yard) reset(seed uint64, gap int, atEnd bool) {
	y.Rand, y.used, y.gap, y.atEnd = rand.New(rand.NewPCG(seed, 1)), nil, gap, atEnd
}

// plant returns n elements made by value, or left as filler if that is nil.
func plant[T any](y *yard, n int, value func() T) []T {
	const margin = 256
	size := int(unsafe.Sizeof(*new(T)))
	plot, length, start := y.plots[len(y.used)], (n+y.gap)*size+margin, y.gap*size
	if y.atEnd {
		plot, start = plot[plotBytes-length:], margin
	}
	plot = plot[:length]
	copy(plot, bytes.Repeat([]byte{filler}, length))
	y.used = append(y.used, plot)
	s := unsafe.Slice((*T)(unsafe.Add(unsafe.Pointer(&plot[0]), start)), n)
	for i := 0; i < n && value != nil; i++ {
		s[i] = value()
	}
	return s
}

func plantColumns[T any](y *yard, columns, n int, value func() T) [][]T {
	all := make([][]T, columns)
	for i := range all {
		all[i] = plant(y, n, value)
	}
	return all
}

// memory returns a copy of all that was handed out.
func (y *yard) memory() []byte { return bytes.Join(y.used, nil) }
