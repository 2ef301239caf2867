//go:build unix

package kernel

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"runtime/debug"
	"testing"
)

// A call runs a kernel on n rows of the arena's memory, and returns its results.
type call func(y *arena, n int) any

func (y *arena) int32() int32 { return int32(y.int64() >> (32 * y.IntN(2))) }

func (y *arena) int64() int64 {
	edges := [...]int64{0, -1, math.MinInt64, math.MaxInt64, math.MinInt32, math.MaxInt32}
	if i := y.IntN(200); i < len(edges) {
		return edges[i]
	}
	return int64(y.Uint64()) >> y.IntN(64)
}

func (y *arena) float64() float64 { return anyFloat(y.Rand) }

func (y *arena) below(n int) func() uint32 { return func() uint32 { return uint32(y.IntN(n)) } }

// rarely gives usual values, and in half of all runs about one odd one in n.
func rarely[T any](y *arena, n int, usual, odd func() T) func() T {
	never := y.IntN(2) == 0
	return func() T {
		if never || y.IntN(n+1) > 0 {
			return usual()
		}
		return odd()
	}
}

// idTable has ids of at most a byte, of a little more, or of any size.
func (y *arena) idTable(n int) []uint32 {
	entries, most := 1+y.IntN(150), []uint32{255, 255, 257, 1 << 30}[y.IntN(4)]
	return allocate(y, entries, rarely(y, n, func() uint32 { return 1 + y.Uint32N(most) }, y.below(1)))
}

func (y *arena) field() *Field { return &Field{y.int64(), y.Uint64N(64), y.Uint64() * y.Uint64N(2)} }

func (y *arena) offsets(n, longest int) []int32 {
	at := int32(y.IntN(5))
	return allocate(y, n+1, func() int32 { at += int32(y.IntN(longest + 1)); return at })
}

func (y *arena) splittable(s *Splitter, n int) []float64 {
	return allocate(y, n, rarely(y, n, func() float64 { return fitting(y.Rand, s) }, y.float64))
}

// oneNaN hides the payloads of NaNs, which the tiers need not agree on.
func oneNaN(columns ...[]float64) any {
	for _, v := range columns {
		for i := range v {
			if math.IsNaN(v[i]) {
				v[i] = math.NaN()
			}
		}
	}
	return nil
}

// compareConfirmText gives each row a key of its own, of which some are spoiled.
func compareConfirmText(y *arena, n int) any {
	n %= 300
	offsets := y.offsets(n, 100>>y.IntN(3))
	data := allocate(y, int(offsets[n])+y.IntN(2*TextSlack), func() byte { return byte(y.Uint32()) })
	keys, ends := allocate(y, int(offsets[n])+TextSlack, func() byte { return 0 }), allocate[uint64](y, n+1, nil)
	copy(keys, data)
	for i, offset := range offsets {
		ends[i] = uint64(offset)
		keys[y.IntN(len(keys))] ^= byte(y.IntN(2))
	}
	ids, starts := allocate[uint32](y, n, nil), allocate(y, n+TextLead, y.Uint64)
	for i := range ids {
		ids[i] = uint32(max(i-y.IntN(9)/8, 0))
		starts[i] = ends[ids[i]]
	}
	ConfirmText(ids, keys, starts, ends, data, offsets)
	return nil
}

var farTable = make([]uint32, farBytes/4)

