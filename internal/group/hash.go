package group

import (
	"math/rand/v2"

	"github.com/sumac/sumac/internal/kernel"
	"github.com/sumac/sumac/internal/vec"
)

// A seed keys the hash functions. Its Spread is 2^64 over the golden ratio, unless
// a test has zeroed it to make every key collide.
type seed struct{ kernel.Mixer }

func newSeed(a, b uint64) seed { return seed{kernel.Mixer{A: a, B: b, Spread: 0x9e3779b97f4a7c15}} }

// tableSeed differs in every process, so no input can be made to collide.
var tableSeed = newSeed(rand.Uint64(), rand.Uint64())

// hashWords hashes rows of words, given column by column.
func hashWords(hashes []uint64, words [][]uint64) {
	first := words[0]
	if len(words) == 1 {
		tableSeed.HashWords(hashes, first)
	}
	for _, column := range words[1:] {
		tableSeed.HashPairs(hashes, first, column)
		first = hashes
	}
}

// hashRow is hashWords for one row.
func hashRow(words [][]uint64, row int) uint64 {
	hash := words[0][row]
	if len(words) == 1 {
		return tableSeed.Pair(hash, 0)
	}
	for _, column := range words[1:] {
		hash = tableSeed.Pair(hash, column[row])
	}
	return hash
}

// hashTexts hashes a flat vector of text. scratch is as long as out.
func (s *seed) hashTexts(out, scratch []uint64, v *vec.Vector) {
	if _, longest, _ := kernel.LengthRange(v.Offsets); longest > maxInline {
		s.HashTexts(out, v.Data, v.Offsets)
		return
	}
	packText([][]uint64{out, scratch}, v)
	s.HashPairs(out, out, scratch)
}
