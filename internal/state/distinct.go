package state

import (
	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/vec"
)

// Distinct is the set of a scalar column's values, told apart as keys are. Its
// accumulator is a Finisher that gives their number.
//
// Its Arrow form is a list of the values, ascending, with 0 for both zeros and
// NaN last, or null if there are none. Load takes them in any order.
func Distinct(x Arg) Spec {
	return Spec{Kind: "distinct", Args: []Arg{x}, Stored: arrow.ListOf(x.Type), GroupBytes: 8, New: func(set *Set) Accumulator {
		d := &distinctValues{bag: newBag(set, x.Type, 0), arg: x.Index}
		d.oneZero = true
		return d
	}}
}

type distinctValues struct {
	bag
	arg   int
	sieve sieve
}

func (d *distinctValues) Update(ids []uint32, b *Block) error {
	before := d.words
	if d.prune(keepDistinct); 2*d.words < before && d.words <= maxSieved {
		d.sieve.on = true // most rows are repeats, of few enough pairs
	}
	if ids, v := d.sieve.pass(d.set.scratch(), ids, b.Args[d.arg]); v.Len > 0 {
		d.addBlock(ids, v)
	}
	return nil
}

func (d *distinctValues) Reset() {
	d.bag.Reset()
	d.sieve.reset()
}

func (d *distinctValues) Bytes() int64 { return d.bag.Bytes() + d.sieve.bytes() }

func (d *distinctValues) Merge(ids []uint32, from Accumulator, groups []uint32) error {
	d.absorb(ids, &from.(*distinctValues).bag, groups, keepDistinct)
	return nil
}

func (d *distinctValues) Store(groups []uint32, out *vec.Buffer) error {
	d.storeLists(groups, out, keepDistinct, false)
	return nil
}

func (d *distinctValues) Load(ids []uint32, stored *vec.Vector, _ Position) error {
	d.prune(keepDistinct)
	return d.loadValues(ids, stored)
}

func (d *distinctValues) Result(groups []uint32, out *vec.Buffer) error {
	r := d.newReader()
	defer r.release()
	counts := vec.Extend[int64](out, len(groups))
	for i, g := range groups {
		r.open(g)
		r.kept = keepDistinct(r, g, r.kept[:0])
		n := len(r.kept)
		if !d.keyed {
			n = 0
			for rest := r.kept; len(rest) > 0; rest = rest[d.size(rest):] {
				n++
			}
		}
		counts[i] = int64(n)
	}
	return nil
}
