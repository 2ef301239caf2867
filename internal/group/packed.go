package group

import (
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/kernel"
	"github.com/sumac/sumac/internal/tuning"
	"github.com/sumac/sumac/internal/vec"
)

// A packedGrouper packs any number of columns into bit fields.
type packedGrouper struct {
	columns []column
	fields  []field
	keyBits int
	table   wordTable
	scratch laneScratch
}

// A column has a field that says whether it is null, of no bits until it ever
// is, and then a field for each of its lanes.
type column struct {
	kind  vec.Kind
	null  int // the index of its first field
	lanes int

	text *textGrouper // gives the lane of a text column, nulls included
	ids  []uint32
	flat *vec.Buffer
	// block is the current block's rows, or for text its ids.
	block vec.Vector
}

func newPackedGrouper(types []arrow.DataType) *packedGrouper {
	g := &packedGrouper{columns: make([]column, len(types))}
	fields := 0
	for i, t := range types {
		c := &g.columns[i]
		c.kind, c.null, c.lanes = vec.KindOf(t), fields, 1
		switch c.kind {
		case vec.Null:
			c.lanes = 0
		case vec.Int128:
			c.lanes = 2
		case vec.Bytes:
			c.text = new(textGrouper)
		default:
		}
		fields += 1 + c.lanes
	}
	g.fields = make([]field, fields)
	return g
}

func (g *packedGrouper) Len() int { return g.table.groups }

func (g *packedGrouper) Assign(ids []uint32, keys []*vec.Vector) {
	for i := range g.columns {
		g.columns[i].take(keys[i])
	}
	if g.table.width == 0 || !g.pack(len(ids)) {
		g.widen()
		g.pack(len(ids))
	}
	g.table.assign(ids, g.table.columns(len(ids)))
	if g.table.directBits < 0 && indexesDirectly(g.keyBits, g.Len()) {
		g.table.replace(g.table.keys, 1, g.keyBits)
	}
}

func (c *column) take(v *vec.Vector) {
	switch {
	case c.text != nil:
		c.ids = vec.Resize(c.ids, v.Len)
		c.text.assign(c.ids, v)
		c.block = vec.Vector{Kind: vec.Int32, Len: v.Len, Data: vec.Cast[byte](c.ids)}
	case v.Dict != nil:
		if c.flat == nil {
			c.flat = new(vec.Buffer)
		}
		c.block = *c.flat.Flatten(v)
	default:
		c.block = *v
	}
}

// pack fills the table's columns with the block's keys, and reports whether
// they all fit their fields.
func (g *packedGrouper) pack(rows int) bool {
	words, started := g.table.columns(rows), -1
	for i := range g.columns {
		c := &g.columns[i]
		null := g.fields[c.null]
		if c.block.Valid != nil {
			if null.bits == 0 {
				return false
			}
			if null.word > started {
				clear(words[null.word])
				started = null.word
			}
			for row := range c.block.Valid.Unset(rows) {
				words[null.word][row] |= 1 << null.shift
			}
		} else if null.word > started && (null.bits > 0 || c.lanes == 0) && !g.sharesWord(c) {
			clear(words[null.word])
			started = null.word
		}
		for half, f := range g.fields[c.null+1:][:c.lanes] {
			l := g.scratch.fill(g.scratch.lane(&c.block, half), &c.block, f.base)
			place := kernel.Field{Base: f.base, Shift: uint64(f.shift)}
			if f.word <= started {
				place.Keep = math.MaxUint64
			}
			var distances uint64
			if l.wide != nil {
				distances = place.PackInt64(words[f.word], l.wide)
			} else {
				distances = place.PackInt32(words[f.word], l.narrow)
			}
			if distances > f.mask() {
				return false
			}
			started = f.word
		}
	}
	return true
}

// sharesWord reports whether a column's first lane will write the word of its null field.
func (g *packedGrouper) sharesWord(c *column) bool {
	return c.lanes > 0 && g.fields[c.null+1].word == g.fields[c.null].word
}

