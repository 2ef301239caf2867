package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/sumac/sumac/files/internal/text"
	"github.com/sumac/sumac/internal/ipcread"
	"github.com/sumac/sumac/internal/source"
	"github.com/sumac/sumac/internal/vec"
)

// A Dataset is some files as one table.
//
// Pass it to an engine, which reads it in parallel; unless it includes a pipe,
// any number of queries may use it, also at once. It is also an ordinary
// array.RecordReader that gives every row once, in order. Records of an IPC
// file point into the mapped file: they stay valid until they are released,
// but a string taken from one must be copied to outlive it.
type Dataset struct {
	config *config
	files  []*file
	schema *arrow.Schema
	// labels has, for a column that folder names give, its value in each file.
	labels map[int]*vec.Vector
	refs   atomic.Int64
	// bytesRead counts over all scans.
	bytesRead atomic.Int64

	// The state of Next.
	rows   *lane
	record arrow.Record
	err    error
}

var (
	_ array.RecordReader = (*Dataset)(nil)
	_ source.Provider    = (*Dataset)(nil)
)

// Open opens files, folders and patterns such as "logs/**/*.csv.gz" as one
// table. The path "-" is standard input. Rows are in the order of the paths,
// with the files of a folder or pattern sorted by name. Folders named key=value
// add a column. The caller releases the dataset.
func Open(paths []string, options ...Option) (*Dataset, error) {
	return open(paths, newConfig(options))
}

func open(paths []string, c *config) (*Dataset, error) {
	d := &Dataset{config: c, labels: map[int]*vec.Vector{}}
	d.refs.Store(1)
	err := d.config.text.Validate()
	if err == nil {
		err = d.openFiles(paths)
	}
	if err == nil {
		err = d.unify()
	}
	if err != nil {
		d.Release()
		return nil, err
	}
	return d, nil
}

