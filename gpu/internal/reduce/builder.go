package reduce

import (
	"embed"
	"fmt"
	"math/bits"
	"slices"
	"text/template"

	"github.com/sumac/sumac/gpu/internal/device"
)

//go:embed *.wgsl
var files embed.FS

var kernels = device.NewKernels(files, helpers)

var helpers = template.FuncMap{
	"add":  func(a, b int) int { return a + b },
	"sub":  func(a, b int) int { return a - b },
	"mul":  func(a, b int) int { return a * b },
	"list": func(items ...any) []any { return items },
}

const (
	// runThreads is the size of a workgroup, unless it keeps a large table.
	runThreads = 256
	// threadRows is how many rows of a tile one thread takes, four at a time.
	threadRows = 64
	// maxConditionBytes bounds the WGSL of a pass's conditions, because the
	// compiler recurses over them and is slow on long ones.
	maxConditionBytes = 16 << 10
	// maxTiles bounds a workgroup's tiles, and so its loops: a row makes at most
	// 64 probes.
	maxTiles = device.MaxIterations / (threadRows * 70)
)

// A shape is the template data of a kernel that reads rows. Whatever may vary
// between runs of one query is a parameter instead, so that they share it.
type shape struct {
	Threads   int
	Quads     int    // how many times a thread loads four rows from a tile
	Output    string // the element of a buffer that is bound after the state, if there is one
	Columns   []columnShape
	Lookups   bool
	Filter    string
	Digits    []string
	Hashed    bool
	SlotWords int // of a hash table: a key's digits, and perhaps more

	Derived    []derivedShape
	Arithmetic bool // whether any of them needs arithmetic.wgsl
	Stored     storedShape

	Cells      []cellShape
	Words      int
	Runs       bool
	TableWords int  // 0 if there is no workgroup table
	Guarded    bool // it does nothing if the hash table is full

	Select selectShape

	Ranges  []scoreShape
	Ranking scoreShape
	Ties    tiesShape
	Pack    packShape
}

type columnShape struct {
	Bits  int
	Nulls bool
}

type cellShape struct {
	Role          string
	Offset, Words int
	When, Value   string
	Float, Size   int // the value's float width or 0, and its words
	// For a float's sum: its band, and the most whole words that it shifts by.
	// Span is empty if no value lies outside the band.
	Base, Span string
	Steps      int
	Leaders    []string // where the words above this one of an extreme are
	Followers  []string // where those below it are, if an earlier segment may have set them
	Ties       []string // for a pick, the row's own words that must equal the leaders
	Factors    []factorShape
}

// The parameters that every kernel has, in the order of common.wgsl.
const (
	paramRows = iota
	paramWorkgroups
	paramSlots
	paramStart
	paramReplicas
	paramReplicaWords
	paramCopies
	paramSeed
	paramFirstQuad
	paramEndQuad
	paramDigits
	paramPackedWords
	fixedParams
)

// A builder makes one pass: its shape, its parameters and its inputs.
type builder struct {
	*layout
	shape   shape
	params  []uint32
	columns []int // of the job, in the order of the shape's
	lookups []uint32
}

// newBuilder starts a kernel that needs no rows.
func (l *layout) newBuilder() *builder {
	b := &builder{layout: l, params: make([]uint32, fixedParams, 64), shape: shape{Threads: runThreads, Quads: threadRows / 4, Hashed: l.keys.hashed, SlotWords: l.keys.digits}}
	if l.chunked { // a chunk has too few rows to fill the device with long tiles
		b.shape.Quads = 1
		b.shape.Guarded = l.keys.hashed
	}
	b.params[paramSlots] = uint32(l.keys.slots)
	b.params[paramReplicas] = uint32(l.replicas())
	b.params[paramReplicaWords] = uint32(l.words * l.keys.slots)
	b.params[paramSeed] = hashSeed
	return b
}

// newPass builds the kernel that accumulates cells, with or without a table in
// workgroup memory.
func (l *layout) newPass(cells []*cell, table bool) *builder {
	b := l.newBuilder()
	b.shape.Filter = b.condition(l.job.Filter)
	b.shape.Digits = b.keyDigits()
	b.addCells(cells)
	for i, c := range cells {
		b.describeTerm(&b.shape.Cells[i], c)
	}
	b.shape.Lookups = len(b.lookups) > 0
	if table {
		b.addTable()
	}
	return b
}

// addTable sizes the workgroup's table. Few sizes occur, so that the number of
// groups seldom calls for another pipeline.
func (b *builder) addTable() {
	const banks = 32
	t := &b.job.Tuning
	words := b.shape.Words * b.keys.slots
	copies := min(1<<(bits.Len(uint(max(t.CopyWords/words, 1)))-1), banks)
	b.params[paramCopies] = uint32(copies)
	b.shape.TableWords = min(max(1<<bits.Len(uint(words*copies-1)), 1024), t.TableWords)
	if len(b.job.Keys) > 0 {
		b.shape.Threads = t.TableThreads
	}
	b.shape.Quads = max(b.shape.Quads, 4) // to repay setting up the table
}

// addCells describes how cells merge.
func (b *builder) addCells(cells []*cell) {
	b.params[paramStart] = uint32(b.planeStart(cells[0].plane))
	for _, c := range cells {
		b.shape.Cells = append(b.shape.Cells, cellShape{Role: c.role, Offset: b.shape.Words, Words: c.words})
		b.shape.Words += c.words
	}
}

