package group

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/sumac/sumac/internal/kernel"
	"github.com/sumac/sumac/internal/vec"
)

// A seed keys the hash functions.
type seed [2]uint64

// tableSeed differs in every process, so no input can be made to collide.
var tableSeed = seed{rand.Uint64(), rand.Uint64()}

// spreader is 2^64 over the golden ratio. Multiplying by it moves entropy to
// the top bits, which choose slots and partitions. It is a variable so that a
// test can zero it, and make every key collide.
var spreader uint64 = 0x9e3779b97f4a7c15

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// hashWords hashes rows of words, given column by column.
func hashWords(hashes []uint64, words [][]uint64) {
	s0, s1, spread := tableSeed[0], tableSeed[1], spreader
	first := words[0][:len(hashes)]
	if len(words) == 1 {
		for i, word := range first {
			hashes[i] = fold(word^s0, s1) * spread
		}
		return
	}
	for _, column := range words[1:] {
		for i, word := range column[:len(hashes)] {
			hashes[i] = fold(first[i]^s0, word^s1) * spread
		}
		first = hashes
	}
}

// hashRow is hashWords for one row.
func hashRow(words [][]uint64, row int) uint64 {
	hash := words[0][row]
	if len(words) == 1 {
		return fold(hash^tableSeed[0], tableSeed[1]) * spreader
	}
	for _, column := range words[1:] {
		hash = fold(hash^tableSeed[0], column[row]^tableSeed[1]) * spreader
	}
	return hash
}

// hashText hashes data[from:to].
func (s *seed) hashText(data []byte, from, to int) uint64 {
	text := data[from:to]
	if len(text) <= maxInline {
		low, high := inlineWords(data, from, to)
		return fold(low^s[0], high^s[1])
	}
	// Two chains, so that long text is not held up by the multiplier's latency.
	s0, s1 := s[0], s[1]
	h, g, last := s1+uint64(len(text)), s0, (*[16]byte)(text[len(text)-16:])
	for ; len(text) > 32; text = text[32:] {
		h, g = absorb((*[16]byte)(text), s0, h), absorb((*[16]byte)(text[16:]), s1, g)
	}
	if len(text) > 16 {
		h = absorb((*[16]byte)(text), s0, h)
	}
	return absorb(last, g, h)
}

func absorb(text *[16]byte, a, b uint64) uint64 {
	hi, lo := bits.Mul64(binary.LittleEndian.Uint64(text[:8])^a, binary.LittleEndian.Uint64(text[8:])^b)
	return hi ^ lo
}

// hashLongTexts hashes a flat vector of text of any length. It is the first to
// read the text, so it asks for it ahead.
func (s *seed) hashLongTexts(out []uint64, v *vec.Vector, spread uint64) {
	const batch, ahead = 8, 2048
	data, offsets := v.Data, v.Offsets[:len(out)+1]
	for lo := 0; lo < len(out); lo += batch {
		hi := min(lo+batch, len(out))
		kernel.PrefetchAll(data[min(int(offsets[lo])+ahead, len(data)):min(int(offsets[hi])+ahead, len(data))])
		for i := lo; i < hi; i++ {
			out[i] = s.hashText(data, int(offsets[i]), int(offsets[i+1])) * spread
		}
	}
}

// hashTexts hashes a flat vector of text. scratch is as long as out.
func (s *seed) hashTexts(out, scratch []uint64, v *vec.Vector) {
	if _, longest, _ := kernel.LengthRange(v.Offsets); longest > maxInline {
		s.hashLongTexts(out, v, 1)
		return
	}
	packText([][]uint64{out, scratch}, v)
	for i, high := range scratch[:len(out)] {
		out[i] = fold(out[i]^s[0], high^s[1])
	}
}

// A Hasher hashes keys by value, whatever their encoding, so that all workers
// send a key to the same partition. Use the top bits. It belongs to one goroutine.
type Hasher struct {
	seed    seed
	column  []uint64
	high    []uint64
	lanes   laneScratch
	entries []entryHashes
}

// entryHashes are the hashes of a dictionary's entries.
type entryHashes struct {
	dict   *vec.Vector
	hashes []uint64
}

// NewHasher returns a hasher. Equal seeds give equal hashes on every machine.
func NewHasher(key uint64) *Hasher {
	const odd = 0xd1342543de82ef95
	return &Hasher{seed: seed{fold(key^odd, odd) + odd, fold(^key, odd) ^ odd>>1}}
}

// Hash sets hashes[i] to the hash of row i of the keys.
func (h *Hasher) Hash(hashes []uint64, keys []*vec.Vector) {
	const null = 0x2545f4914f6cdd1d
	h.column, h.entries = vec.Resize(h.column, len(hashes)), vec.Reach(h.entries, len(keys))
	clear(hashes)
	for c, v := range keys {
		column := h.column
		if v.Dict == nil {
			h.words(column, v)
		} else {
			cached := &h.entries[c]
			if cached.dict != v.Dict {
				cached.dict, cached.hashes = v.Dict, vec.Resize(cached.hashes, v.Dict.Len)
				h.words(cached.hashes, v.Dict)
			}
			vec.Gather(column, cached.hashes, v.Codes)
		}
		for i := range v.Valid.Unset(v.Len) {
			column[i] = null
		}
		s0, s1, spread := h.seed[0], h.seed[1], spreader
		for i, word := range column[:len(hashes)] {
			hashes[i] = fold(word^s0, hashes[i]^s1) * spread
		}
	}
}

// words reduces each value of a flat vector to one word.
func (h *Hasher) words(out []uint64, v *vec.Vector) {
	switch v.Kind {
	case vec.Null:
	case vec.Bytes:
		h.high = vec.Resize(h.high, len(out))
		h.seed.hashTexts(out, h.high, v)
	case vec.Int128:
		halves := vec.Cast[uint64](v.Data)
		for i := range out {
			out[i] = fold(halves[2*i]^h.seed[0], halves[2*i+1]^h.seed[1])
		}
	default:
		l := h.lanes.lane(v, 0)
		vec.Convert(out, l.narrow)
		copy(out, vec.Cast[uint64](l.wide))
	}
}
