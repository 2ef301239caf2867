package group

import (
	"iter"
	"math/bits"

	"github.com/sumac/sumac/internal/fault"
	"github.com/sumac/sumac/internal/kernel"
	"github.com/sumac/sumac/internal/vec"
)

// miss is the id of a row whose group has not been found yet.
const miss = ^uint32(0)

// An index finds groups by hash, with linear probing. A slot is 0 if empty.
// Otherwise the bits under mask are the group's id plus one, and the bits
// above are those of its hash, which settle most comparisons without the key.
type index struct {
	slots []uint32
	mask  uint32
	shift uint // of a hash, to its first slot
	room  int  // the groups that fit before it must grow
}

// indexBits sizes an index for the given groups. A key away from its first
// slot costs a mispredicted branch, so an index stays as empty as the cache
// that it fits in can afford.
func indexBits(groups int) (size, room int) {
	const maxBits = 31
	for _, tier := range [...]struct{ from, to, step, sparseness int }{{8, 14, 2, 4}, {15, 18, 1, 3}, {19, 20, 1, 2}, {21, maxBits, 1, 1}} {
		for size = tier.from; size <= tier.to; size += tier.step {
			if room = 1 << (size - tier.sparseness); groups < room {
				return size, room
			}
		}
	}
	panic(fault.Memory("one table cannot hold more than %d groups", room))
}

// resize empties the index and makes room for more than the given groups.
func (x *index) resize(groups int) {
	size, room := indexBits(groups)
	x.slots = vec.Reach(x.slots[:0], 1<<size)
	x.mask, x.shift, x.room = 1<<size-1, uint(64-size), room
}

// candidates sets ids[i] to one more than the id in the first slot of
// hashes[i], or to 0 if that slot cannot hold the key.
func (x *index) candidates(ids []uint32, hashes []uint64) {
	kernel.Candidates(ids, x.slots, hashes, x.shift)
}

// probe returns the first slot, from slot at on, that is empty or may hold the
// key with the given hash, and the id in it or miss.
func (x *index) probe(at uint32, hash uint64) (slot, id uint32) {
	tag := uint32(hash) &^ x.mask
	for ; ; at++ {
		at &= x.mask
		held := x.slots[at]
		if held == 0 {
			return at, miss
		}
		if held^tag <= x.mask {
			return at, held&x.mask - 1
		}
	}
}

func (x *index) first(hash uint64) uint32 { return uint32(hash >> (x.shift & 63)) }

func (x *index) set(slot uint32, hash uint64, id uint32) {
	x.slots[slot] = uint32(hash)&^x.mask | (id + 1)
}

// insertAll adds the distinct keys with ids from first on.
func (x *index) insertAll(first int, hashes []uint64) {
	for i, hash := range hashes {
		at := x.first(hash)
		for x.slots[at] != 0 {
			at = (at + 1) & x.mask
		}
		x.set(at, hash, uint32(first+i))
	}
}

// missed yields the rows whose id is miss.
func missed(ids []uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		var marks [16]uint64
		for lo := 0; lo < len(ids); lo += 64 * len(marks) {
			part := ids[lo:min(lo+64*len(marks), len(ids))]
			kernel.SignBits(marks[:], part)
			for w, word := range marks[:vec.Words(len(part))] {
				for ; word != 0; word &= word - 1 {
					if !yield(lo + w<<6 + bits.TrailingZeros64(word)) {
						return
					}
				}
			}
		}
	}
}
