package reduce

import (
	"math/bits"
	"reflect"
	"slices"
)

// The roles of cells. The kernels' templates test for these names.
const (
	roleCount    = "count"
	roleSum      = "sum"
	roleSquares  = "squares"
	roleSpecial  = "special"
	roleMin      = "min"
	roleMax      = "max"
	roleProducts = "products"
	rolePick     = "pick"
)

// A cellSpec says what a cell holds. Measures share equal cells.
type cellSpec struct {
	role   string
	column int
	other  int // the second factor of products
	filter Predicate
	band   band // of a float's sum or squares, or of products
	picked pickedWord
	word   int // which word of an extreme, from the top; also the cell's phase
}

// A cell is some words of every group's state.
type cell struct {
	cellSpec
	words   int
	plane   int     // its first word's place in the state
	packed  int     // its place among the words that come back for a group, if it does
	steps   int     // the most whole words by which a float is shifted
	leaders []*cell // the words of an extreme above this one
}

// measureCells are the cells that answer a measure.
type measureCells struct {
	count    *cell
	specials []*cell // for each column that has values which are not finite
	values   []*cell // the bands of a sum, or an extreme's words from the top
	pick     pickCells
	ranked   *cell // counts the values that are ranked, which NaNs are not
	// isRounded says that the device finishes a Sum.
	isRounded bool
}

// A layout is the plan of a job's state.
//
// The state buffer has a header, the digits of a hash table's keys, slot by
// slot, and then each replica's planes. A plane has one word for each slot.
type layout struct {
	job      *Job
	stats    []Stats
	keys     keyLayout
	cells    []*cell // by phase; the first counts the group's rows
	measures []measureCells
	packing  packing
	words    int  // of one group's state
	headroom int  // the bits that adding all the rows can add to a value
	chunked  bool // it is an Accumulation's, and each segment goes through all the phases
}

// headerWords precede the state and the packed result. Word 0 says that the
// hash table is full, word 1 counts the groups that are packed, and word 2 the others.
const headerWords = 4

// maxPassWords bounds the cells of one pass, which live in registers.
const maxPassWords = 24

func newLayout(j *Job) *layout { return planLayout(j, j.stats(), j.rows(), j.rows()) }

// planLayout plans for values within stats, in about so many rows and at most maxRows.
func planLayout(j *Job, stats []Stats, maxRows, rows int) *layout {
	l := &layout{job: j, stats: stats, headroom: bits.Len(uint(maxRows))}
	l.cell(cellSpec{role: roleCount, column: AllRows}, 1)
	for _, m := range j.Measures {
		l.measures = append(l.measures, l.lower(m))
	}
	slices.SortStableFunc(l.cells, func(a, b *cell) int { return a.word - b.word })
	for _, c := range l.cells {
		c.plane = l.words
		l.words += c.words
	}
	// A range of keys is indexed directly if the rows could fill much of it.
	direct := max(j.Tuning.DirectSlots, min(2*rows, maxDirectSlots))
	bindable := (j.Tuning.StateWords - headerWords) / max(1+l.words+j.roundedWords(), l.rankingWords())
	l.keys = planKeys(j, l.stats, rows, max(min(direct, bindable), minHashSlots))
	l.packing = l.planPacking()
	return l
}

func (l *layout) cell(spec cellSpec, words int) *cell {
	for _, c := range l.cells {
		if c.role == spec.role && c.column == spec.column && c.other == spec.other && c.band == spec.band && c.word == spec.word &&
			reflect.DeepEqual(c.filter, spec.filter) {
			return c
		}
	}
	c := &cell{cellSpec: spec, words: words}
	l.cells = append(l.cells, c)
	return c
}

func (l *layout) lower(m Measure) measureCells {
	switch m.Op {
	case Products:
		return l.lowerProducts(m)
	case First, Last, ArgMin, ArgMax:
		return l.lowerPick(m)
	default:
		return l.lowerOneColumn(m)
	}
}

func (l *layout) lowerOneColumn(m Measure) (cells measureCells) {
	spec := cellSpec{role: roleCount, column: AllRows, filter: l.allOf(m.Filter)}
	if m.Column != AllRows && l.stats[m.Column].Nulls {
		spec.column = m.Column
	}
	cells.count = l.cell(spec, 1)
	spec.column = m.Column
	switch m.Op {
	case Sum, Squares:
		cells.values = l.sumCells(spec, m.Op)
		if l.stats[m.Column].special {
			spec.role = roleSpecial
			cells.specials = []*cell{l.cell(spec, 1)}
		}
	case Min, Max:
		spec.role = roleMax
		if m.Op == Min {
			spec.role = roleMin
		}
		for spec.word = range l.stats[m.Column].words() {
			c := l.cell(spec, 1)
			c.leaders = slices.Clone(cells.values)
			cells.values = append(cells.values, c)
		}
	case Select, Greatest, Least:
		cells.ranked = cells.count
		if isNumber := l.isNumber(m.Column); isNumber != nil {
			cells.ranked = l.cell(cellSpec{role: roleCount, column: AllRows, filter: l.allOf(m.Filter, isNumber)}, 1)
		}
	default:
	}
	return cells
}

