package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/files/internal/batch"
	"github.com/sumac/sumac/internal/fault"
	"github.com/sumac/sumac/internal/source"
	"github.com/sumac/sumac/internal/vec"
)

// chunkBytes are read for each chunk. With the end of the record before, they
// nearly always fit a 256 KiB buffer, and with the separators' positions the
// second-level cache (bench/files.py). Tests shrink it.
var chunkBytes = 248 << 10

// padding is the spare capacity behind a chunk, which is loaded in whole blocks.
const padding = 128

// A chunk is some whole records. It ends with a line feed unless it is JSON.
type chunk struct {
	data            []byte
	line            int64 // of the first byte
	isFirst, isLast bool
}

// lineAt returns the line of the byte at pos.
func (c chunk) lineAt(pos int) int64 {
	return c.line + int64(bytes.Count(c.data[:min(pos, len(c.data))], []byte("\n")))
}

// A chunkParser converts chunks. It belongs to one goroutine at a time.
type chunkParser interface {
	// parse returns vectors that are valid until the next call.
	parse(c chunk) (columns []*vec.Vector, rows int, err error)
}

type scan struct {
	ctx     context.Context // bounds reads of the input, which outlives any one split
	reader  *Reader
	req     batch.Request
	fields  []arrow.Field
	parsers sync.Pool
	// chunks is the number of them, or 0 if the text's size is unknown.
	chunks int

	mu    sync.Mutex // guards the rest
	input io.ReadCloser
	text  io.Reader
	carry []byte // the start of a record that the next chunk ends
	line  int64
	made  int
	ready map[int]chunk // cut on the way to a later one
	err   error         // io.EOF after the last chunk
}

func newScan(ctx context.Context, r *Reader, req batch.Request) *scan {
	s := &scan{ctx: ctx, reader: r, req: req, fields: batch.Select(r.Schema(), req.Columns), line: r.startLine}
	s.parsers.New = func() any {
		if r.csv != nil {
			return newCSVParser(r, req.Columns)
		}
		return newJSONParser(r, req)
	}
	if r.in.Size >= 0 && r.charset.plain() {
		s.chunks = int(r.in.Size-int64(r.charset.markSize)-r.start)/chunkBytes + 1
	}
	return s
}

func (s *scan) Splits() int { return max(s.chunks, 1) }

func (s *scan) Split(ctx context.Context, i int) (source.Split, error) {
	switch {
	case s.chunks > 0:
		return &rangeSplit{scan: s, ctx: ctx, next: i, end: i + 1}, nil
	case s.req.Threads > 1:
		return newPipeline(ctx, s), nil
	}
	return &rangeSplit{scan: s, ctx: ctx, end: -1}, nil
}

func (s *scan) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.ready {
		s.req.Memory.Free(c.data)
	}
	s.ready = nil
	return s.stop(io.EOF)
}

func (s *scan) stop(cause error) (err error) {
	if s.input != nil {
		err = s.input.Close()
	}
	s.input, s.text, s.carry, s.err = nil, nil, nil, cause
	return err
}

// take returns chunk i, after cutting those before it for their own splits.
func (s *scan) take(ctx context.Context, i int) (chunk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c, ok := s.ready[i]; ok {
		delete(s.ready, i)
		return c, nil
	}
	for s.err == nil {
		c, err := s.cut(ctx)
		if err != nil {
			return chunk{}, errors.Join(err, s.stop(err))
		}
		if s.made++; c.isLast {
			_ = s.stop(io.EOF) // all was read, so a failure to close loses nothing
		}
		if s.made > i {
			return c, nil
		}
		if s.ready == nil {
			s.ready = map[int]chunk{}
		}
		s.ready[s.made-1] = c
	}
	return chunk{}, s.err
}