// calls has every exported function that reaches assembly.
var calls = map[string]call{
	"RangeInt32": func(y *arena, n int) any { return fmt.Sprint(RangeInt32(allocate(y, n, y.int32))) },
	"RangeInt64": func(y *arena, n int) any { return fmt.Sprint(RangeInt64(allocate(y, n, y.int64))) },
	"SumInt32":   func(y *arena, n int) any { return SumInt32(allocate(y, n, y.int32)) },
	"SumInt64":   func(y *arena, n int) any { return SumInt64(allocate(y, n, y.int64)) },
	"Distances32": func(y *arena, n int) any {
		Distances32(allocate[uint32](y, n, nil), allocate(y, n, y.int32), -y.Int32N(1000), 1<<y.IntN(31))
		return nil
	},
	"Distances64": func(y *arena, n int) any {
		Distances64(allocate[uint32](y, n, nil), allocate(y, n, y.int64), -y.Int64N(1000), 1<<y.IntN(31))
		return nil
	},
	"SelectPresent": func(y *arena, n int) any {
		rows := allocate[int32](y, n, nil)
		words := 1 + y.IntN(8)
		count := SelectPresent(rows, allocate(y, words, y.Uint64), allocate(y, n, y.below(words*64)))
		clear(rows[count:])
		return count
	},
	"LengthRange": func(y *arena, n int) any {
		offsets := y.offsets(n, 1000)
		if y.IntN(2) == 0 {
			offsets[y.IntN(n+1)] = y.int32()
		}
		return fmt.Sprint(LengthRange(offsets))
	},
	"FloatKeys": func(y *arena, n int) any {
		FloatKeys(allocate[int64](y, n, nil), allocate(y, n, y.float64), -y.Int64N(2))
		return nil
	},
	"LeastFloatKey": func(y *arena, n int) any { return LeastFloatKey(allocate(y, n, y.float64), -y.Int64N(2)) },
	"WidenInt32":    func(y *arena, n int) any { WidenInt32(allocate[int64](y, n, nil), allocate(y, n, y.int32)); return nil },
	"WidenInt32Plus": func(y *arena, n int) any {
		WidenInt32Plus(allocate[int64](y, n, nil), allocate(y, n, y.int32), y.int64())
		return nil
	},
	"WidenFloat32": func(y *arena, n int) any {
		wide := allocate[float64](y, n, nil)
		WidenFloat32(wide, allocate(y, n, func() float32 { return math.Float32frombits(uint32(y.int32())) }))
		return oneNaN(wide)
	},
	"DotFloat32": func(y *arena, n int) any {
		return fmt.Sprint(DotFloat32(allocate(y, n, y.Float32), allocate(y, n, y.NormFloat64), 0x1.8p20, 0x1.8p18))
	},
	"DotFloat64": func(y *arena, n int) any {
		return fmt.Sprint(DotFloat64(allocate(y, n, y.NormFloat64), allocate(y, n, y.NormFloat64), 0x1.8p20, 0x1.8p22))
	},
	"MultiplyInt32": func(y *arena, n int) any {
		MultiplyInt32(allocate[int64](y, n, nil), allocate(y, n, y.int32), allocate(y, n, y.int32))
		return nil
	},
	"AddInt64": func(y *arena, n int) any { AddInt64(allocate(y, n, y.int64), allocate(y, n, y.int64)); return nil },
	"NarrowInt128": func(y *arena, n int) any {
		words, spoil := allocate(y, 2*n, y.int64), rarely(y, n, func() int64 { return 0 }, func() int64 { return 1 << y.IntN(64) })
		for i := range n {
			words[2*i+1] = words[2*i]>>63 ^ spoil()
		}
		return NarrowInt128(allocate[int64](y, n, nil), words)
	},
	"ScatterBefore": func(y *arena, n int) any {
		width, groups, small := 1<<y.IntN(3), 1+y.IntN(40), func() int64 { return y.int64() >> 14 }
		stride := width + y.IntN(3)
		table := allocate(y, (groups-1)*stride+width, small)
		columns := allocateColumns(y, width, n, rarely(y, n, small, func() int64 { return 1<<62 - y.Int64N(2)<<63 }))
		var next Upcoming
		ExpectAfter(&next, allocate[float64](y, y.IntN(3)*n/2, nil))
		return ScatterBefore(next, table, stride, allocate(y, n, y.below(groups)), columns)
	},
	"Split": func(y *arena, n int) any {
		s := splitter(1 + y.IntN(MaxLimbs))
		limbs, misfits := allocateColumns[int64](y, s.Limbs, n, nil), allocate[uint64](y, (n+63)/64, nil)
		found := s.Split(limbs, misfits, y.splittable(s, n))
		for i := range n {
			for _, limb := range limbs {
				limb[i] *= int64(^misfits[i/64] >> (i % 64) & 1) // a misfit's parts are arbitrary
			}
		}
		return found
	},
	"SumSplit": func(y *arena, n int) any {
		s := splitter(1 + y.IntN(MaxSumLimbs))
		sums, fits := s.SumSplit(nil, y.splittable(s, n*(1+y.IntN(3))))
		if !fits {
			return false
		}
		return fmt.Sprint(sums)
	},
	"Spread": func(y *arena, n int) any {
		Spread(allocateColumns[int64](y, SpreadLimbs, n, nil), allocate[uint32](y, n, nil), allocate(y, n, y.float64), -1074-y.IntN(927))
		return nil
	},
	"Gather32": func(y *arena, n int) any {
		Gather32(allocate[uint32](y, n, nil), allocate(y, 61, y.Uint32), allocate(y, n, func() int32 { return y.Int32N(61) }))
		return nil
	},
	"Gather64": func(y *arena, n int) any {
		Gather64(allocate[uint64](y, n, nil), allocate(y, 61, y.Uint64), allocate(y, n, func() int32 { return y.Int32N(61) }))
		return nil
	},
	"GatherText": func(y *arena, n int) any {
		offsets := y.offsets(61, 40)
		src := allocate(y, int(offsets[61])+y.IntN(2*TextWord), func() byte { return byte(y.Uint32()) })
		rows := allocate(y, n, func() int32 { return y.Int32N(61) })
		return GatherText(allocate[byte](y, y.IntN(30*n+1), nil), allocate[int32](y, n, nil), y.IntN(3), src, offsets, rows)
	},
	"HashWords": func(y *arena, n int) any {
		(&Mixer{y.Uint64(), y.Uint64(), y.Uint64()}).HashWords(allocate[uint64](y, n, nil), allocate(y, n, y.Uint64))
		return nil
	},
	"HashPairs": func(y *arena, n int) any {
		(&Mixer{y.Uint64(), y.Uint64(), y.Uint64()}).HashPairs(allocate[uint64](y, n, nil), allocate(y, n, y.Uint64), allocate(y, n, y.Uint64))
		return nil
	},
	"Probe": func(y *arena, n int) any {
		width, word := 1+y.IntN(3), func() uint64 { return y.Uint64N(4) << (62 * y.IntN(2)) }
		columns, hashes, rows := allocateColumns(y, width, n, word), allocate[uint64](y, n, nil), allocate[int32](y, n, nil)
		for i := range n {
			hashes[i], rows[i] = (columns[0][i]+columns[width-1][i]>>62)*0x9e3779b97f4a7c15, int32(y.IntN(n))
		}
		limit, ids := 1+y.IntN(60), allocate(y, n, y.Uint32)
		table := Table{Slots: allocate(y, 64, y.below(1)), Keys: allocate(y, (limit+1)*width, word), Shift: 58, Limit: limit}
		done := table.Probe(ids, rows, hashes, columns)
		return fmt.Sprint(done, table.Groups)
	},
	"PrefetchRows":  func(y *arena, n int) any { PrefetchRows(farTable, 3, allocate(y, n, y.Uint32)); return nil },
	"PrefetchSlots": func(y *arena, n int) any { PrefetchSlots(farTable, allocate(y, n, y.Uint64), 9); return nil },
	"HashTexts": func(y *arena, n int) any {
		offsets := y.offsets(n%300, 100>>y.IntN(3))
		data := allocate(y, int(offsets[n%300])+y.IntN(20), func() byte { return byte(y.Uint32()) })
		(&Mixer{y.Uint64(), y.Uint64(), y.Uint64()}).HashTexts(allocate[uint64](y, n%300, nil), data, offsets)
		return nil
	},
	"ConfirmText": compareConfirmText,
	"TopBytes":    func(y *arena, n int) any { TopBytes(allocate[uint8](y, n, nil), allocate(y, n, y.Uint64)); return nil },
	"Ones": func(y *arena, n int) any {
		rarity, dst := y.IntN(8), allocate[int32](y, 8*(n%300), nil)
		count := Ones(dst, allocate(y, n%300, func() uint64 {
			word := uint64(eachByte)
			for range rarity {
				word &= y.Uint64()
			}
			return word
		}))
		clear(dst[count:]) // they are arbitrary
		return count
	},
	"SplitExpansion": func(y *arena, n int) any {
		s, e := splitter(1+y.IntN(MaxLimbs)), Pair+Expansion(y.IntN(4))
		limbs, misfits := allocateColumns[int64](y, s.Limbs, n, nil), allocate[uint64](y, (n+63)/64, nil)
		draw := func() float64 { return factor(y.Rand, s, e) }
		a, b := allocate(y, n, draw), allocate(y, n, draw)
		if e >= Cube {
			b = a
		}
		found := s.SplitExpansion(e, limbs, misfits, a, b)
		for i := range n {
			for _, limb := range limbs {
				limb[i] *= int64(^misfits[i/64] >> (i % 64) & 1)
			}
		}
		return found
	},
	"PackInt32": func(y *arena, n int) any {
		return y.field().PackInt32(allocate(y, n, y.Uint64), allocate(y, n, y.int32))
	},
	"PackInt64": func(y *arena, n int) any {
		return y.field().PackInt64(allocate(y, n, y.Uint64), allocate(y, n, y.int64))
	},
	"PackText": func(y *arena, n int) any {
		width := 1 + y.IntN(2)
		offsets := y.offsets(n, 8*width-1)
		data := allocate(y, int(offsets[n])+16*y.IntN(2)+y.IntN(2)*y.IntN(128), func() byte { return byte(y.Uint32()) })
		return PackText(allocateColumns[uint64](y, width, n, nil), data, offsets)
	},
	"Lookup32": func(y *arena, n int) any {
		table := y.idTable(n)
		return Lookup32(allocate[uint32](y, n, nil), table, allocate(y, n, func() int32 { return int32(y.IntN(len(table))) }))
	},
	"Lookup64": func(y *arena, n int) any {
		table := y.idTable(n)
		return Lookup64(allocate[uint32](y, n, nil), table, allocate(y, n, func() uint64 { return uint64(y.IntN(len(table))) }))
	},
	"Candidates": func(y *arena, n int) any {
		size := 2 * BucketSlots << y.IntN(9)
		slots, hashes, shift := allocate(y, size, y.Uint32), allocate(y, n, y.Uint64), uint(bits.LeadingZeros64(uint64(size-1)))
		for _, hash := range hashes[:n/2] {
			slots[hash>>shift] = uint32(hash) ^ uint32(y.IntN(size))
		}
		Candidates(allocate[uint32](y, n, nil), slots, hashes, shift)
		return nil
	},
	"Find": func(y *arena, n int) any {
		width, word := 1+y.IntN(2), func() uint64 { return y.Uint64N(2) << (63 * y.IntN(2)) }
		front := Front{[2]uint64{y.Uint64() | 1, y.Uint64() | 1}, 60, allocate(y, 16, func() uint16 { return uint16(y.IntN(9)) })}
		front.Find(allocate[uint32](y, n, nil), allocate(y, 9*width, word), allocateColumns(y, width, n, word))
		return nil
	},
	"ScatterInt32": func(y *arena, n int) any {
		groups, stride := 1+y.IntN(40), 1+y.IntN(3)
		table := allocate(y, (groups-1)*stride+1, rarely(y, groups, func() int64 { return y.int64() >> 14 }, func() int64 { return 1<<62 - 9 }))
		return ScatterInt32(table, stride, allocate(y, n, y.below(groups)), allocate(y, n, y.int32))
	},
	"ScatterOnes": func(y *arena, n int) any {
		groups, stride := 1+y.IntN(40), 1+y.IntN(3)
		ScatterOnes(allocate(y, (groups-1)*stride+1, y.int64), stride, allocate(y, n, y.below(groups)))
		return nil
	},
	"ShiftInt32": func(y *arena, n int) any {
		ShiftInt32(allocate[int32](y, n, nil), allocate(y, n, y.int32), y.int32())
		return nil
	},
	"LowBytes":    func(y *arena, n int) any { LowBytes(allocate[uint8](y, n, nil), allocate(y, n, y.int32)); return nil },
	"PrefetchAll": func(y *arena, n int) any { PrefetchAll(allocate[byte](y, n, nil)); return nil },
	"Confirm": func(y *arena, n int) any {
		width, word := 1+y.IntN(3), func() uint64 { return y.Uint64N(2) << (63 * y.IntN(2)) }
		Confirm(allocate(y, n, y.below(9)), allocate(y, 9*width, word), allocateColumns(y, width, n, word))
		return nil
	},
	"SpanFloat32": func(y *arena, n int) any { return SpanFloat32(allocate(y, n, y.nearFloat32(n))) },
	"SpanFloat64": func(y *arena, n int) any { return SpanFloat64(allocate(y, n, y.nearFloat64(n))) },
	"SumFloat32":  compareSumFloat32,
	"SumFloat64":  compareSumFloat64,
	"AddFloat32": func(y *arena, n int) any {
		lanes := allocate(y, n, y.float64)
		AddFloat32(lanes, allocate(y, n, y.nearFloat32(n)))
		return oneNaN(lanes)
	},
	"AddFloat64": func(y *arena, n int) any {
		lanes := allocateColumns(y, 2, n, y.nearFloat64(n))
		AddFloat64(lanes[0], lanes[1], allocate(y, n, y.nearFloat64(n)))
		return oneNaN(lanes...)
	},
	"AddInt32": func(y *arena, n int) any { AddInt32(allocate(y, n, y.int64), allocate(y, n, y.int32)); return nil },
	"Least32":  func(y *arena, n int) any { return y.order().Least32(allocate(y, n, y.int32)) },
	"Least64":  func(y *arena, n int) any { return y.order().Least64(allocate(y, n, y.int64)) },
	"Lower32": func(y *arena, n int) any {
		y.order().Lower32(allocate(y, n, y.int32), allocate(y, n, y.int32))
		return nil
	},
	"Lower64": func(y *arena, n int) any {
		y.order().Lower64(allocate(y, n, y.int64), allocate(y, n, y.int64))
		return nil
	},
	"ClassifyText": func(y *arena, n int) any {
		text := allocate(y, n%40*TextBlockBytes, func() byte { return "a;\n\"\xbb"[y.IntN(5)] })
		ClassifyText(allocate[TextBlock](y, n%40, nil), text, ';')
		return nil
	},
	"SeparatorPositions": func(y *arena, n int) any {
		blocks := allocate(y, n%20, func() TextBlock { return TextBlock{Separators: uint64(y.int64())} })
		dst := allocate[int32](y, (len(blocks)+1)*TextBlockBytes, nil)
		count := SeparatorPositions(dst, blocks, n)
		clear(dst[count:]) // they are arbitrary
		return count
	},
	"WidenInt64": func(y *arena, n int) any {
		WidenInt64(allocate[int64](y, 2*n, nil), allocate(y, n, y.int64))
		return nil
	},
	"AddSmall128":      compareSmall128(AddSmall128, 63),
	"SubtractSmall128": compareSmall128(SubtractSmall128, 63),
	"MultiplySmall128": compareSmall128(MultiplySmall128, 32),
	"Gather128":        compareGather128,
	"Translate32":      compareTranslate32,
	"ReadSequences":    compareReadSequences,
	"CopySequences":    compareCopySequences,
	"UnpackRuns":       compareUnpackRuns,
	"CopyPrefixed":     compareCopyPrefixed,
	"ExpandSnappy":     compareExpandSnappy,
	"SignBits": func(y *arena, n int) any {
		SignBits(allocate[uint64](y, (n+63)/64, nil), allocate(y, n, y.Uint32))
		return nil
	},
}

