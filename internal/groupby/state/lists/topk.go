package lists

import (
	"math"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/base/recycle"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/groupby/state/sums"
	"github.com/sumac/sumac/internal/kernel"
)

// maxSlots is the largest k for which every group gets k fixed slots. They then fill one
// cache line.
const maxSlots = 8

// TopK is the k largest values of a column, with repeats and without
// NaN. -0 is below 0. Its accumulator is a Finisher.
//
// Its Arrow form is its result: a list of the values, largest first, or null if
// there are none.
func TopK(x state.Arg, k int) state.Spec { return extremesSpec(state.KindTopK, x, k, -1) }

// BottomK is as TopK, for the smallest values, smallest first.
func BottomK(x state.Arg, k int) state.Spec { return extremesSpec(state.KindBottomK, x, k, 0) }

// extremesSpec keeps the k values whose sort keys, xored with flip, are least.
func extremesSpec(kind string, x state.Arg, k int, flip int64) state.Spec {
	spec := state.Spec{Kind: kind, Param: strconv.Itoa(k), Args: []state.Arg{x}, Stored: arrow.ListOf(x.Type)}
	if state.HasSortKey(vec.KindOf(x.Type)) && k <= maxSlots {
		spec.GroupBytes = 8 * k
		spec.New = func(set *state.Set) state.Accumulator { return &topSlots{set: set, arg: x.Index, k: k, flip: flip} }
	} else {
		spec.GroupBytes = 16
		spec.New = func(set *state.Set) state.Accumulator {
			return &topList{ValueLists: NewValueLists(set, x.Type, 0), arg: x.Index, k: k, flip: flip}
		}
	}
	return spec
}

// checkTop returns an error if a stored list cannot be a top k.
func checkTop(stored *vec.Vector, k int) error {
	values := stored.Children[0]
	for i := range stored.Len {
		lo, hi := state.ElementsOf(stored, i)
		damaged := hi-lo > k || state.AnyNull(lo, hi, values)
		for row := lo; row < hi && state.IsFloat(values.Kind); row++ {
			damaged = damaged || state.IsNaN(values, row)
		}
		if damaged {
			return fault.Input("a stored top %d has too many values, a null or a NaN", k)
		}
	}
	return nil
}

// topSlots is the top or bottom k for a small k. Each group has k slots, which hold its
// sort keys xored with flip, in ascending order, so the best value comes first. NaN is
// given the same word as an empty slot, noValue, and is never kept.
type topSlots struct {
	set    *state.Set
	arg, k int
	flip   int64
	slots  []int64
	// worst counts each group's values with the worst possible sort key. Their word is
	// noValue too, so the slots cannot show them.
	worst sums.NullCounter
}

const noValue = math.MaxInt64

func (t *topSlots) Grow(groups int) {
	old := len(t.slots)
	t.slots = vec.Reach(t.slots, groups*t.k)
	for i := old; i < len(t.slots); i++ {
		t.slots[i] = noValue
	}
	t.worst.Grow(groups)
}

func (t *topSlots) Update(ids []uint32, b *state.Block) error {
	v := b.Args[t.arg]
	w := t.set.Scratch()
	words := w.Column(v.Len)
	if state.IsFloat(v.Kind) {
		kernel.FloatKeys(words, state.BlockFloats(w, v), t.flip)
	} else {
		for i, key := range state.BlockSortKeys(w, v) {
			words[i] = key ^ t.flip
			if key^t.flip == noValue && !v.IsNull(i) {
				t.worst.Add(state.GroupOf(ids, i), 1)
			}
		}
	}
	for i := range v.Valid.Unset(v.Len) {
		words[i] = noValue
	}
	switch {
	case ids == nil:
		if least, _ := kernel.RangeInt64(words); least < t.slots[t.k-1] {
			t.insert(0, words)
		}
	case t.k == 2:
		keepTwo(t.slots, ids, words)
	default:
		passed := state.ScratchOf[int32](w, v.Len)
		n := 0
		for i, id := range ids {
			passed[n] = int32(i)
			n += state.OneIf(words[i] < t.slots[int(id)*t.k+t.k-1])
		}
		for _, i := range passed[:n] {
			t.insert(ids[i], words[i:i+1])
		}
	}
	return nil
}

// keepTwo is the update for k = 2. It inserts every row, without first testing whether
// it is large enough: in small groups that branch would often be mispredicted.
func keepTwo(slots []int64, ids []uint32, words []int64) {
	for i, word := range words[:len(ids)] {
		pair := (*[2]int64)(slots[2*int(ids[i]):])
		first, second := pair[0], pair[1]
		pair[0], pair[1] = min(first, word), min(second, max(first, word))
	}
}

func (t *topSlots) of(group uint32) []int64 { return t.slots[int(group)*t.k:][:t.k] }

func (t *topSlots) insert(group uint32, words []int64) {
	slots := t.of(group)
	for _, word := range words {
		for j, held := range slots {
			slots[j], word = min(held, word), max(held, word)
		}
	}
}

func (t *topSlots) Merge(ids []uint32, from state.Accumulator, groups []uint32) error {
	other := from.(*topSlots)
	for i, g := range groups {
		t.insert(ids[i], other.of(g))
	}
	return t.worst.Merge(ids, &other.worst, groups)
}

func (t *topSlots) Store(groups []uint32, out *vec.Buffer) error {
	elements := out.Child(0)
	keys := recycle.Get[int64](len(groups) * t.k)[:0]
	defer recycle.Put(&keys)
	start := out.Len
	for _, g := range groups {
		worst := t.worst.Count(g)
		for _, word := range t.of(g) {
			worst -= int64(state.OneIf(word == noValue))
			if worst >= 0 {
				keys = append(keys, word^t.flip)
			}
		}
		out.Offsets = append(out.Offsets, int32(elements.Len+len(keys)))
	}
	if elements.Len+len(keys) > math.MaxInt32 {
		return fault.Memory("one block of a column holds more than 2^31 list elements")
	}
	state.AppendSortKeys(elements, keys...)
	out.AddRows(len(groups))
	for row := start; row < out.Len; row++ {
		if out.Offsets[row] == out.Offsets[row+1] {
			out.SetNull(row)
		}
	}
	return nil
}

func (t *topSlots) Result(groups []uint32, out *vec.Buffer) error { return t.Store(groups, out) }

func (t *topSlots) Load(ids []uint32, stored *vec.Vector) error {
	if err := checkTop(stored, t.k); err != nil {
		return err
	}
	first := int(stored.Offsets[0])
	keys := recycle.Get[int64](int(stored.Offsets[len(ids)]) - first)
	defer recycle.Put(&keys)
	vec.FillSortKeys(keys, stored.Children[0], first)
	for i, id := range ids {
		lo, hi := state.ElementsOf(stored, i)
		if lo == hi {
			continue
		}
		words := keys[lo-first : hi-first]
		for j, key := range words {
			words[j] = key ^ t.flip
			t.worst.Add(id, int64(state.OneIf(key^t.flip == noValue)))
		}
		t.insert(id, words)
	}
	return nil
}

func (t *topSlots) Reset() {
	t.slots = t.slots[:0]
	t.worst.Reset()
}

func (t *topSlots) Bytes() int64 { return 8*int64(cap(t.slots)) + t.worst.Bytes() }