// allOf returns the conjunction of some tests, any of which may be nil, without those that
// no row can fail for want of nulls. If none is left it returns nil. Measures that differ
// only by such tests then share their cells.
func (l *layout) allOf(tests ...Predicate) Predicate {
	var kept All
	for _, test := range tests {
		switch test := test.(type) {
		case nil:
		case All:
			if inner := l.allOf(test...); inner != nil {
				kept = append(kept, inner.(All)...)
			}
		case IsNull:
			if test.Null || l.stats[test.Column].Nulls {
				kept = append(kept, test)
			}
		default:
			kept = append(kept, test)
		}
	}
	if kept == nil {
		return nil
	}
	return kept
}

// sumWords is the size of a cell that adds up terms of so many bits, and a sign.
func (l *layout) sumWords(magnitude int) int { return (magnitude + l.headroom + 1 + 31) / 32 }

func (l *layout) sumCells(spec cellSpec, op Op) (cells []*cell) {
	stats := &l.stats[spec.column]
	power := 1
	spec.role = roleSum
	if op == Squares {
		spec.role = roleSquares
		power = 2
	}
	if stats.Float == 0 {
		return []*cell{l.cell(spec, l.sumWords(power*stats.precision()))}
	}
	bands := stats.bands()
	for _, spec.band = range bands {
		reach := spec.band.span
		if len(bands) > 2 { // cells of one size, so that their passes share a pipeline
			reach = maxSpan
		}
		c := l.cell(spec, l.sumWords(power*(stats.precision()+reach)))
		c.steps = power * reach / 32
		cells = append(cells, c)
	}
	return cells
}

// sumFits reports whether every total of a Sum of integers fits so many bits, and a sign.
func (l *layout) sumFits(m, bits int) bool {
	return l.stats[l.job.Measures[m].Column].precision()+l.headroom <= bits
}

// maxTameWords is the size of a tame sum's cell.
const maxTameWords = 5

// isTameSum reports whether a Sum is one short cell, whose totals and means are all zero or
// normal as float64s.
func (l *layout) isTameSum(m int) bool {
	const leastExponent, mostExponent = 128, 2046 - 64 // biased, of a float64
	stats, cells := &l.stats[l.job.Measures[m].Column], l.measures[m].values
	if stats.special || len(cells) != 1 || cells[0].words > maxTameWords {
		return false
	}
	b := cells[0].band
	return stats.Float != 64 || b.base >= leastExponent && b.base+b.span <= mostExponent
}

// fitsWorkgroups reports whether a few passes can each keep their cells of
// every group in workgroup memory.
func (l *layout) fitsWorkgroups() bool {
	t := &l.job.Tuning
	room := t.TableWords / l.keys.slots
	if slices.ContainsFunc(l.cells, func(c *cell) bool { return c.words > room }) {
		return false
	}
	return len(l.passes(room)) < len(l.passes(maxPassWords))+t.TablePasses
}

// passes divides the cells among passes of one phase and at most limit words.
func (l *layout) passes(limit int) (passes [][]*cell) {
	words := 0
	for i, c := range l.cells {
		if i == 0 || c.word != l.cells[i-1].word || words+c.words > min(limit, maxPassWords) {
			passes = append(passes, nil)
			words = 0
		}
		passes[len(passes)-1] = append(passes[len(passes)-1], c)
		words += c.words
	}
	return passes
}

// WantsClusters reports whether the job would run much faster over segments
// ordered by Cluster, because its rows would otherwise each reach device memory.
// An order by a derived column would hold for one run only, and keys that need several
// parts are too rarely repeated to gain by one. Lookups need not be filled yet.
func (j *Job) WantsClusters() bool {
	if len(j.Keys) == 0 || slices.Max(j.Keys) >= len(j.Segments[0].Columns) {
		return false
	}
	l := newLayout(j)
	return l.partBits() == 0 && (l.keys.hashed || !l.fitsWorkgroups())
}

// replicas is the number of copies of the state. Small states get several,
// which spreads the atomics that would contend for them.
func (l *layout) replicas() int {
	const contendedWords = 1 << 20
	if l.chunked || len(l.job.Keys) > 0 && !slices.ContainsFunc(l.job.Segments, func(s Segment) bool { return !s.Clustered }) {
		return 1
	}
	return max(min(contendedWords/(l.words*l.keys.slots), l.job.Tuning.Replicas), 1)
}

// planeStart is where a plane of the first replica begins in the state buffer.
func (l *layout) planeStart(plane int) int {
	if l.keys.hashed {
		plane += l.keys.digits
	}
	return headerWords + plane*l.keys.slots
}