func (s *scan) cut(ctx context.Context) (c chunk, err error) {
	r := s.reader
	if s.input == nil {
		if s.input, err = r.in.Read(ctx); err != nil {
			return c, err
		}
		s.text = &skipper{r.charset.decode(s.input), r.start}
	}
	if len(s.carry) > MaxRecordBytes {
		return c, errLongRecord(s.line)
	}
	data := append(s.req.Memory.Allocate(len(s.carry) + chunkBytes + 1 + padding)[:0], s.carry...)
	size, err := fill(s.text, data[len(data):len(data)+chunkBytes])
	c = chunk{data: data[:len(data)+size], line: s.line, isFirst: s.made == 0, isLast: size < chunkBytes}
	if err == nil && s.chunks > 0 && c.isLast != (s.made == s.chunks-1) {
		err = fault.Input("the file changed while it was read")
	}
	if err != nil {
		s.req.Memory.Free(data)
		return c, err
	}
	if !c.isLast {
		end := r.wholeRecords(c)
		c.data, s.carry = c.data[:end], append(s.carry[:0], c.data[end:]...)
		s.line = c.lineAt(end)
	} else if len(c.data) > 0 && c.data[len(c.data)-1] != '\n' {
		c.data = append(c.data, '\n')
	}
	return c, nil
}

// fill is io.ReadFull, except that it does not hide a decompressor's
// io.ErrUnexpectedEOF among ordinary ends.
func fill(r io.Reader, buf []byte) (size int, err error) {
	for size < len(buf) && err == nil {
		var n int
		n, err = r.Read(buf[size:])
		size += n
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return size, err
}

// wholeRecords returns the length of the records that end within the chunk.
func (r *Reader) wholeRecords(c chunk) int {
	if r.csv != nil {
		return r.csv.wholeRecords(c.data)
	}
	return r.json.wholeRecords(c.data)
}

// convert frees the chunk, and returns nil if it has no rows.
func (s *scan) convert(c chunk) (rec arrow.Record, err error) {
	defer s.req.Memory.Free(c.data)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error near line %d: %v", c.line, cause)
		}
	}()
	parser := s.parsers.Get().(chunkParser)
	vectors, rows, err := parser.parse(c)
	if err == nil && rows > 0 {
		columns := make([]arrow.Array, len(vectors))
		for i, v := range vectors {
			columns[i] = vec.ToArrow(s.req.Memory, v)
		}
		rec = batch.Record(s.fields, columns, rows)
	}
	s.parsers.Put(parser)
	return rec, err
}

// A rangeSplit converts chunks [next, end) on its caller's goroutine.
type rangeSplit struct {
	*scan
	ctx       context.Context
	next, end int
}

func (s *rangeSplit) Next() (arrow.Record, error) {
	for s.next != s.end {
		ctx := s.ctx
		if s.chunks > 0 {
			ctx = s.scan.ctx
		}
		c, err := s.take(ctx, s.next)
		if s.next++; err != nil {
			return nil, err
		}
		if rec, err := s.convert(c); rec != nil || err != nil {
			return rec, err
		}
	}
	return nil, io.EOF
}

func (s *rangeSplit) Close() error { return nil }

// A pipeline is the only split of a text that must be read in order. One
// goroutine cuts chunks, and starts another for each that there is room for.
type pipeline struct {
	ctx    context.Context
	cancel context.CancelFunc
	// queue has, in input order, where each chunk's outcome will arrive.
	queue chan chan outcome
}

type outcome struct {
	rec arrow.Record
	err error
}

func newPipeline(ctx context.Context, s *scan) *pipeline {
	p := &pipeline{queue: make(chan chan outcome, s.req.Threads)}
	p.ctx, p.cancel = context.WithCancel(ctx)
	go func() {
		defer close(p.queue)
		for i := 0; p.start(s, i); i++ {
		}
	}()
	return p
}

// start queues chunk i, and reports whether there may be another.
func (p *pipeline) start(s *scan, i int) (more bool) {
	result := make(chan outcome, 1)
	p.queue <- result
	defer func() {
		if cause := recover(); cause != nil {
			result <- outcome{err: fmt.Errorf("internal error: %v", cause)}
		}
	}()
	c, err := chunk{}, p.ctx.Err()
	if err == nil {
		c, err = s.take(p.ctx, i)
	}
	if err != nil {
		result <- outcome{err: err}
		return false
	}
	go func() {
		rec, err := s.convert(c)
		result <- outcome{rec, err}
	}()
	return true
}

func (p *pipeline) Next() (arrow.Record, error) {
	for result := range p.queue {
		if o := <-result; o.rec != nil || o.err != nil {
			return o.rec, o.err
		}
	}
	return nil, io.EOF
}

func (p *pipeline) Close() error {
	p.cancel()
	for result := range p.queue {
		if o := <-result; o.rec != nil {
			o.rec.Release()
		}
	}
	return nil
}