// describeTerm says what a row contributes to a cell.
func (b *builder) describeTerm(s *cellShape, c *cell) {
	s.When = b.condition(c.filter)
	b.describePhase(s, c)
	switch {
	case c.role == rolePick:
		s.Value = b.pickedWord(c.picked)
		for _, leader := range c.leaders {
			s.Ties = append(s.Ties, b.pickedWord(leader.picked))
		}
	case c.role == roleProducts:
		b.describeProduct(s, c)
	case c.column != AllRows:
		b.describeValue(s, c)
	}
}

func (b *builder) describeValue(s *cellShape, c *cell) {
	s.When += " & " + b.valid(c.column)
	s.Value = b.value(c.column)
	s.Float = b.stats[c.column].Float
	s.Size = b.stats[c.column].words()
	if s.Float != 0 && (c.role == roleSum || c.role == roleSquares) {
		s.Base = b.param(uint32(c.band.base))
		s.Steps = c.steps
		if stats := &b.stats[c.column]; stats.special || len(stats.bands()) > 1 {
			s.Span = b.param(uint32(c.band.span))
		}
	}
}

// describePhase says where the other words of a cell's extreme or pick are.
func (b *builder) describePhase(s *cellShape, c *cell) {
	for _, leader := range c.leaders {
		s.Leaders = append(s.Leaders, b.param(uint32(b.planeStart(leader.plane))))
	}
	for _, other := range b.cells {
		if b.chunked && slices.Contains(other.leaders, c) {
			s.Followers = append(s.Followers, b.param(uint32(b.planeStart(other.plane))))
		}
	}
}

func (b *builder) condition(p Predicate) string {
	if p == nil {
		return "true"
	}
	return p.wgsl(b)
}

func (b *builder) input(column int) int {
	if i := slices.Index(b.columns, column); i >= 0 {
		return i
	}
	b.columns = append(b.columns, column)
	return len(b.columns) - 1
}

func (b *builder) value(column int) string { return b.field("value", column) }
func (b *builder) valid(column int) string { return b.field("valid", column) }

func (b *builder) field(name string, column int) string {
	if b.formulaOf(column) != nil {
		b.derive(column)
		return derivedCall(name, column)
	}
	return fmt.Sprintf("row.%s%d", name, b.input(column))
}

func (b *builder) param(value uint32) string {
	at := len(b.params)
	b.params = append(b.params, value)
	return fmt.Sprintf("params[%d][%d]", at/4, at%4)
}

func (b *builder) wideParam(value [4]uint32) string {
	for len(b.params)%4 != 0 {
		b.params = append(b.params, 0)
	}
	b.params = append(b.params, value[:]...)
	return fmt.Sprintf("params[%d]", len(b.params)/4-1)
}

// lookup adds a set to the pass's lookup buffer and returns where it starts.
func (b *builder) lookup(set []uint32) uint32 {
	at := len(b.lookups)
	b.lookups = append(append(b.lookups, set...), 0) // never empty
	return uint32(at)
}

// fits reports whether the device can bind all that the pass needs, beside
// the given number of other buffers.
func (b *builder) fits(limits device.Limits, others int) bool {
	buffers := 0
	for _, s := range b.job.Segments {
		own := others + min(len(b.lookups), 1)
		for _, column := range b.columns {
			own += len(s.Columns[column].buffers())
		}
		buffers = max(buffers, own)
	}
	text := len(b.shape.Filter)
	for _, c := range b.shape.Cells {
		text += len(c.When)
	}
	for _, d := range b.shape.Derived {
		text += len(d.Value)
	}
	return buffers <= limits.StorageBuffers && len(b.params) <= device.MaxParams && text <= maxConditionBytes && !b.inlinesTooMuch()
}

// dispatch records the named kernel over a segment. Its columns are bound
// first, and then the other buffers.
func (b *builder) dispatch(dev *device.Device, c *device.Commands, name string, s *Segment, others ...*device.Buffer) error {
	var buffers []*device.Buffer
	b.shape.Columns = b.shape.Columns[:0]
	for _, i := range b.columns {
		column := s.Columns[i]
		b.shape.Columns = append(b.shape.Columns, columnShape{column.bits, column.valid != nil})
		buffers = append(buffers, column.buffers()...)
	}
	b.shape.Runs = len(b.job.Keys) == 0 || s.Clustered
	pipeline, err := dev.Pipeline(kernels, name, b.shape)
	if err != nil {
		return err
	}
	// Rows that each go to device memory are slow, so they take more dispatches.
	step := s.Rows
	if !b.shape.Runs && b.shape.TableWords == 0 {
		step = b.job.Tuning.SegmentRows / max(b.shape.Words, 2) &^ 3
	}
	for lo := 0; lo < s.Rows; lo += step {
		hi := min(lo+step, s.Rows)
		tiles := ceilDiv(hi-lo, b.shape.Threads*4*b.shape.Quads)
		workgroups := max(min(tiles, b.job.Tuning.Workgroups*runThreads/b.shape.Threads), ceilDiv(tiles, maxTiles))
		b.params[paramRows] = uint32(s.Rows)
		b.params[paramWorkgroups] = uint32(workgroups)
		b.params[paramFirstQuad] = uint32(lo / 4)
		b.params[paramEndQuad] = uint32(ceilDiv(hi, 4))
		c.Dispatch(pipeline, workgroups, b.params, append(buffers, others...)...)
	}
	return nil
}

// launch records the named kernel with a thread for each of n items.
func (b *builder) launch(dev *device.Device, c *device.Commands, name string, n int, buffers ...*device.Buffer) error {
	pipeline, err := dev.Pipeline(kernels, name, b.shape)
	if err == nil {
		c.Dispatch(pipeline, ceilDiv(n, runThreads), b.params, buffers...)
	}
	return err
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
