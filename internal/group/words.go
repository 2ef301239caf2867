package group

import (
	"github.com/sumac/sumac/internal/kernel"
	"github.com/sumac/sumac/internal/recycle"
	"github.com/sumac/sumac/internal/vec"
)

// A wordTable numbers keys that are a fixed number of words each.
type wordTable struct {
	width  int
	groups int
	// keys has a row of words for each group, after one spare row, so that a
	// slot's id-plus-one indexes it and an empty slot's 0 does no harm.
	keys []uint64
	// directBits is not negative if keys are below 2^directBits and index the
	// slots themselves.
	directBits int
	index      index
	front      front
	wasLarge   bool // before a reset, and so is likely to be again
	hashes     []uint64
	block      [][]uint64
}

// key returns a group's words.
func (t *wordTable) key(group uint32) []uint64 { return t.keys[(int(group)+1)*t.width:][:t.width] }

// columns returns scratch for a block's words, column by column.
func (t *wordTable) columns(rows int) [][]uint64 {
	t.block = vec.Reach(t.block, t.width)
	for w := range t.width {
		t.block[w] = recycle.Resize(t.block[w], rows)
	}
	return t.block[:t.width]
}

// replace gives the groups new keys, laid out as t.keys is, and indexes them.
// directBits is negative to hash them.
func (t *wordTable) replace(keys []uint64, width, directBits int) {
	t.keys, t.width, t.directBits = keys, width, directBits
	t.front.release()
	if directBits < 0 {
		t.rehash()
		return
	}
	t.index.slots = recycle.Reach(t.index.slots[:0], 1<<directBits)
	for g, key := range keys[1:] {
		t.index.slots[key] = uint32(g + 1)
	}
}

func (t *wordTable) rehash() {
	const batch = 256
	t.index.resize(t.groups)
	if t.groups == 0 {
		return
	}
	size := min(batch, t.groups)
	scratch, columns := recycle.Get[uint64]((t.width+1)*size), make([][]uint64, t.width)
	defer recycle.Put(&scratch)
	for lo := 0; lo < t.groups; lo += size {
		rows := min(size, t.groups-lo)
		for w := range columns {
			columns[w] = scratch[(w+1)*size:][:rows]
			for i := range rows {
				columns[w][i] = t.keys[(lo+i+1)*t.width+w]
			}
		}
		hashWords(scratch[:rows], columns)
		t.index.insertAll(lo, scratch[:rows])
	}
}

func (t *wordTable) assign(ids []uint32, words [][]uint64) {
	// An empty table would miss every row, so it first learns the keys of a few.
	const few = 64
	if t.groups == 0 && len(ids) > few {
		t.assign(ids[:few], words)
	}
	if t.directBits >= 0 {
		t.assignDirect(ids, words[0])
		return
	}
	if t.width <= 2 && t.groups <= maxFrontGroups && !t.wasLarge {
		t.assignFew(ids, words)
		return
	}
	t.hashes = recycle.Resize(t.hashes, len(ids))
	hashWords(t.hashes, words)
	t.index.candidates(ids, t.hashes)
	kernel.Confirm(ids, t.keys, words)
	for i := range missed(ids) {
		if i > 0 && t.hashes[i] == t.hashes[i-1] && repeats(words, i) {
			ids[i] = ids[i-1]
		} else {
			ids[i] = t.findOrAdd(t.hashes[i], words, i)
		}
	}
}

// assignFew looks rows up in the front.
func (t *wordTable) assignFew(ids []uint32, words [][]uint64) {
	t.front.cover(t)
	t.front.Find(ids, t.keys, words)
	for i := range missed(ids) {
		if i > 0 && repeats(words, i) {
			ids[i] = ids[i-1]
		} else {
			ids[i] = t.findOrAdd(hashRow(words, i), words, i)
		}
	}
}

// repeats reports whether a row has the key of the row before. In sorted input
// that is how most rows of a new key find it.
func repeats(words [][]uint64, row int) bool {
	for _, column := range words {
		if column[row] != column[row-1] {
			return false
		}
	}
	return true
}

func (t *wordTable) assignDirect(ids []uint32, words []uint64) {
	slots := t.index.slots
	if !kernel.Lookup64(ids, slots, words) {
		return
	}
	// Whether a missed key is new, or was by an earlier row, cannot be predicted,
	// so each is written as if new and then counted only if it was.
	keys, groups := recycle.Spare(t.keys, min(len(ids), len(slots)-t.groups)+1), uint32(t.groups)
	keys = keys[:cap(keys)]
	for i := range missed(ids) {
		key := words[i]
		held := slots[key]
		keys[groups+1] = key
		empty := uint32(int32(held-1) >> 31)
		groups -= empty
		held |= groups & empty
		slots[key], ids[i] = held, held-1
	}
	t.keys, t.groups = keys[:groups+1], int(groups)
}

func (t *wordTable) findOrAdd(hash uint64, words [][]uint64, row int) uint32 {
	slot, id := t.index.probe(t.index.first(hash), hash)
	for ; id != miss; slot, id = t.index.probe(slot+1, hash) {
		var differs uint64
		for w, held := range t.key(id) {
			differs |= held ^ words[w][row]
		}
		if differs == 0 {
			return id
		}
	}
	id, t.keys = uint32(t.groups), recycle.Spare(t.keys, t.width)
	for _, column := range words {
		t.keys = append(t.keys, column[row])
	}
	t.index.set(slot, hash, id)
	if t.groups++; t.groups >= t.index.room {
		t.rehash()
	}
	return id
}

func (t *wordTable) reset() {
	t.groups, t.keys, t.wasLarge = 0, t.keys[:t.width], t.groups > maxFrontGroups
	clear(t.index.slots)
	t.front.release()
}

// release gives up the table's memory, and leaves it as new.
func (t *wordTable) release() {
	recycle.Put(&t.keys)
	recycle.Put(&t.index.slots)
	recycle.Put(&t.hashes)
	for w := range t.block {
		recycle.Put(&t.block[w])
	}
	t.front.release()
	*t = wordTable{}
}

func (t *wordTable) bytes() int64 { return int64(8*cap(t.keys) + 4*cap(t.index.slots)) }
