package expr

import (
	"sync"
	"unsafe"

	"github.com/sumac/sumac/internal/vec"
)

// ones has a 1 in every byte.
const ones = 0x0101010101010101

// trueRows returns dst holding a byte for each row of a flat boolean vector: 1
// where it is true and not null, and 0 elsewhere, up to a whole word.
func trueRows(dst []uint64, v *vec.Vector, rows int) []uint64 {
	if dst = vec.Resize(dst, (rows+7)/8); rows == 0 {
		return dst
	}
	dst[len(dst)-1] = 0
	copy(vec.Cast[uint8](dst), v.Data[:rows])
	if v.Valid != nil {
		for i, eight := range vec.Cast[uint8](v.Valid)[:len(dst)] {
			dst[i] &= vec.Spread(eight)
		}
	}
	return dst
}

// notRuledOut is trueRows, with the rows that failed too.
func notRuledOut(dst []uint64, s *step, rows int) []uint64 {
	dst = trueRows(dst, s.flatten(), rows)
	for i := range s.frame.ok.bits.Unset(rows) {
		vec.Cast[uint8](dst)[i] = 1
	}
	return dst
}

func countOnes(words []uint64) (count int) {
	for _, word := range words {
		count += int(word * ones >> 56)
	}
	return count
}

// positions lists the set bits of each byte, as pairs of int32.
var positions = sync.OnceValue(func() *[256][4]uint64 {
	table := new([256][4]uint64)
	for eight := range table {
		list := vec.Cast[int32](table[eight][:])[:0]
		for k := range int32(8) {
			if eight>>k&1 != 0 {
				list = append(list, k)
			}
		}
	}
	return table
})

// selectOnes returns dst holding the numbers of the bytes that are 1. It writes
// eight candidates at a time, and moves on by as many as were real.
func selectOnes(dst []int32, words []uint64) []int32 {
	dst = vec.Resize(dst, 8*len(words)+8)
	table, n := positions(), 0
	for i := 0; i < len(words); i++ {
		if i&3 == 0 && i+4 <= len(words) && words[i]|words[i+1]|words[i+2]|words[i+3] == 0 {
			i += 3
			continue
		}
		list, base := &table[vec.Pack(words[i])], uint64(8*i)*(1<<32+1)
		pairs := asPairs((*[8]int32)(dst[n:]))
		pairs[0], pairs[1], pairs[2], pairs[3] = list[0]+base, list[1]+base, list[2]+base, list[3]+base
		n += int(words[i] * ones >> 56)
	}
	return dst[:n]
}

func asPairs(p *[8]int32) *[4]uint64 { return (*[4]uint64)(unsafe.Pointer(p)) }
