package state

import "github.com/sumac/sumac/internal/vec"

// presence knows which groups have had a value. A group is made by a row, so
// it lacks one only if its first rows were null. While no group is waiting for
// a value, which is nearly always, there is nothing to do for a block.
type presence struct {
	groups  int
	known   int    // groups from here on are new, and have had no value
	empty   []bool // of known groups; those past its end have had one
	waiting int    // the number of true entries in empty
}

func (p *presence) has(group uint32) bool {
	g := int(group)
	return g < p.known && (g >= len(p.empty) || !p.empty[g])
}

func (p *presence) complete() bool { return p.waiting == 0 && p.known == p.groups }

// observe notes a block of Update.
func (p *presence) observe(ids []uint32, v *vec.Vector) {
	switch {
	case p.complete():
	case v.Valid == nil && p.waiting == 0:
		p.known = p.groups
	default:
		p.admit()
		for i := 0; i < v.Len && p.waiting > 0; i++ {
			if !v.IsNull(i) {
				p.mark(groupOf(ids, i))
			}
		}
	}
}

// admit records the new groups as empty.
func (p *presence) admit() {
	if p.known == p.groups {
		return
	}
	p.empty = vec.Reach(p.empty, p.groups)
	for g := p.known; g < p.groups; g++ {
		p.empty[g] = true
	}
	p.waiting += p.groups - p.known
	p.known = p.groups
}

// mark notes that a group has a value.
func (p *presence) mark(group uint32) {
	p.admit()
	if int(group) < len(p.empty) && p.empty[group] {
		p.empty[group] = false
		p.waiting--
	}
}

func (p *presence) merge(ids []uint32, from *presence, groups []uint32) {
	p.admit()
	for i := 0; i < len(groups) && p.waiting > 0; i++ {
		if from.has(groups[i]) {
			p.mark(ids[i])
		}
	}
}

// mask makes null the rows of out whose group, counted from lo, has no value.
func (p *presence) mask(lo int, out *vec.Buffer) {
	if p.complete() {
		return
	}
	for i := range out.Len {
		if !p.has(uint32(lo + i)) {
			out.SetNull(i)
		}
	}
}

func (p *presence) reset() { *p = presence{empty: p.empty[:0]} }
