package text

import (
	"bytes"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/files/internal/batch"
	"github.com/sumac/sumac/internal/vec"
)

// maxMembers is the most keys that a nested object may have over the sample and
// be a struct. With more, its keys are data, and it stays JSON text.
const maxMembers = 1000

// A jsonFormat says how the objects of a file are arranged.
type jsonFormat struct {
	// isArray is set if brackets and commas surround them.
	isArray bool
	// oneALine is set if every line of the sample holds whole objects, so that
	// any line feed is a place to cut.
	oneALine bool
}

// looksLikeJSON reports whether the text starts with an object that has a key,
// perhaps inside an array or after comment lines.
func looksLikeJSON(sample []byte) bool {
	l := lexer{chunk: chunk{data: sample}}
	l.skipComments()
	if l.take('[') && l.take(']') {
		return l.peek() == 0
	}
	return l.take('{') && (l.take('"') || l.take('}') || l.take('\''))
}

// codeFence surrounds a table that was copied from Markdown.
var codeFence = []byte("```")

// skipComments steps over white space, // lines and code fences.
func (l *lexer) skipComments() {
	for l.peek() != '{' && (bytes.HasPrefix(l.data[l.pos:], []byte("//")) || bytes.HasPrefix(l.data[l.pos:], codeFence)) {
		for l.pos < len(l.data) && l.data[l.pos] != '\n' {
			l.pos++
		}
	}
}

// wholeRecords returns the length of the objects that end within data.
func (f *jsonFormat) wholeRecords(data []byte) (end int) {
	if f.oneALine {
		return bytes.LastIndexByte(data, '\n') + 1
	}
	depth, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth <= 0 {
				depth, end = 0, i+1
			}
		}
	}
	return end
}

// records calls object at each of the chunk's objects. An array's closing
// bracket follows its last object, so it is in the last chunk.
func (f *jsonFormat) records(l *lexer, object func()) {
	for {
		switch l.skipComments(); {
		case l.peek() == '{':
			object()
		case l.take(','):
		case f.isArray && l.isLast && l.take(']'):
			if l.skipComments(); l.pos < len(l.data) {
				l.unexpected("the end of the file")
			}
			return
		case l.pos < len(l.data):
			l.unexpected("an object")
		case f.isArray && l.isLast:
			l.fail("the file is truncated: the JSON array is not closed")
		default:
			return
		}
	}
}

// A jsonSampler gathers evidence about keys.
type jsonSampler struct {
	lexer
	classifier
	nulls   []string
	line    int64 // of the current record
	columns int
}

func (r *Reader) examineJSON(sample []byte) (sampled int, err error) {
	s := jsonSampler{lexer: lexer{chunk: chunk{data: sample, line: 1, isLast: r.sampledAll}}, nulls: r.opts.Nulls, line: 1}
	defer s.catch(&err)
	s.skipComments()
	r.json = &jsonFormat{isArray: s.take('[')}
	r.start, r.startLine = int64(s.pos), s.lineAt(s.pos)
	if !r.sampledAll {
		if s.data = sample[:s.pos+r.json.wholeRecords(sample[s.pos:])]; len(s.data) == s.pos {
			return 0, errShortSample
		}
	}
	oneALine, counted := !r.json.isArray, 0
	r.json.records(&s.lexer, func() {
		start := s.pos
		s.line, counted = s.line+countLines(sample[counted:start]), start
		s.observe(&r.root)
		oneALine = oneALine && bytes.IndexByte(sample[start:s.pos], '\n') < 0
		r.rows++
	})
	r.json.oneALine = oneALine && s.line > r.startLine
	if !r.sampledAll { // declaring a type adds a key that first appears later
		for _, name := range slices.Sorted(maps.Keys(r.opts.Types)) {
			r.root.member([]byte(name))
		}
	}
	return s.pos - int(r.start), nil
}

func (s *jsonSampler) observe(c *column) {
	switch s.peek() {
	case '{':
		c.isObject = true
		for more := s.enter('}'); more; more = s.more('}') {
			name, known := s.key(), len(c.members)
			if known > maxMembers && s.depth > 1 {
				s.skip()
				continue
			}
			member := c.member(name)
			if s.columns += len(c.members) - known; s.columns > MaxColumns {
				s.fail("the objects are past the limit of %d different keys", MaxColumns)
			}
			s.observe(member)
		}
	case '[':
		if c.element == nil {
			c.element = &column{}
		}
		for more := s.enter(']'); more; more = s.more(']') {
			s.observe(c.element)
		}
	case '"':
		if text := s.text(); !slices.Contains(s.nulls, vec.AsString(text)) {
			s.classifier.observe(&c.evidence, text, asClock|asDate, s.line)
		}
	default:
		if word := s.literal(); string(word) != "null" {
			s.classifier.observe(&c.evidence, word, asBool|asPoint, s.line)
		}
	}
}

// A target receives the values of one key. Without a buffer it drops them.
type target struct {
	name    string
	out     *vec.Buffer
	cells   *cellParser
	members []*target
	byName  map[string]int
	element *target
	// filled lists the members that have a buffer.
	filled []*target
}

// A jsonParser converts the needed keys of JSON chunks.
type jsonParser struct {
	lexer
	reader  *Reader
	root    *target
	vectors []*vec.Vector
	// A tiny object can stand for a null in each of many columns, so those are counted.
	nulls, maxNulls int
}

