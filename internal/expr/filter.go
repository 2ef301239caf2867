package expr

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"

	"github.com/sumac/sumac/internal/vec"
)

// A Filter finds the rows where a condition is true. It belongs to one
// goroutine.
//
// It takes the terms of an AND cheapest first. While many rows are left, a term
// runs over the whole block and narrows a mask; once few are, it runs over a
// copy of just those rows of its own columns. A row fails the query only if no
// term rules it out.
type Filter struct {
	terms     []term
	keep      []uint64 // a byte for each row, 0 or 1
	truth     []uint64
	selection []int32
	ok        mask
	gathered  []*vec.Vector
	textBytes int // that the terms may still make
}

type term struct {
	expr    Expr
	ev      *Evaluator
	cost    int
	columns []int
	buffers []vec.Buffer
}

// textCost is the cost of a call that reads text, where any other costs 1.
const textCost = 8

// Conjuncts returns the terms of e as an AND: its operands, or else e alone.
func Conjuncts(e Expr) []Expr {
	if c, ok := e.(*Call); ok && c.Name == And {
		return c.Args
	}
	return []Expr{e}
}

// NewFilter prepares a boolean expression.
func NewFilter(condition Expr) *Filter {
	f := new(Filter)
	for _, e := range Conjuncts(condition) {
		t := term{expr: e, ev: &Evaluator{known: map[uint64][]*step{}, room: textRoom{value: MaxText}}}
		t.ev.roots = []*step{t.ev.compile(e)}
		for _, s := range t.ev.steps {
			if c, ok := s.expr.(*Column); ok {
				t.columns = append(t.columns, c.Index)
			}
			t.cost += costOf(s.expr)
		}
		f.terms = append(f.terms, t)
	}
	slices.SortStableFunc(f.terms, func(a, b term) int { return cmp.Compare(a.cost, b.cost) })
	return f
}

func costOf(e Expr) int {
	c, ok := e.(*Call)
	switch {
	case !ok:
		return 0
	case vec.KindOf(c.inputs[0].Type()) != vec.Bytes:
		return 1
	case IsComparison(c.Name) || c.Name == IsNull:
		return 2
	}
	return textCost
}

// worthGathering reports whether copying the rows that are left costs less
// than running the term over the others.
func (t *term) worthGathering(left, rows int) bool {
	if t.cost >= textCost {
		return left*2 < rows
	}
	return left*8 < rows
}

// Select returns the rows where the condition is true, ascending. The slice is
// not nil, and is valid until the next call.
func (f *Filter) Select(columns []*vec.Vector, rows int) ([]int32, error) {
	f.ok.bits, f.textBytes = nil, maxBlockText
	next, left := 0, rows
	for ; next == 0 || next < len(f.terms) && !f.terms[next].worthGathering(left, rows); next++ {
		root := f.evaluate(&f.terms[next], columns, rows)
		f.ok.intersect(root.frame.ok.bits, rows)
		if next == 0 {
			f.keep = notRuledOut(f.keep, root, rows)
		} else {
			f.truth = notRuledOut(f.truth, root, rows)
			for i, word := range f.truth {
				f.keep[i] &= word
			}
		}
		if next+1 < len(f.terms) {
			left = countOnes(f.keep)
		}
	}
	f.selection = selectOnes(f.selection, f.keep)
	for ; next < len(f.terms) && len(f.selection) > 0; next++ {
		f.narrow(&f.terms[next], columns, rows)
	}
	if f.ok.bits != nil {
		return f.selection, f.firstFailure(columns)
	}
	return f.selection, nil
}

func (f *Filter) evaluate(t *term, columns []*vec.Vector, rows int) *step {
	t.ev.run(columns, rows, f.textBytes)
	f.textBytes = t.ev.room.block
	return t.ev.roots[0]
}

func (f *Filter) narrow(t *term, columns []*vec.Vector, rows int) {
	if t.buffers == nil {
		t.buffers = make([]vec.Buffer, len(t.columns))
	}
	f.gathered = vec.Resize(f.gathered, len(columns))
	for i, column := range t.columns {
		f.gathered[column] = t.buffers[i].Take(columns[column], f.selection)
	}
	root := f.evaluate(t, f.gathered, len(f.selection))
	for i := range root.frame.ok.bits.Unset(len(f.selection)) {
		f.ok.clear(int(f.selection[i]), rows)
	}
	f.truth = notRuledOut(f.truth, root, len(f.selection))
	kept, truth := 0, vec.Cast[uint8](f.truth)
	for i, row := range f.selection {
		f.selection[kept] = row
		kept += int(truth[i])
	}
	f.selection = f.selection[:kept]
}

func (f *Filter) firstFailure(columns []*vec.Vector) error {
	for _, row := range f.selection {
		if !f.ok.lacks(int(row)) {
			continue
		}
		terms := make([]Expr, len(f.terms))
		for i, t := range f.terms {
			terms[i] = t.expr
		}
		return explain(&Call{Name: And, Args: terms, inputs: terms, typ: boolType, kernel: logicKernel(0), rule: guards}, columns, int(row))
	}
	return nil
}

// ones has a 1 in every byte.
const ones = 0x0101010101010101

// trueRows returns dst holding a byte for each row of a flat boolean vector: 1
// where it is true and not null, and 0 elsewhere, up to a whole word.
func trueRows(dst []uint64, v *vec.Vector, rows int) []uint64 {
	if dst = vec.Resize(dst, (rows+7)/8); rows == 0 {
		return dst
	}
	dst[len(dst)-1] = 0
	copy(vec.Cast[uint8](dst), v.Data[:rows])
	if v.Valid != nil {
		for i, eight := range vec.Cast[uint8](v.Valid)[:len(dst)] {
			dst[i] &= vec.Spread(eight)
		}
	}
	return dst
}

// notRuledOut is trueRows, with the rows that failed too.
func notRuledOut(dst []uint64, s *step, rows int) []uint64 {
	dst = trueRows(dst, s.flatten(), rows)
	for i := range s.frame.ok.bits.Unset(rows) {
		vec.Cast[uint8](dst)[i] = 1
	}
	return dst
}

func countOnes(words []uint64) (count int) {
	for _, word := range words {
		count += int(word * ones >> 56)
	}
	return count
}

// positions lists the set bits of each byte, as pairs of int32.
var positions = sync.OnceValue(func() *[256][4]uint64 {
	table := new([256][4]uint64)
	for eight := range table {
		list := vec.Cast[int32](table[eight][:])[:0]
		for k := range int32(8) {
			if eight>>k&1 != 0 {
				list = append(list, k)
			}
		}
	}
	return table
})

// selectOnes returns dst holding the numbers of the bytes that are 1. It writes
// eight candidates at a time, and moves on by as many as were real.
func selectOnes(dst []int32, words []uint64) []int32 {
	dst = vec.Resize(dst, 8*len(words)+8)
	table, n := positions(), 0
	for i := 0; i < len(words); i++ {
		if i&3 == 0 && i+4 <= len(words) && words[i]|words[i+1]|words[i+2]|words[i+3] == 0 {
			i += 3
			continue
		}
		list, base := &table[vec.Pack(words[i])], uint64(8*i)*(1<<32+1)
		pairs := asPairs((*[8]int32)(dst[n:]))
		pairs[0], pairs[1], pairs[2], pairs[3] = list[0]+base, list[1]+base, list[2]+base, list[3]+base
		n += int(words[i] * ones >> 56)
	}
	return dst[:n]
}

func asPairs(p *[8]int32) *[4]uint64 { return (*[4]uint64)(unsafe.Pointer(p)) }
