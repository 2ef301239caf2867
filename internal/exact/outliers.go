package exact

import "github.com/sumac/sumac/internal/vec"

// Outliers holds, for any number of groups, the part of each sum that its
// window does not: values too large or too small, special values, and limbs
// that filled up.
//
// A group's terms form a linked log until they would take about the memory of
// all the grid's limbs; from then on the group has those.
type Outliers struct {
	Grid Grid

	// heads[g] is 0 for nothing, i+1 for the log that ends at entries[i], or
	// -(i+1) for the i-th set of limbs in dense.
	heads    []int32
	entries  []entry
	free     int32 // the unused entries, linked as a log is
	dense    []int64
	specials []Special
}

type entry struct {
	magnitude uint64
	previous  int32
	exp       int16
	negative  bool
	length    uint8 // of the log that ends here
}

func (e entry) term() Term { return Term{e.magnitude, int(e.exp), e.negative} }

// Empty reports whether no group has anything here.
func (o *Outliers) Empty() bool { return len(o.heads)+len(o.specials) == 0 }

// Has reports whether the group has anything here.
func (o *Outliers) Has(group uint32) bool { return o.head(group) != 0 || o.special(group) != 0 }

func (o *Outliers) head(group uint32) int32 {
	if int(group) >= len(o.heads) {
		return 0
	}
	return o.heads[group]
}

func (o *Outliers) special(group uint32) Special {
	if int(group) >= len(o.specials) {
		return 0
	}
	return o.specials[group]
}

func (o *Outliers) limbs(head int32) []int64 {
	return o.dense[int(-head-1)*o.Grid.Limbs:][:o.Grid.Limbs]
}

// AddSpecial records special values for a group.
func (o *Outliers) AddSpecial(group uint32, s Special) {
	if s != 0 {
		o.specials = vec.Reach(o.specials, int(group)+1)
		o.specials[group] |= s
	}
}

// AddFloat adds any float to a group.
func (o *Outliers) AddFloat(group uint32, x float64) {
	t, special := FloatTerm(x)
	o.AddSpecial(group, special)
	o.Add(group, t)
}

// Add adds a term, which lies on the grid, to a group.
func (o *Outliers) Add(group uint32, t Term) {
	if t.Magnitude == 0 {
		return
	}
	o.heads = vec.Reach(o.heads, int(group)+1)
	head, length := o.heads[group], uint8(0)
	if head > 0 {
		if length = o.entries[head-1].length; int(length) >= o.Grid.Limbs/4 {
			head = o.promote(group)
		}
	}
	if head < 0 {
		addTerm(o.limbs(head), o.Grid.Origin, t)
		return
	}
	e := entry{t.Magnitude, head, int16(t.Exp), t.Negative, length + 1}
	if at := o.free; at != 0 {
		o.free, o.entries[at-1], o.heads[group] = o.entries[at-1].previous, e, at
		return
	}
	o.entries = append(o.entries, e)
	o.heads[group] = int32(len(o.entries))
}

// promote gives a group all the grid's limbs in place of its log.
func (o *Outliers) promote(group uint32) int32 {
	o.dense = vec.Reach(o.dense, len(o.dense)+o.Grid.Limbs)
	head := -int32(len(o.dense) / o.Grid.Limbs)
	for at := o.heads[group]; at != 0; {
		e := &o.entries[at-1]
		addTerm(o.limbs(head), o.Grid.Origin, e.term())
		at, e.previous, o.free = e.previous, o.free, at
	}
	o.heads[group] = head
	return head
}

// Merge adds what from holds for one of its groups to a group of o.
func (o *Outliers) Merge(group uint32, from *Outliers, source uint32) {
	o.AddSpecial(group, from.special(source))
	at := from.head(source)
	for ; at > 0; at = from.entries[at-1].previous {
		o.Add(group, from.entries[at-1].term())
	}
	if at == 0 {
		return
	}
	o.heads = vec.Reach(o.heads, int(group)+1)
	head := o.heads[group]
	if head >= 0 {
		head = o.promote(group)
	}
	addLimbs(o.limbs(head), from.limbs(at))
}

// Total sets n to a group's whole sum, given the limbs of its window, which
// start at limb lo of the grid.
func (o *Outliers) Total(n *Number, group uint32, window []int64, lo int) {
	at := o.head(group)
	if at == 0 {
		n.SetLimbs(window, o.Grid.Unit(lo))
		n.Special = o.special(group)
		return
	}
	n.limbs = vec.Reach(n.limbs[:0], o.Grid.Limbs)
	if at < 0 {
		copy(n.limbs, o.limbs(at))
	}
	addLimbs(n.limbs[lo:], window)
	for ; at > 0; at = o.entries[at-1].previous {
		addTerm(n.limbs, o.Grid.Origin, o.entries[at-1].term())
	}
	n.SetLimbs(n.limbs, o.Grid.Origin)
	n.Special = o.special(group)
}

// Reset forgets every group and keeps the memory.
func (o *Outliers) Reset() {
	o.heads, o.entries, o.dense, o.specials, o.free = o.heads[:0], o.entries[:0], o.dense[:0], o.specials[:0], 0
}

// Bytes returns the memory held.
func (o *Outliers) Bytes() int64 {
	return int64(4*cap(o.heads) + 16*cap(o.entries) + 8*cap(o.dense) + cap(o.specials))
}

// Full reports whether a limb has used up its headroom, 2^62.
func Full(limb int64) bool { return limb+1<<62 < 0 }

func addTerm(limbs []int64, origin int, t Term) {
	place := uint(t.Exp - origin)
	i, shift := place/LimbBits, place%LimbBits
	sign := int64(0)
	if t.Negative {
		sign = -1
	}
	upper := t.Magnitude >> (LimbBits - shift)
	three := (*[3]int64)(limbs[i:])
	three[0] += (int64(t.Magnitude<<shift&limbMask) ^ sign) - sign
	three[1] += (int64(upper&limbMask) ^ sign) - sign
	three[2] += (int64(upper>>LimbBits) ^ sign) - sign
	if (three[0]+1<<62)|(three[1]+1<<62)|(three[2]+1<<62) < 0 {
		carry(limbs)
	}
}

// addLimbs adds limbs that are not full to others that are not.
func addLimbs(limbs, more []int64) {
	full := false
	for i, limb := range more {
		limbs[i] += limb
		full = full || Full(limbs[i])
	}
	if full {
		carry(limbs)
	}
}

// carry gives every limb but the last its headroom back, keeping the sum.
func carry(limbs []int64) {
	for i := len(limbs) - 2; i >= 0; i-- {
		excess := limbs[i] / (1 << LimbBits)
		limbs[i] -= excess << LimbBits
		limbs[i+1] += excess
	}
}
