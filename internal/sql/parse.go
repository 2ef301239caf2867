package sql

import (
	"strconv"
	"strings"

	"github.com/sumac/sumac/internal/fault"
)

// Parse parses one query.
func Parse(text string) (*Select, error) {
	return parseAll(text, func(p *parser) *Select {
		s := p.query()
		if p.accept(";") {
			for p.accept(";") {
			}
			if p.tok.kind != endToken {
				p.fail("only one statement can be run at a time")
			}
		}
		return s
	})
}

// ParseItems parses a select list: expressions, each perhaps with an alias.
func ParseItems(text string) ([]Item, error) {
	return parseAll(text, func(p *parser) []Item { return commaList(p, (*parser).item) })
}

// ParseOrder parses what follows ORDER BY.
func ParseOrder(text string) ([]Order, error) {
	return parseAll(text, func(p *parser) []Order { return commaList(p, (*parser).order) })
}

// A parser descends recursively, with one token in hand.
type parser struct {
	src        string
	tok        token
	lastEnd    int // of the token before tok
	depth      int // of the recursion through expressions
	subqueries int
	tables     []Table // the WITH tables in scope, innermost last
	anonymous  int     // the ? seen so far
	numbered   bool    // whether a $1 was seen
}

func parseAll[T any](text string, rule func(*parser) T) (result T, err error) {
	if len(text) > MaxLength {
		return result, fault.Query("the query is %d bytes long, more than the limit of %d", len(text), MaxLength)
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case syntaxError:
			line, column, picture := mark(text, r.offset)
			err = fault.Query("syntax error at line %d, column %d: %s\n%s", line, column, r.message, picture)
		default:
			panic(r)
		}
	}()
	p := &parser{src: text, tok: scan(text, 0)}
	parsed := rule(p)
	if p.tok.kind != endToken {
		p.expected("the end")
	}
	return parsed, nil
}

func (p *parser) next() token {
	t := p.tok
	p.lastEnd, p.tok = t.end, scan(p.src, t.end)
	return t
}

func (p *parser) peek() *token {
	t := scan(p.src, p.tok.end)
	return &t
}

func (p *parser) accept(text string) bool {
	if !p.tok.is(text) {
		return false
	}
	p.next()
	return true
}

// acceptPair takes two tokens, or none.
func (p *parser) acceptPair(first, second string) bool {
	return p.tok.is(first) && p.peek().is(second) && p.accept(first) && p.accept(second)
}

func (p *parser) at(texts ...string) bool {
	for _, text := range texts {
		if p.tok.is(text) {
			return true
		}
	}
	return false
}

func (p *parser) expect(text string) {
	if p.accept(text) {
		return
	}
	if !isLetter(text[0]) {
		text = strconv.Quote(text)
	}
	p.expected(text)
}

func (p *parser) fail(format string, args ...any) { failAt(p.tok.start, format, args...) }

func (p *parser) expected(what string) {
	if p.tok.kind == endToken {
		p.fail("expected %s, but the text ends", what)
	}
	p.fail("expected %s, found %.40q", what, p.src[p.tok.start:p.tok.end])
}

func commaList[T any](p *parser, rule func(*parser) T) []T {
	list := append(make([]T, 0, 2), rule(p))
	for p.accept(",") {
		list = append(list, rule(p))
	}
	return list
}

func (p *parser) query() *Select {
	if p.subqueries++; p.subqueries > MaxSubqueries {
		p.fail(tooManySubqueries, MaxSubqueries)
	}
	outer := len(p.tables)
	if p.accept("WITH") {
		p.withTables()
	}
	var s *Select
	if p.accept("(") {
		s = p.query()
		p.expect(")")
	} else {
		s = p.selectClauses()
	}
	if p.at("UNION", "INTERSECT", "EXCEPT") {
		p.fail("%s is not supported", strings.ToUpper(p.tok.text))
	}
	if s.nesting() > MaxSubqueries {
		p.fail(tooManySubqueries, MaxSubqueries)
	}
	p.tables = p.tables[:outer]
	p.subqueries--
	return s
}

func (p *parser) withTables() {
	if p.tok.is("RECURSIVE") && !p.peek().is("AS") {
		p.fail("recursive WITH tables are not supported")
	}
	for more := true; more; more = p.accept(",") {
		name := p.name("the name of a WITH table")
		p.refuseColumnList()
		p.expect("AS")
		_ = p.accept("MATERIALIZED") || p.acceptPair("NOT", "MATERIALIZED")
		p.expect("(")
		table := Table{Query: p.query(), Alias: name}
		p.tables = append(p.tables, table)
		p.expect(")")
	}
}

func (p *parser) refuseColumnList() {
	if p.tok.is("(") {
		p.fail("column lists after a table's name are not supported; name the columns with AS")
	}
}

func (p *parser) selectClauses() *Select {
	if p.at("INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER", "COPY", "VALUES", "SET", "PIVOT") {
		p.fail("%s is not supported; a query starts with SELECT", strings.ToUpper(p.tok.text))
	}
	p.expect("SELECT")
	s := &Select{Distinct: p.accept("DISTINCT")}
	if s.Distinct && p.tok.is("ON") && p.peek().is("(") {
		p.fail("DISTINCT ON is not supported")
	}
	if !s.Distinct {
		p.acceptAll()
	}
	s.Items = commaList(p, (*parser).item)
	if p.accept("FROM") {
		s.From = p.table()
	}
	if p.accept("WHERE") {
		s.Where = p.expr()
	}
	if p.accept("GROUP") {
		p.expect("BY")
		if s.GroupByAll = p.acceptAll(); !s.GroupByAll {
			s.GroupBy = commaList(p, (*parser).groupElement)
		}
	}
	if p.accept("HAVING") {
		s.Having = p.expr()
	}
	if p.at("WINDOW", "QUALIFY") {
		p.fail("window functions (%s) are not supported", strings.ToUpper(p.tok.text))
	}
	if p.accept("ORDER") {
		p.expect("BY")
		s.OrderBy = commaList(p, (*parser).order)
	}
	p.limits(s)
	return s
}