func TestAssemblyMatchesGo(t *testing.T) {
	if Best() == Portable {
		t.Skip("this build or processor runs no assembly")
	}
	const step = 16 // rows, in most of the assembly
	lengths := []int{255, 256, 257, 1023, 2047, 2048}
	for n := range 5*step + 2 {
		lengths = append(lengths, n)
	}
	for name, run := range calls {
		t.Run(name, func(t *testing.T) {
			defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
			y := newArena(t)
			for _, n := range lengths {
				for place := range 18 {
					compareTiers(t, y, run, n, place/2, place%2 == 0)
				}
			}
		})
	}
}

func compareTiers(t *testing.T, y *arena, run call, n, gap int, atEnd bool) {
	where := fmt.Sprintf("%d rows, %d from the guard page (at the end: %v)", n, gap, atEnd)
	defer func() {
		if r := recover(); r != nil {
			t.Fatalf("%s: %v", where, r)
		}
	}()
	outcome := func() (any, []byte) {
		y.reset(uint64(n<<8|gap), gap, atEnd)
		return run(y, n), y.memory()
	}
	defer Limit(Limit(Portable))
	want, wantMemory := outcome()
	for tier := Best(); tier != Portable; tier = tiers[tier].below {
		Limit(tier)
		got, gotMemory := outcome()
		if got != want {
			t.Fatalf("%s: %s returns %v, and Go %v", where, tier, got, want)
		}
		if !bytes.Equal(gotMemory, wantMemory) {
			t.Fatalf("%s: %s and Go leave different memory", where, tier)
		}
	}
}

func TestEveryKernelIsCompared(t *testing.T) {
	for _, name := range kernelsInSource(t) {
		if calls[name] == nil {
			t.Errorf("%s reaches assembly, so it needs an entry in calls", name)
		}
	}
}