func (d *Dataset) openFiles(paths []string) error {
	names, err := expand(paths, d.config.warn)
	if err != nil {
		return err
	}
	for _, name := range names {
		in, err := newInput(name, d.config.stdin, &d.bytesRead)
		if err != nil {
			return err
		}
		d.files = append(d.files, &file{input: in})
	}
	options, failures := d.config.textOptions(len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, f := range d.files {
		group.Go(func() error {
			if failures[i] = f.open(options); failures[i] != nil {
				f.Part = nil
			}
			return nil
		})
	}
	_ = group.Wait() // the failures are kept apart, to report the first in input order
	hasTable := slices.Contains(failures, nil)
	for i, err := range failures {
		if err != nil && (!hasTable || !errors.Is(err, text.ErrEmpty)) {
			return d.files[i].blame(err)
		}
	}
	d.files = slices.DeleteFunc(d.files, func(f *file) bool {
		if f.Part == nil {
			d.config.warn(f.name + ": skipped, because it is empty")
			f.close()
		}
		return f.Part == nil
	})
	return nil
}

// blame names the file in an error.
func (f *file) blame(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

// Schema returns the columns of all the files, then those of their folders.
func (d *Dataset) Schema() *arrow.Schema { return d.schema }

// Rows returns the number of rows, or -1 if only reading can tell. It is an
// estimate for text that is longer than its sample.
func (d *Dataset) Rows() int64 {
	total := int64(0)
	for _, f := range d.files {
		if f.Rows() == source.UnknownRows {
			return source.UnknownRows
		}
		total += f.Rows()
	}
	return total
}

// Progress returns how many bytes have been read or skipped, over all queries,
// and the size of the files, or -1 if one is a pipe. It may be called while a
// query runs.
func (d *Dataset) Progress() (done, total int64) {
	for _, f := range d.files {
		if total += f.size; f.size < 0 {
			return d.bytesRead.Load(), -1
		}
	}
	return d.bytesRead.Load(), total
}

// A Note tells a person what was detected. Its wording may change.
type Note struct {
	// Column is empty for a note on the files as a whole.
	Column string
	Text   string
	// Warning is set if the column is likely not what its user expects.
	Warning bool
}

// Notes returns the files' formats and size, and then what is
// remarkable about columns: why one is text or ambiguous, how its values are
// spelled, or that it comes from folder names.
func (d *Dataset) Notes() (notes []Note) {
	var formats []string
	counts := map[string]int{}
	for _, f := range d.files {
		format := f.format
		if f.compression != "" {
			format += ", " + f.compression
		}
		if counts[format]++; counts[format] == 1 {
			formats = append(formats, format)
		}
	}
	for _, format := range formats {
		if len(d.files) > 1 {
			format = fmt.Sprintf("%d of %d files: %s", counts[format], len(d.files), format)
		}
		notes = append(notes, Note{Text: format})
	}
	if rows := d.Rows(); rows >= 0 {
		about := ""
		if slices.ContainsFunc(d.files, func(f *file) bool { return f.text != nil && !f.text.IsCounted() }) {
			about = "about "
		}
		notes = append(notes, Note{Text: fmt.Sprintf("rows: %s%d", about, rows)})
	}
	for i := range d.schema.NumFields() {
		notes = append(notes, d.columnNotes(i)...)
	}
	return notes
}

func (d *Dataset) columnNotes(column int) (notes []Note) {
	name := d.schema.Field(column).Name
	if d.labels[column] != nil {
		return []Note{{Column: name, Text: "comes from folder names"}}
	}
	var lacking []string
	var remark Note
	for _, f := range d.files {
		if f.columns[column] < 0 {
			lacking = append(lacking, f.name)
		} else if f.text != nil && !remark.Warning {
			if note, isWarning := f.text.Note(name); note != "" {
				remark = Note{name, note, isWarning}
			}
		}
	}
	if remark.Text != "" {
		notes = append(notes, remark)
	}
	if len(lacking) > 0 {
		notes = append(notes, Note{name, fmt.Sprintf("is null in the files that lack it: %d of %d, the first being %s",
			len(lacking), len(d.files), lacking[0]), true})
	}
	return notes
}

// Source is how the engine reads the dataset.
func (d *Dataset) Source() source.Source { return table{d} }

// Retain adds a reference.
func (d *Dataset) Retain() { d.refs.Add(1) }

// Release drops a reference, and with the last one closes the files.
func (d *Dataset) Release() {
	if d.refs.Add(-1) != 0 {
		return
	}
	d.stop(io.EOF)
	for _, f := range d.files {
		f.close()
	}
}

// Next moves to the next record, and is false at the end or after an error.
func (d *Dataset) Next() bool {
	if d.record != nil {
		d.record.Release()
		d.record = nil
	}
	if d.err == nil {
		if err := d.advance(); err != nil {
			d.stop(err)
		}
	}
	return d.record != nil
}

// Record returns the current record, which is valid until Next unless retained.
func (d *Dataset) Record() arrow.Record { return d.record }

// Err returns what ended Next early, if anything.
func (d *Dataset) Err() error {
	if errors.Is(d.err, io.EOF) {
		return nil
	}
	return d.err
}

func (d *Dataset) stop(cause error) {
	if d.record != nil {
		d.record.Release()
	}
	if d.rows != nil {
		_ = errors.Join(d.rows.Close(), d.rows.scan.Close()) // only reads are closed, so nothing is lost
	}
	d.record, d.rows, d.err = nil, nil, cause
}

func (d *Dataset) advance() (err error) {
	defer catch(&err)
	if d.rows == nil {
		req := source.Request{Allocator: d.config.allocator, Threads: 1}
		for i := range d.schema.NumFields() {
			req.Columns = append(req.Columns, i)
		}
		// No memory is reused, since callers are used to keeping strings.
		s, err := d.openScan(req, 0)
		if err != nil {
			return err
		}
		d.rows = &lane{ctx: context.Background(), scan: s, end: s.splits}
	}
	rec, err := d.rows.Next()
	if err != nil {
		return err
	}
	defer rec.Release()
	if err = ipcread.Validate(rec); err == nil {
		d.record, err = conform(d.config.allocator, rec, d.schema)
	}
	return d.rows.current.file.blame(err)
}