// acceptAll takes the keyword ALL, and leaves the aggregate of that name.
func (p *parser) acceptAll() bool {
	return p.tok.is("ALL") && !p.peek().is("(") && p.accept("ALL")
}

func (p *parser) item() Item {
	start := p.tok.start
	item := Item{Expr: p.starOrExpr()}
	typed := p.src[start:p.lastEnd]
	if item.Expr.Kind == Star {
		if p.at("EXCLUDE", "REPLACE", "RENAME") {
			p.fail("* %s is not supported", strings.ToUpper(p.tok.text))
		}
		return item
	}
	item.Alias = p.alias()
	if item.Alias == "" && !item.Expr.isPath() && item.Expr.String() != typed {
		item.Alias = typed
	}
	return item
}

func (p *parser) starOrExpr() *Expr {
	if p.accept("*") {
		return New(Star, "")
	}
	if p.atName() {
		if dot := p.peek(); dot.is(".") {
			if star := scan(p.src, dot.end); star.is("*") {
				table := p.name("a table")
				p.next()
				p.next()
				return New(Star, table)
			}
		}
	}
	return p.expr()
}

func (p *parser) alias() string {
	explicit := p.accept("AS")
	switch kind := p.tok.kind; {
	case kind == quotedToken, explicit && kind == stringToken,
		kind == wordToken && (explicit && !p.tok.is("FROM") || reservationOf(p.tok.text) == free):
		return p.nonEmpty()
	case explicit:
		p.expected("a name")
	}
	return ""
}

func (p *parser) atName() bool {
	return p.tok.kind == quotedToken || p.tok.kind == wordToken && reservationOf(p.tok.text) != reserved
}

func (p *parser) name(what string) string {
	if !p.atName() {
		p.expected(what)
	}
	return p.nonEmpty()
}

func (p *parser) nonEmpty() string {
	if p.tok.text == "" {
		p.fail("a name cannot be empty")
	}
	return p.next().text
}

func (p *parser) table() Table {
	var t Table
	switch {
	case p.accept("("):
		t.Query = p.query()
		p.expect(")")
	case p.tok.kind == stringToken:
		t.Name = p.nonEmpty()
	default:
		t = p.namedTable()
	}
	p.refuseJoin()
	if alias := p.alias(); alias != "" {
		t.Alias = alias
	}
	p.refuseColumnList()
	p.refuseJoin()
	return t
}

func (p *parser) namedTable() Table {
	start := p.tok.start
	parts := []string{p.name("a table's name, or a path in single quotes")}
	for p.accept(".") {
		parts = append(parts, p.name("a table's name"))
	}
	name := strings.Join(parts, ".")
	if p.tok.is("(") {
		failAt(start, "table functions are not supported; a file is read with FROM 'path'")
	}
	for i := len(p.tables) - 1; i >= 0; i-- {
		if strings.EqualFold(p.tables[i].Alias, name) {
			return p.tables[i]
		}
	}
	return Table{Name: name}
}

func (p *parser) refuseJoin() {
	if p.at(",", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "SEMI", "ANTI", "ASOF") {
		p.fail("joins are not supported; a query reads one table")
	}
	if p.at("PIVOT", "UNPIVOT") {
		p.fail("%s is not supported", strings.ToUpper(p.tok.text))
	}
}

func (p *parser) groupElement() *Expr {
	defer p.descend()()
	var name string
	element := (*parser).keyTuple
	switch {
	case p.acceptPair(Rollup, "("):
		name = Rollup
	case p.acceptPair(Cube, "("):
		name = Cube
	case p.acceptPair("GROUPING", "SETS"):
		p.expect("(")
		name, element = GroupingSets, (*parser).groupElement
	default:
		return p.keyTuple()
	}
	elements := commaList(p, element)
	p.expect(")")
	return p.node(Grouping, name, elements...)
}

// keyTuple parses (), (a, b) or an expression, which may start with "(" too.
func (p *parser) keyTuple() *Expr {
	if p.acceptPair("(", ")") {
		return New(Tuple, "")
	}
	if !p.tok.is("(") {
		return p.expr()
	}
	saved := *p
	p.next()
	if keys := commaList(p, (*parser).expr); len(keys) > 1 {
		p.expect(")")
		return p.node(Tuple, "", keys...)
	}
	*p = saved
	return p.expr()
}

func (p *parser) order() Order {
	var o Order
	if p.acceptAll() {
		o.Expr = New(Star, "")
	} else {
		o.Expr = p.expr()
	}
	if !p.accept("ASC") {
		o.Descending = p.accept("DESC")
	}
	if p.accept("NULLS") {
		if o.NullsFirst = p.accept("FIRST"); !o.NullsFirst && !p.accept("LAST") {
			p.expected("FIRST or LAST")
		}
	}
	return o
}

func (p *parser) limits(s *Select) {
	for limited := false; ; {
		switch {
		case !limited && p.accept("LIMIT"):
			if limited = true; !p.acceptAll() {
				s.Limit = p.expr()
			}
		case !limited && (p.acceptPair("FETCH", "FIRST") || p.acceptPair("FETCH", "NEXT")):
			limited, s.Limit = true, p.expr()
			_ = p.accept("ROWS") || p.accept("ROW")
			p.expect("ONLY")
		case s.Offset == nil && p.accept("OFFSET"):
			s.Offset = p.expr()
			_ = p.accept("ROWS") || p.accept("ROW")
		default:
			return
		}
	}
}
