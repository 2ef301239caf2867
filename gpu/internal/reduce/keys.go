package reduce

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"strings"
)

const (
	// pieceBits is the width of the pieces into which a wide key is cut.
	pieceBits = 31
	// maxDigit leaves room for the two values that no digit takes: a hash table
	// stores digits plus one, and a run starts from all ones.
	maxDigit       = math.MaxUint32 - 2
	maxDirectSlots = 1 << 24
	minHashSlots   = 1 << 10
)

// A piece is part of a key column, as a number below radix, that is packed
// into one of the key's digits.
type piece struct {
	key           int // index into Job.Keys
	form          pieceForm
	shift         int // of a slice
	digit         int
	radix, stride uint64
	isTop         bool // no other piece lies above it in its digit
}

type pieceForm uint8

const (
	whole    pieceForm = iota // the offset from the minimum; after 0 for null, if there are nulls
	presence                  // 0 for null, else 1
	slice                     // some bits of the offset
)

// A keyLayout maps keys to slots.
type keyLayout struct {
	pieces []piece
	digits int
	hashed bool
	slots  int
}

func planKeys(j *Job, stats []Stats, rows, directSlots int) keyLayout {
	var k keyLayout
	product := uint64(1)
	for i, column := range j.Keys {
		for _, p := range cut(&stats[column]) {
			if k.digits == 0 || product*p.radix > maxDigit {
				k.digits++
				product = 1
			}
			p.key = i
			p.digit = k.digits - 1
			p.stride = product
			k.pieces = append(k.pieces, p)
			product *= p.radix
		}
	}
	for i := range k.pieces {
		k.pieces[i].isTop = i == len(k.pieces)-1 || k.pieces[i+1].digit != k.pieces[i].digit
	}
	k.hashed = k.digits > 1 || product > uint64(directSlots)
	k.slots = int(product)
	if k.hashed {
		k.slots = hashSlots(min(j.Groups, rows))
	}
	return k
}

// hashSlots keeps a table of that many groups at most 40% full.
func hashSlots(groups int) int { return max(1<<bits.Len(uint(groups*5/2)), minHashSlots) }

func cut(s *Stats) (pieces []piece) {
	span := s.Max.Sub(s.Min)
	width := unsignedLen(span)
	if width < pieceBits {
		radix := span.LowBits() + 1
		if s.Nulls {
			radix++
		}
		return []piece{{form: whole, radix: radix}}
	}
	for shift := 0; shift < width; shift += pieceBits {
		pieces = append(pieces, piece{form: slice, shift: shift, radix: 1 << min(width-shift, pieceBits)})
	}
	if s.Nulls {
		pieces = append(pieces, piece{form: presence, radix: 2})
	}
	return pieces
}

// hashSeed keeps crafted keys from filling a hash table's probe sequences.
var hashSeed = rand.Uint32()

// keyDigits returns the WGSL for each digit of a row's key.
func (b *builder) keyDigits() []string {
	terms := make([][]string, b.keys.digits)
	for _, p := range b.keys.pieces {
		column := b.job.Keys[p.key]
		stats := &b.stats[column]
		value, valid := b.rank(column), b.valid(column)
		number := "1u"
		switch p.form {
		case whole:
			origin := uint32(stats.Min.LowBits())
			if stats.Nulls {
				origin--
			}
			number = fmt.Sprintf("%s.x - %s", value, b.param(origin))
		case slice:
			number = fmt.Sprintf("bits31(subtract(%s, %s), %du)", value, b.wideParam(intWords(stats.Min)), p.shift)
		case presence:
		}
		term := fmt.Sprintf("select(0u, %s, %s)", number, valid)
		if p.stride > 1 {
			term += " * " + b.param(uint32(p.stride))
		}
		terms[p.digit] = append(terms[p.digit], term)
	}
	digits := make([]string, len(terms))
	for i := range digits {
		digits[i] = strings.Join(terms[i], " + ")
	}
	return digits
}

func intWords(n Int) [4]uint32 {
	lo, hi := n.LowBits(), uint64(n.HighBits())
	return [4]uint32{uint32(lo), uint32(lo >> 32), uint32(hi), uint32(hi >> 32)}
}