func newJSONParser(r *Reader, req batch.Request) *jsonParser {
	p := &jsonParser{reader: r, root: &target{byName: map[string]int{}}, maxNulls: req.MaxBytes() / 16}
	for i, c := range r.root.members {
		p.root.members, p.root.byName[c.name] = append(p.root.members, &target{name: c.name}), i
	}
	for _, i := range req.Columns {
		c := r.root.members[i]
		if p.root.members[i].out == nil {
			p.root.members[i] = r.newTarget(c.name, vec.NewBuffer(c.typ), c)
			p.root.filled = append(p.root.filled, p.root.members[i])
		}
		p.vectors = append(p.vectors, &p.root.members[i].out.Vector)
	}
	return p
}

// newTarget takes a nil column for a key that only other files have.
func (r *Reader) newTarget(name string, out *vec.Buffer, c *column) *target {
	if c == nil {
		c = &column{spelling: r.opts.permitted()}
	}
	t := &target{name: name, out: out}
	switch typ := out.Type.(type) {
	case *arrow.StructType:
		t.byName = map[string]int{}
		for i, field := range typ.Fields() {
			t.members, t.byName[field.Name] = append(t.members, r.newTarget(field.Name, out.Child(i), c.byName[field.Name])), i
		}
		t.filled = t.members
	case *arrow.ListType:
		t.element = r.newTarget(name, out.Child(0), c.element)
	default:
		t.cells = newCellParser(typ, c, &r.opts)
		t.cells.spelling = t.cells.spelling&^asComma | asPoint // whatever CSV files beside it do
	}
	return t
}

func (p *jsonParser) parse(c chunk) (_ []*vec.Vector, rows int, err error) {
	p.lexer, p.nulls = lexer{chunk: c, scratch: p.scratch}, 0
	defer p.catch(&err)
	for _, t := range p.root.filled {
		t.out.Reset(t.out.Type)
	}
	p.reader.json.records(&p.lexer, func() {
		p.object(p.root, rows)
		rows++
	})
	return p.vectors, rows, nil
}

// object appends one value to each member, all of which have rows values so far.
func (p *jsonParser) object(t *target, rows int) {
	next := 0 // keys mostly keep their order
	for more := p.enter('}'); more; more = p.more('}') {
		name := p.key()
		if next >= len(t.members) || t.members[next].name != string(name) {
			var known bool
			if next, known = t.byName[string(name)]; !known {
				p.warnOfKey(name)
				p.skip()
				continue
			}
		}
		member := t.members[next]
		switch next++; {
		case member.out == nil:
			p.skip()
		case member.out.Len > rows:
			p.fail("the key %q appears twice in one object", member.name)
		default:
			p.value(member)
		}
	}
	for _, member := range t.filled {
		if member.out.Len == rows {
			p.appendNull(member)
		}
	}
}

func (p *jsonParser) warnOfKey(name []byte) {
	if !p.reader.warned.Swap(true) {
		p.reader.warn("line %d has the key %s, which the first rows lack, so it is not read (--sample examines more rows)",
			p.lineAt(p.pos), show(name))
	}
}

func (p *jsonParser) appendNull(t *target) {
	if p.nulls += t.leaves(); p.nulls > p.maxNulls {
		p.fail("the objects lack too many of the %d keys to hold them as a table: select fewer columns", len(p.root.members))
	}
	t.out.AppendNulls(1)
}

func (t *target) leaves() int {
	count := 1
	for _, member := range t.members {
		count += member.leaves()
	}
	return count
}

func (p *jsonParser) value(t *target) {
	first := p.peek()
	start := p.pos
	var cell []byte
	switch {
	case first == '{' && t.members != nil:
		p.object(t, t.out.Len)
		t.out.EndRow()
		return
	case first == '[' && t.element != nil:
		for more := p.enter(']'); more; more = p.more(']') {
			p.value(t.element)
		}
		t.out.EndRow()
		return
	case first == '{' || first == '[':
		p.skip()
		cell = p.data[start:p.pos]
	case first == '"':
		cell = p.text()
	default:
		if cell = p.literal(); first == 'n' {
			p.appendNull(t)
			return
		}
		if t.appendQuickly(cell) {
			return
		}
	}
	switch {
	case t.cells == nil && (isMissing(cell) || slices.Contains(p.reader.opts.Nulls, vec.AsString(cell))):
		p.appendNull(t)
	case t.cells == nil:
		p.fail("key %q: %s is not an object or array like those in the first rows: --type reads a column as string", t.name, show(cell))
	case !t.cells.appendTo(t.out, cell):
		p.fail("key %q: %s", t.name, t.cells.complaint(t.name, cell))
	}
}

// appendQuickly takes the common numbers. The word must lie in the padded chunk.
func (t *target) appendQuickly(word []byte) bool {
	switch {
	case t.cells == nil || len(t.cells.nulls) > 0:
	case t.out.Kind == vec.Float64:
		if value, ok := quickFloat(word, '.'); ok {
			vec.Extend[float64](t.out, 1)[0] = value
			return true
		}
	case t.out.Type == arrow.PrimitiveTypes.Int64:
		if value, ok := quickInteger(word); ok {
			vec.Extend[int64](t.out, 1)[0] = value
			return true
		}
	}
	return false
}