// widen makes the fields fit the current block too, and packs the stored keys again.
func (g *packedGrouper) widen() {
	old, t := g.fields, &g.table
	g.fields = slices.Clone(old)
	for i := range g.columns {
		c := &g.columns[i]
		if c.block.Valid != nil {
			g.fields[c.null].bits = 1
		}
		for half := range c.lanes {
			g.fields[c.null+1+half] = g.widenField(c, half, old)
		}
	}
	width, keyBits := arrange(g.fields)
	keys := make([]uint64, (t.groups+1)*width, max(cap(t.keys), (t.groups+1)*width))
	for group := range t.groups {
		from, to := t.key(uint32(group)), keys[(group+1)*width:]
		for i := range g.columns {
			c := &g.columns[i]
			if old[c.null].get(from) != 0 {
				g.fields[c.null].put(to, 1)
				continue
			}
			for f := c.null + 1; f <= c.null+c.lanes; f++ {
				g.fields[f].put(to, old[f].get(from))
			}
		}
	}
	g.keyBits = keyBits
	if !indexesDirectly(keyBits, t.groups) {
		keyBits = -1
	}
	t.replace(keys, width, keyBits)
}

// widenField returns a field that holds a lane's stored and current integers.
func (g *packedGrouper) widenField(c *column, half int, old []field) field {
	f, l := old[c.null+1+half], g.scratch.lane(&c.block, half)
	lo, hi := l.span(c.block.Valid)
	if lo > hi || lo >= f.base && uint64(hi-f.base) <= f.mask() {
		return f
	}
	for group := range g.Len() {
		if key := g.table.key(uint32(group)); old[c.null].get(key) == 0 {
			lo, hi = min(lo, f.get(key)), max(hi, f.get(key))
		}
	}
	// A field at least doubles, so that packing again costs little overall; by
	// more once that is dear and a few bits cannot lose direct indexing.
	const manyGroups, generously = 1 << 16, 4
	least := 0
	if g.table.width > 0 {
		least = f.bits + 1
		if g.table.directBits < 0 && g.Len() > tuning.Size(manyGroups) {
			least = f.bits + generously
		}
	}
	if l.wide != nil {
		return f.cover(lo, hi, least, 64)
	}
	if c.text != nil {
		f = f.cover(0, hi, least, 31)
		f.base = 0 // ids only grow
		return f
	}
	return f.cover(lo, hi, least, 32)
}

func (g *packedGrouper) Keys(groups []uint32, out []*vec.Buffer) {
	if len(groups) == 0 {
		return
	}
	for i := range g.columns {
		c, start := &g.columns[i], out[i].Len
		g.appendValues(c, groups, out[i])
		if null := g.fields[c.null]; null.bits > 0 && c.lanes > 0 {
			for row, group := range groups {
				if null.get(g.table.key(group)) != 0 {
					out[i].SetNull(start + row)
				}
			}
		}
	}
}

func (g *packedGrouper) appendValues(c *column, groups []uint32, out *vec.Buffer) {
	t, lanes := &g.table, g.fields[c.null+1:]
	switch c.kind {
	case vec.Null:
		out.AppendNulls(len(groups))
	case vec.Bool:
		unpack(vec.Extend[uint8](out, len(groups)), 1, t, lanes[0], groups)
	case vec.Int32, vec.Float32:
		unpack(vec.Extend[int32](out, len(groups)), 1, t, lanes[0], groups)
	case vec.Int128:
		halves := vec.Extend[int64](out, len(groups))
		unpack(halves, 2, t, lanes[0], groups)
		unpack(halves[1:], 2, t, lanes[1], groups)
	case vec.Bytes:
		var ids [512]uint32
		for part := range slices.Chunk(groups, len(ids)) {
			unpack(ids[:], 1, t, lanes[0], part)
			c.text.appendKeys(ids[:len(part)], out)
		}
	default:
		unpack(vec.Extend[int64](out, len(groups)), 1, t, lanes[0], groups)
	}
}

// unpack writes a field of the given groups to every step-th element of out.
func unpack[T uint8 | int32 | uint32 | int64](out []T, step int, t *wordTable, f field, groups []uint32) {
	words, width, shift, mask := t.keys[t.width+f.word:], t.width, uint(f.shift)&63, f.mask()
	for i, group := range groups {
		out[i*step] = T(int64(words[int(group)*width]>>shift&mask) + f.base)
	}
}

// keptTextKeys is the most values of a text column that outlive a Reset. The
// next partition of a table mostly has the same ones.
const keptTextKeys = 1 << 17

func (g *packedGrouper) Reset() {
	g.table.reset()
	for i := range g.columns {
		if text := g.columns[i].text; text != nil && text.Len() > tuning.Size(keptTextKeys) {
			text.Reset()
		}
	}
}

func (g *packedGrouper) Bytes() int64 {
	bytes := g.table.bytes()
	for i := range g.columns {
		if text := g.columns[i].text; text != nil {
			bytes += text.Bytes()
		}
	}
	return bytes
}
