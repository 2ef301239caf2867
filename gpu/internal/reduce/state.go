package reduce

import (
	"context"
	"math"

	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/state/sums"
)

// A State is a job's answer: the groups that have rows, in no particular
// order. Several goroutines may read it at once.
type State struct {
	Len int
	// Pruned is the number of further groups that the job's Pruning kept back.
	Pruned int

	*layout
	rows    []uint32   // for each group, the words of the layout's packing
	answers [][]answer // by measure: one for a Distinct, and one for each rank or place
	first   int        // the place of a slice's first group in the answers

	readbacks []*device.Readback
	bytes     int64
}

// An answer is some words for each group, beside its cells.
type answer struct {
	words  []uint32
	stride int
}

// of returns the words from a group's on.
func (a answer) of(group int) []uint32 { return a.words[group*a.stride:] }

// fetch submits commands, and returns the first words of a buffer, which the state holds.
func (s *State) fetch(ctx context.Context, commands *device.Commands, from *device.Buffer, words int) ([]uint32, error) {
	readback, err := commands.StartRead(from, words)
	if err != nil {
		return nil, err
	}
	s.readbacks = append(s.readbacks, readback)
	s.bytes += 4 * int64(words)
	return readback.Wait(ctx)
}

// Close frees the state. Slices of it stop being valid.
func (s *State) Close() {
	for _, r := range s.readbacks {
		r.Close()
	}
}

// Bytes returns the host memory that the state holds.
func (s *State) Bytes() int64 { return s.bytes }

// Slice returns groups [lo, hi). It is not closed itself.
func (s *State) Slice(lo, hi int) *State {
	return &State{Len: hi - lo, layout: s.layout, rows: s.rows[lo*s.packing.stride:], answers: s.answers, first: s.first + lo}
}

// Measure returns the job's measure m.
func (s *State) Measure(m int) *Measure { return &s.job.Measures[m] }

func (s *State) word(group int, c *cell) uint32 {
	return s.rows[group*s.packing.stride+c.packed]
}

// appendInts appends n values, keeping the low bits of each.
func appendInts(out *vec.Buffer, n int, value func(int) Int) {
	switch out.Kind.Width() {
	case 0:
		out.AppendNulls(n)
	case 1:
		fillLow(vec.Extend[uint8](out, n), value)
	case 4:
		fillLow(vec.Extend[uint32](out, n), value)
	case 8:
		fillLow(vec.Extend[uint64](out, n), value)
	default:
		values := vec.Extend[Int](out, n)
		for i := range values {
			values[i] = value(i)
		}
	}
}

func fillLow[T uint8 | uint32 | uint64](values []T, value func(int) Int) {
	for i := range values {
		values[i] = T(value(i).LowBits())
	}
}

// Counts returns how many values measure m took in each group, reusing counts.
func (s *State) Counts(m int, counts []int64) []int64 { return s.countsOf(s.measures[m].count, counts) }

// Rows returns how many rows each group has, reusing counts.
func (s *State) Rows(counts []int64) []int64 { return s.countsOf(s.cells[0], counts) }

func (s *State) countsOf(c *cell, counts []int64) []int64 {
	counts = vec.Resize(counts, s.Len)
	s.readIntegers(c.packed, 1, counts)
	return counts
}

// TakesAllRows reports whether it is known that measure m left no row of any group out.
func (s *State) TakesAllRows(m int) bool { return s.measures[m].count == s.cells[0] }

// Terms returns the parts that add up to the finite values of a Sum, Squares or Products.
func (s *State) Terms(m int) (terms []sums.WideTerms) {
	if s.Len == 0 {
		return nil
	}
	for _, c := range s.measures[m].values {
		t := sums.WideTerms{Data: s.rows[c.packed:], Stride: s.packing.stride, Words: c.words}
		t.Exponent = c.band.base - s.stats[c.column].bias()
		switch c.role {
		case roleSquares:
			t.Exponent *= 2
		case roleProducts:
			t.Exponent -= s.stats[c.other].bias()
		}
		terms = append(terms, t)
	}
	return terms
}

// Specials calls visit for each of NaN and the infinities that a group's Sum, Squares
// or Products took.
func (s *State) Specials(m int, visit func(group int, value float64)) {
	for _, c := range s.measures[m].specials {
		for group := range s.Len {
			for bit, value := range [...]float64{math.Inf(1), math.Inf(-1), math.NaN()} {
				if s.word(group, c)>>bit&1 != 0 {
					visit(group, value)
				}
			}
		}
	}
}

// AppendExtremes appends each group's Min or Max to a buffer of the column's
// kind. A group with no value gets a null, and one with only NaNs a NaN.
func (s *State) AppendExtremes(m int, out *vec.Buffer) {
	cells := &s.measures[m]
	start := out.Len
	float := s.stats[cells.values[0].column].Float
	appendInts(out, s.Len, func(group int) Int { return s.extreme(group, cells.values, float) })
	s.nullWhereZero(cells.count, out, start)
}

// nullWhereZero makes null the rows, from start on, of the groups in which a cell is zero.
func (s *State) nullWhereZero(c *cell, out *vec.Buffer, start int) {
	if c == s.cells[0] { // every group has rows
		return
	}
	for group := range s.Len {
		if s.word(group, c) == 0 {
			out.SetNull(start + group)
		}
	}
}

// extreme undoes the encoding of terms.wgsl, and returns an integer's value or
// a float's bits.
func (s *State) extreme(group int, cells []*cell, float int) Int {
	var n Int
	empty := true
	for i, c := range cells {
		word := s.word(group, c)
		empty = empty && word == 0
		if c.role == roleMin {
			word = ^word
		}
		if i == 0 {
			n = decimal128.FromI64(int64(int32(word ^ 1<<31)))
		} else {
			n = appendWord(n, word)
		}
	}
	switch {
	case float != 0 && empty:
		return nanBits(float)
	case float != 0 && n.HighBits() < 0:
		return decimal128.FromU64(n.LowBits() ^ (1<<(float-1) - 1))
	}
	return n
}

// appendWord returns n with one more word below it.
func appendWord(n Int, word uint32) Int {
	return decimal128.New(n.HighBits()<<32|int64(n.LowBits()>>32), n.LowBits()<<32|uint64(word))
}
