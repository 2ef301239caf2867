package files

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/term"

	"github.com/sumac/sumac/files/internal/batch"
	"github.com/sumac/sumac/files/internal/parquet"
	"github.com/sumac/sumac/internal/render"
	"github.com/sumac/sumac/internal/vec"
)

// A Format is a kind of output.
type Format string

// The formats.
const (
	Table       Format = "table" // aligned text for people
	CSV         Format = "csv"
	TSV         Format = "tsv"
	JSONLines   Format = "json"
	Arrow       Format = "arrow" // an IPC file
	ArrowStream Format = "arrows"
	Parquet     Format = "parquet"
)

var formatOfExtension = map[string]Format{
	".csv": CSV, ".tsv": TSV, ".json": JSONLines, ".jsonl": JSONLines, ".ndjson": JSONLines,
	".arrow": Arrow, ".feather": Arrow, ".ipc": Arrow, ".arrows": ArrowStream, ".parquet": Parquet, ".pq": Parquet,
}

// FormatOf returns the format that a file name stands for, or "" if none. A
// further .gz or .zst is passed over.
func FormatOf(path string) Format {
	path = strings.ToLower(path)
	if compressionOf(path) != "" {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	return formatOfExtension[filepath.Ext(path)]
}

func compressionOf(path string) string {
	return map[string]string{".gz": "gzip", ".zst": "zstd"}[strings.ToLower(filepath.Ext(path))]
}

// A WriteOption configures Write and WriteFile.
type WriteOption func(*writeConfig)

type writeConfig struct {
	format          Format
	compression     string
	spreadsheetSafe bool
	partitionBy     []string
}

// WithFormat sets the format. Without it Write writes CSV, and WriteFile goes
// by the name's extension.
func WithFormat(format Format) WriteOption { return func(c *writeConfig) { c.format = format } }

// SpreadsheetSafe puts an apostrophe before CSV and TSV text that a spreadsheet
// would run as a formula, such as =1+1. Numbers are left as they are.
func SpreadsheetSafe() WriteOption { return func(c *writeConfig) { c.spreadsheetSafe = true } }

// PartitionBy makes WriteFile write a folder, with a key=value folder for each
// value of these columns, which the files then leave out. The folder must be
// new or empty, and the format is Parquet unless the name or an option says otherwise.
func PartitionBy(columns ...string) WriteOption {
	return func(c *writeConfig) { c.partitionBy = columns }
}

func newWriteConfig(format Format, options []WriteOption) *writeConfig {
	c := &writeConfig{format: format}
	for _, option := range options {
		option(c)
	}
	return c
}

// Write writes all of a reader's records to w. If w is a terminal, control
// characters are spelled out and binary formats are refused.
func Write(ctx context.Context, w io.Writer, records array.RecordReader, options ...WriteOption) error {
	c := newWriteConfig(CSV, options)
	if len(c.partitionBy) > 0 {
		return errors.New("partitions need a folder to be written to")
	}
	return c.write(ctx, w, records)
}

// WriteFile writes all of a reader's records to a file, whole or not at all: on
// an error or a cancelled context nothing is left behind, and an existing file
// is untouched. A name that ends in .gz or .zst is compressed.
func WriteFile(ctx context.Context, path string, records array.RecordReader, options ...WriteOption) error {
	c := newWriteConfig(FormatOf(path), options)
	if c.format == Arrow && FormatOf(path) == ArrowStream {
		c.format = ArrowStream
	}
	if len(c.partitionBy) > 0 {
		return c.writePartitions(ctx, path, records)
	}
	if c.format == "" {
		return fmt.Errorf("%s: the name does not tell the format; end it in .csv, .tsv, .jsonl, .parquet, .arrow or .arrows", path)
	}
	c.compression = compressionOf(path)
	return replaceFile(ctx, path, func(f *os.File) error { return c.write(ctx, f, records) })
}

// An encoder writes records in one format.
type encoder interface {
	Write(rec arrow.Record) error
	Close() error
}

func (c *writeConfig) write(ctx context.Context, w io.Writer, records array.RecordReader) (err error) {
	defer catch(&err)
	f, isFile := w.(*os.File)
	onTerminal := isFile && term.IsTerminal(int(f.Fd()))
	if onTerminal && (c.format == Arrow || c.format == ArrowStream || c.format == Parquet || c.compression != "") {
		return errors.New("binary output is not written to a terminal: name a file, or redirect it")
	}
	compressed, err := compress(w, c.compression)
	if err != nil {
		return err
	}
	// Nothing is flushed after an error, so an early failure prints no header.
	buffered := bufio.NewWriterSize(compressed, 256<<10)
	e, err := c.newEncoder(buffered, records.Schema(), onTerminal)
	if err != nil {
		return err
	}
	if err := eachSlice(ctx, records, e.Write); err != nil {
		return err
	}
	for _, finish := range []func() error{e.Close, buffered.Flush, compressed.Close} {
		if err := finish(); err != nil {
			return err
		}
	}
	return nil
}

// eachSlice visits the records in pieces that are soon written, so that
// cancelling is prompt.
func eachSlice(ctx context.Context, records array.RecordReader, visit func(arrow.Record) error) error {
	for ctx.Err() == nil && records.Next() {
		rec := records.Record()
		for lo := int64(0); lo < rec.NumRows() && ctx.Err() == nil; lo += splitRows {
			piece := rec.NewSlice(lo, min(lo+splitRows, rec.NumRows()))
			err := visit(piece)
			if piece.Release(); err != nil {
				return err
			}
		}
	}
	if err := records.Err(); err != nil {
		return err
	}
	return ctx.Err()
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// compress returns a writer that holds no goroutine, so it may be abandoned.
func compress(w io.Writer, compression string) (io.WriteCloser, error) {
	switch compression {
	case "gzip":
		return gzip.NewWriter(w), nil
	case "zstd":
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
	}
	return nopCloser{w}, nil
}

func (c *writeConfig) newEncoder(w io.Writer, schema *arrow.Schema, onTerminal bool) (encoder, error) {
	switch c.format {
	case Table:
		return render.NewTable(w, schema), nil
	case CSV:
		return newCSVEncoder(w, schema, ',', c.spreadsheetSafe, onTerminal)
	case TSV:
		return newCSVEncoder(w, schema, '\t', c.spreadsheetSafe, onTerminal)
	case JSONLines:
		return jsonEncoder{w, schema.Fields()}, nil
	case ArrowStream:
		return ipc.NewWriter(w, ipc.WithSchema(schema)), nil
	case Arrow:
		return newIPCFileEncoder(w, schema)
	case Parquet:
		return parquet.NewWriter(w, schema)
	}
	return nil, fmt.Errorf("unknown format %q", c.format)
}

// An ipcFileEncoder decodes dictionaries, since a file cannot change them
// between batches.
type ipcFileEncoder struct {
	*ipc.FileWriter
	schema *arrow.Schema
}

func newIPCFileEncoder(w io.Writer, schema *arrow.Schema) (encoder, error) {
	plain := plainSchema(schema.Fields(), schema.Metadata())
	writer, err := ipc.NewFileWriter(&teller{Writer: w}, ipc.WithSchema(plain))
	return ipcFileEncoder{writer, plain}, err
}

func plainSchema(fields []arrow.Field, metadata arrow.Metadata) *arrow.Schema {
	for i := range fields {
		fields[i].Type = vec.ValueType(fields[i].Type)
	}
	return arrow.NewSchema(fields, &metadata)
}

func (e ipcFileEncoder) Write(rec arrow.Record) error {
	plain, err := conform(memory.DefaultAllocator, rec, e.schema)
	if err != nil {
		return err
	}
	defer plain.Release()
	return e.FileWriter.Write(plain)
}

// conform returns rec with exactly this schema, which differs at most by
// having no encoding where rec has one.
func conform(mem memory.Allocator, rec arrow.Record, schema *arrow.Schema) (arrow.Record, error) {
	columns := make([]arrow.Array, rec.NumCols())
	defer batch.Release(columns)
	for i, column := range rec.Columns() {
		var err error
		if want := schema.Field(i).Type; arrow.TypeEqual(column.DataType(), want) {
			column.Retain()
			columns[i] = column
		} else if columns[i], err = batch.Convert(mem, column, want); err != nil {
			return nil, err
		}
	}
	return array.NewRecord(schema, columns, rec.NumRows()), nil
}

// A teller lets Arrow's file writer, which seeks only to learn its position,
// write to a pipe.
type teller struct {
	io.Writer
	pos int64
}

func (t *teller) Write(p []byte) (int, error) {
	n, err := t.Writer.Write(p)
	t.pos += int64(n)
	return n, err
}

func (t *teller) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return t.pos, nil
}
