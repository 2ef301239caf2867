package gpu

import (
	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/base/recycle"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/exact"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/groupby/state/sums"
)

// A measureResult is what the device returned for one state of some groups. To
// deposit it is to add group i of groups to group ids[i] of the state's accumulator.
type measureResult struct {
	spec    *state.Spec
	groups  *reduce.State
	measure int // its index in groups
	ids     []uint32
	set     *state.Set // that has the accumulator
	// text has the values of each argument that the host numbered, and nil for the others.
	text [2]*vec.Vector

	nulls   []int64
	counts  []int64
	scratch vec.Buffer
	codes   vec.Buffer
	values  vec.Buffer
}

// countValues returns how many values the measure took in each group.
func (r *measureResult) countValues() []int64 {
	r.counts = r.groups.Counts(r.measure, r.counts)
	return r.counts
}

// read appends to out what fill gives of argument i, as text if that was numbered.
func (r *measureResult) read(i int, out *vec.Buffer, fill func(m int, out *vec.Buffer)) {
	if r.text[i] == nil {
		fill(r.measure, out)
		return
	}
	r.codes.Reset(codeType)
	fill(r.measure, &r.codes)
	codes := vec.Values[int32](&r.codes.Vector)
	for row := range r.codes.Valid.Unset(len(codes)) {
		codes[row] = 0
	}
	start := out.Len
	out.AppendRows(r.text[i], codes)
	for row := range r.codes.Valid.Unset(len(codes)) {
		out.SetNull(start + row)
	}
}

// readSelected sets out to every group's value of the first of so many ranks or places, then of its
// second, and so on.
func (r *measureResult) readSelected(ranks int, out *vec.Buffer) {
	out.Reset(r.spec.Args[0].Type)
	for rank := range ranks {
		r.read(0, out, func(m int, out *vec.Buffer) { r.groups.AppendSelected(m, rank, out) })
	}
}

func depositCounts(r *measureResult, to state.Accumulator) error {
	to.(sums.Counter).AddEach(r.ids, r.countValues())
	return nil
}

func depositNulls(r *measureResult, to state.Accumulator) error {
	if r.groups.TakesAllRows(r.measure) {
		return nil
	}
	r.nulls = r.groups.Rows(r.nulls)
	for i, n := range r.countValues() {
		r.nulls[i] -= n
	}
	to.(sums.Counter).AddEach(r.ids, r.nulls)
	return nil
}

func depositExtremes(r *measureResult, to state.Accumulator) error {
	r.scratch.Reset(r.spec.Stored)
	r.read(0, &r.scratch, r.groups.AppendExtremes)
	return to.Load(r.ids, &r.scratch.Vector)
}

// depositPicks builds the Arrow form of a picked row: its value, position and any rank.
func depositPicks(r *measureResult, to state.Accumulator) error {
	r.scratch.Reset(r.spec.Stored)
	r.read(0, r.scratch.Child(0), r.groups.AppendPicked)
	r.groups.AppendPickedPositions(r.measure, r.scratch.Child(1))
	if len(r.spec.Args) > 1 {
		r.read(1, r.scratch.Child(2), r.groups.AppendPickedRanks)
	}
	r.scratch.AddRows(len(r.ids))
	r.scratch.Mask(r.scratch.Child(1).Valid)
	return to.Load(r.ids, &r.scratch.Vector)
}

// depositListed builds the Arrow form of a top or bottom k: a list of each group's values.
func depositListed(r *measureResult, to state.Accumulator) error {
	groups, k := len(r.ids), r.groups.Measure(r.measure).Places
	r.readSelected(k, &r.values)
	r.scratch.Reset(r.spec.Stored)
	rows := recycle.Get[int32](r.values.Len)[:0]
	defer recycle.Put(&rows)
	r.counts = r.groups.Ranked(r.measure, r.counts)
	for group, n := range r.counts {
		for rank := range min(k, int(n)) {
			rows = append(rows, int32(rank*groups+group))
		}
		r.scratch.Offsets = append(r.scratch.Offsets, int32(len(rows)))
	}
	r.scratch.Child(0).AppendRows(&r.values.Vector, rows)
	r.scratch.AddRows(groups)
	return to.Load(r.ids, &r.scratch.Vector)
}

func depositSums(r *measureResult, to state.Accumulator) error {
	if r.groups.IsRounded(r.measure) {
		r.set.Accumulators[r.measure] = &roundedSums{groups: r.groups, measure: r.measure}
		return nil
	}
	summer := to.(*sums.Summer)
	r.addFiniteTerms(summer)
	r.groups.Specials(r.measure, func(i int, value float64) {
		_, special := exact.FloatTerm(value)
		summer.AddSpecial(r.ids[i], special)
	})
	return nil
}

// depositProducts turns an infinity into NaN, as the CPU's sum of products does.
func depositProducts(r *measureResult, to state.Accumulator) error {
	summer := to.(*sums.Summer)
	r.addFiniteTerms(summer)
	r.groups.Specials(r.measure, func(i int, _ float64) { summer.AddSpecial(r.ids[i], exact.NaN) })
	return nil
}

func (r *measureResult) addFiniteTerms(to *sums.Summer) {
	for _, terms := range r.groups.Terms(r.measure) {
		to.AddWideTerms(r.ids, terms)
	}
	for i, n := range r.countValues() {
		if n > 0 {
			to.Mark(r.ids[i])
		}
	}
}
