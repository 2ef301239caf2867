package text

import "math/bits"

const blockBytes = 64

// A block has a bit for each of 64 bytes of text, lowest first.
type block struct {
	separators uint64 // delimiters and line feeds
	lineFeeds  uint64
	quotes     uint64
}

// classifyGo fills the blocks from data, which has 64 bytes for each.
func classifyGo(blocks []block, data []byte, delimiter byte) {
	for i := range blocks {
		var b block
		for shift := 0; shift < blockBytes; shift += 8 {
			word := le.Uint64(data[i*blockBytes+shift:])
			b.separators |= equalBytes(word, delimiter) << shift
			b.lineFeeds |= equalBytes(word, '\n') << shift
			b.quotes |= equalBytes(word, '"') << shift
		}
		b.separators |= b.lineFeeds
		blocks[i] = b
	}
}

// equalBytes has bit i set if byte i of word is c.
func equalBytes(word uint64, c byte) uint64 {
	x := word ^ uint64(c)*eachByte
	zeros := ^(x&^highBits + 0x7f*eachByte | x) & highBits
	return zeros >> 7 * 0x0102040810204080 >> 56
}

// positionsGo writes where the blocks' separators are, the first block being at
// pos, and returns how many there are. Dst has 64 entries for each block, and 64 more.
func positionsGo(dst []int32, blocks []block, pos int) (count int) {
	for i := range blocks {
		for mask := blocks[i].separators; mask != 0; mask &= mask - 1 {
			dst[count] = int32(pos + i*blockBytes + bits.TrailingZeros64(mask))
			count++
		}
	}
	return count
}
