package group

import (
	"github.com/sumac/sumac/internal/kernel"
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
	hashes     []uint64
	block      [][]uint64
}

// key returns a group's words.
func (t *wordTable) key(group uint32) []uint64 { return t.keys[(int(group)+1)*t.width:][:t.width] }

// columns returns scratch for a block's words, column by column.
func (t *wordTable) columns(rows int) [][]uint64 {
	t.block = vec.Reach(t.block, t.width)
	for w := range t.width {
		t.block[w] = vec.Resize(t.block[w], rows)
	}
	return t.block[:t.width]
}

// replace gives the groups new keys, laid out as t.keys is, and indexes them.
// directBits is negative to hash them.
func (t *wordTable) replace(keys []uint64, width, directBits int) {
	t.keys, t.width, t.directBits = keys, width, directBits
	if directBits < 0 {
		t.rehash()
		return
	}
	t.index.slots = vec.Reach(t.index.slots[:0], 1<<directBits)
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
	scratch, columns := make([]uint64, (t.width+1)*size), make([][]uint64, t.width)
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
	if t.directBits >= 0 {
		t.assignDirect(ids, words[0])
		return
	}
	t.hashes = vec.Resize(t.hashes, len(ids))
	hashWords(t.hashes, words)
	t.index.candidates(ids, t.hashes)
	kernel.Confirm(ids, t.keys, words)
	for i := range missed(ids) {
		ids[i] = t.findOrAdd(t.hashes[i], words, i)
	}
}

func (t *wordTable) assignDirect(ids []uint32, words []uint64) {
	slots := t.index.slots
	if !kernel.Lookup64(ids, slots, words) {
		return
	}
	for i := range missed(ids) {
		key := words[i]
		if slots[key] == 0 {
			t.groups++
			t.keys, slots[key] = append(vec.Spare(t.keys, 1), key), uint32(t.groups)
		}
		ids[i] = slots[key] - 1
	}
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
	id, t.keys = uint32(t.groups), vec.Spare(t.keys, t.width)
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
	t.groups, t.keys = 0, t.keys[:t.width]
	clear(t.index.slots)
}

func (t *wordTable) bytes() int64 { return int64(8*cap(t.keys) + 4*cap(t.index.slots)) }
