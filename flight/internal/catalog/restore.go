package catalog

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sumac/sumac/agg"
	"github.com/sumac/sumac/flight/internal/disk"
	"github.com/sumac/sumac/internal/ipcread"
)

// restore loads the stored uploads. One that cannot be loaded keeps its name
// and its files, and answers with the reason, so that the others are served.
func (c *Catalog) restore() error {
	stored, err := c.store.Recover()
	for _, s := range stored {
		t := c.newTable(&Table{Name: s.Name})
		if cause := c.restoreTable(t, s); cause != nil {
			if t.memory != nil {
				t.memory.Release()
			}
			code := codes.DataLoss
			if errors.Is(cause, agg.ErrMemory) {
				code = codes.ResourceExhausted
			}
			t.memory, t.damage = nil, status.Errorf(code, "stored table %q could not be loaded: %v", s.Name, cause)
			c.Log.Error("a stored table could not be loaded", "table", s.Name, "error", cause)
		}
		c.uploads[s.Name] = t
	}
	return err
}

func (c *Catalog) restoreTable(t *Table, stored disk.Table) error {
	for _, segment := range stored.Segments {
		if err := c.restoreSegment(t, segment); err != nil {
			return fmt.Errorf("%s: %w", segment, err)
		}
	}
	return stored.Err
}

func (c *Catalog) restoreSegment(t *Table, segment string) error {
	file, err := c.store.FS().Open(segment)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	stream, err := ipcread.NewStream(file, ipcread.Options{})
	if err != nil {
		return err
	}
	defer stream.Release()
	if t.memory == nil {
		t.memory, err = EmptyTable(c.background, c.Engine, stream.Schema())
	}
	for err == nil {
		err = c.restoreBatch(t.memory, stream)
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return nil
	}
	return err
}

func (c *Catalog) restoreBatch(table *agg.Table, stream *ipcread.Stream) error {
	record, err := stream.Next()
	if err != nil {
		return err
	}
	defer record.Release()
	if err := ipcread.Validate(record); err != nil {
		return err
	}
	return table.Append(c.background, record)
}
