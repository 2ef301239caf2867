package gpu

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/gpu/internal/cellwise"
	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/base/budget"
	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/base/parallel"
	"github.com/sumac/sumac/internal/column/source"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/exec/backend"
	"github.com/sumac/sumac/internal/query/expr"
)

// A residentTable is the device's side of a table. It implements
// backend.Resident.
type residentTable struct {
	*accelerator
	owner    *owner
	budget   *budget.Budget
	snapshot func() source.Snapshot

	// loadLock is held by the one query that is finding or making its columns. It is
	// a channel, so that others can be cancelled while they wait for it.
	loadLock chan struct{}
	// Writing the fields below takes both loadLock and mu. Reading takes either.
	mu       sync.Mutex
	segments []span
	removals int64           // those of the table that the segments have followed
	pinned   map[string]bool // by input name
}

func (a *accelerator) NewResident(b *budget.Budget, snapshot func() source.Snapshot) backend.Resident {
	return &residentTable{
		accelerator: a, owner: &owner{&a.quota}, budget: b, snapshot: snapshot,
		loadLock: make(chan struct{}, 1), pinned: map[string]bool{},
	}
}

func (t *residentTable) Bytes() int64 { return t.cache.bytesOf(t.owner) }

func (t *residentTable) Release() { t.cache.dropIf(t.owner, func(span) bool { return true }) }

func (t *residentTable) Pin(ctx context.Context, threads int, schema *arrow.Schema, columns []int) error {
	err := parallel.Safely(func() error { return t.pin(ctx, threads, schema, columns) })
	switch {
	case errors.Is(err, device.ErrOutOfMemory):
		return fault.Memory("the columns cannot be pinned: %w", err)
	case errors.Is(err, device.ErrNoAdapter), errors.Is(err, device.ErrClosed), errors.Is(err, device.ErrLost):
		return fault.Declined("%w", err)
	}
	return err
}

func (t *residentTable) pin(ctx context.Context, threads int, schema *arrow.Schema, columns []int) error {
	var inputs []*input
	for _, i := range columns {
		typ := vec.ValueType(schema.Field(i).Type)
		if kind := vec.KindOf(typ); kind.Scalar() {
			inputs = append(inputs, newInput(expr.NewColumn(0, schema.Field(i).Name, typ), []int{i}, kind == vec.Bytes))
		} else if element, _ := elementsOf(typ); cellwise.Takes(vec.KindOf(element)) {
			inputs = append(inputs, newTensorInput(expr.NewColumn(0, schema.Field(i).Name, typ), []int{i}))
		}
	}
	l, err := t.load(ctx, threads, inputs, func(l *loadedColumns) error {
		l.pin(0)
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, in := range inputs {
			t.pinned[in.name] = true
		}
		return nil
	})
	if err == nil {
		l.close()
	}
	return err
}

// loadedColumns are the columns of one query, leased from the cache.
type loadedColumns struct {
	lease
	table        *residentTable
	threads      int
	snapshot     source.Snapshot
	spans        []span
	inputs       []*input
	columns      [][]*entry    // by segment, then by input
	dictionaries []*vec.Vector // by input; nil unless it is coded
	// codebooks are by input too. Other queries add to them, so only whileLocked may read them.
	codebooks []*sharedCodebook
}

// load makes sure that inputs are on the device for all the table's rows, and
// calls whileLocked before another query may load. The caller closes the result.
func (t *residentTable) load(ctx context.Context, threads int, inputs []*input, whileLocked func(*loadedColumns) error) (_ *loadedColumns, err error) {
	dev, err := t.device()
	if err != nil {
		return nil, err
	}
	select {
	case t.loadLock <- struct{}{}:
		defer func() { <-t.loadLock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	l := &loadedColumns{lease: lease{cache: t.cache, dev: dev}, table: t, threads: threads, snapshot: t.snapshot(), inputs: inputs}
	loaded := false
	defer func() {
		if !loaded {
			l.close()
		}
	}()
	t.followRemovals(l.snapshot)
	t.extendSegments(l.snapshot.Rows(), int64(reduce.DefaultTuning(&dev.Adapter).SegmentRows))
	l.spans = t.segments
	l.columns = make([][]*entry, len(t.segments))
	for _, in := range inputs { // so that making one does not evict another
		l.leaseExisting(in)
	}
	for _, in := range inputs {
		if err := l.add(ctx, in); err != nil {
			return nil, err
		}
	}
	if err := whileLocked(l); err != nil {
		return nil, err
	}
	loaded = true
	return l, nil
}

// extendSegments extends the segments to the given rows, and drops what it replaces.
func (t *residentTable) extendSegments(rows, most int64) {
	segments := extend(t.segments, rows, most)
	if !slices.Equal(segments, t.segments) {
		t.cache.dropIf(t.owner, func(rows span) bool { return rows != span{} && !slices.Contains(segments, rows) })
		t.mu.Lock()
		defer t.mu.Unlock()
		t.segments = segments
	}
}

// extend returns segments of at most so many rows that cover a table. New rows
// absorb the small segments before them, so there are few, and a row is
// uploaded again only a logarithmic number of times.
func extend(segments []span, rows, most int64) []span {
	var covered int64
	if len(segments) > 0 {
		covered = segments[len(segments)-1].hi
	}
	if covered == rows {
		return segments
	}
	for len(segments) > 0 {
		last := segments[len(segments)-1]
		if size := last.hi - last.lo; size > most/2 || size > 4*(rows-covered) {
			break
		}
		covered = last.lo
		segments = segments[:len(segments)-1]
	}
	segments = slices.Clone(segments)
	for parts := (rows - covered + most - 1) / most; parts > 0; parts-- {
		end := covered + (rows-covered+parts-1)/parts
		segments = append(segments, span{covered, end})
		covered = end
	}
	return segments
}

// keyOf names an input's column in a segment. With an empty span it names the
// input's codebook.
func (t *residentTable) keyOf(in *input, rows span, book *entry) entryKey {
	return entryKey{owner: t.owner, rows: rows, name: in.name, parents: [2]*entry{book}}
}

// leaseExisting leases those of an input's entries that are in the cache already.
func (l *loadedColumns) leaseExisting(in *input) {
	book := l.find(l.table.keyOf(in, span{}, nil))
	for _, rows := range l.spans {
		l.find(l.table.keyOf(in, rows, book))
	}
}

func (l *loadedColumns) add(ctx context.Context, in *input) (err error) {
	t := l.table
	first := len(l.entries)
	var book *entry
	if in.coded {
		book, _ = l.get(t.keyOf(in, span{}, nil), func(reduce.Allocator) (resource, error) {
			return newSharedCodebook(in.expr, t.budget.Account()), nil
		})
		defer func() {
			if errors.Is(err, fault.ErrMemory) { // free the codebook for the route that takes over
				l.cache.discard(book)
			}
		}()
	}
	if in == positionsInput {
		book = l.numberingOfRows()
	}
	for s, rows := range l.spans {
		column, err := l.get(t.keyOf(in, rows, book), func(alloc reduce.Allocator) (resource, error) {
			if in.tensor {
				return l.uploadTensors(ctx, in, rows, alloc)
			}
			return l.upload(ctx, in, rows, book, alloc)
		})
		if err != nil {
			return err
		}
		l.columns[s] = append(l.columns[s], column)
	}
	if t.pinned[in.name] {
		l.pin(first)
	}
	var dictionary *vec.Vector
	var shared *sharedCodebook
	if in.coded {
		shared = book.resource.(*sharedCodebook)
		dictionary = shared.values()
		err = shared.charge()
	}
	l.dictionaries = append(l.dictionaries, dictionary)
	l.codebooks = append(l.codebooks, shared)
	if err == nil && in.ranked {
		err = l.rankLast(ctx, book)
	}
	return err
}

// numberingOfRows returns the parent of the positions, and drops those that are out of date.
func (l *loadedColumns) numberingOfRows() *entry {
	key := l.table.keyOf(positionsInput, span{}, nil)
	current := numberingOfRows{l.snapshot.Removals()}
	if e := l.find(key); e != nil && e.resource != current {
		l.cache.discard(e)
	}
	e, _ := l.get(key, func(reduce.Allocator) (resource, error) { return current, nil })
	return e
}

func (l *loadedColumns) upload(ctx context.Context, in *input, rows span, book *entry, alloc reduce.Allocator) (*reduce.Column, error) {
	p := &hostColumn{input: in, snapshot: l.snapshot, rows: rows, threads: l.threads, loaders: make([][]*vec.Loader, l.threads)}
	defer p.close()
	account := l.table.budget.Account()
	defer account.Close()
	var vectors []*vec.Vector
	var err error
	if !in.zeroCopy(l.snapshot.Schema()) {
		err = account.Resize((rows.hi - rows.lo) * int64(in.width()))
	}
	switch {
	case err != nil:
	case in == positionsInput:
		vectors, err = p.positions(ctx)
	case in.coded:
		vectors, err = p.codes(ctx, book.resource.(*sharedCodebook))
	default:
		vectors, err = p.values(ctx)
	}
	if err != nil {
		return nil, err
	}
	return reduce.Upload(ctx, l.dev, alloc, vectors, l.threads)
}

// segment returns the columns of segment s, in the table's order of rows.
func (l *loadedColumns) segment(s int) reduce.Segment {
	segment := reduce.Segment{Rows: int(l.spans[s].hi - l.spans[s].lo)}
	for _, e := range l.columns[s] {
		if column, ok := e.resource.(*reduce.Column); ok { // tensors come last
			segment.Columns = append(segment.Columns, column)
		}
	}
	return segment
}

// cluster swaps the job's large segments for copies ordered by its keys, as far
// as there is room for them and for their groups, and the adapter can bind one buffer more.
func (l *loadedColumns) cluster(ctx context.Context, job *reduce.Job) error {
	names := []string{"order"}
	for _, k := range job.Keys {
		names = append(names, l.inputs[k].name)
	}
	for s, segment := range job.Segments {
		if segment.Rows < job.Tuning.ClusterRows {
			continue
		}
		ordered, err := l.clusterSegment(ctx, *job, s, strings.Join(names, "\x00"))
		if errors.Is(err, device.ErrOutOfMemory) || errors.Is(err, reduce.ErrTooWide) || errors.Is(err, reduce.ErrFullTable) {
			return nil
		} else if err != nil {
			return err
		}
		job.Segments[s] = ordered
	}
	return nil
}

func (l *loadedColumns) clusterSegment(ctx context.Context, job reduce.Job, s int, name string) (reduce.Segment, error) {
	job.Segments = job.Segments[s : s+1]
	key := entryKey{owner: l.table.owner, rows: l.spans[s], name: name}
	ordered := reduce.Segment{Rows: job.Segments[0].Rows, Clustered: true}
	order, err := l.get(key, func(alloc reduce.Allocator) (resource, error) {
		needed := 4 * int64(ordered.Rows)
		for _, e := range l.columns[s] {
			needed += e.Bytes()
		}
		if err := l.cache.checkRoom(l.dev, key.owner.quota, needed); err != nil {
			return nil, err
		}
		return reduce.Cluster(ctx, l.dev, alloc, job)
	})
	if err != nil {
		return ordered, err
	}
	for _, column := range l.columns[s] {
		key.parents = [2]*entry{order, column}
		copied, err := l.get(key, func(alloc reduce.Allocator) (resource, error) {
			return order.resource.(*reduce.Order).Apply(l.dev, alloc, column.resource.(*reduce.Column))
		})
		if err != nil {
			return ordered, err
		}
		ordered.Columns = append(ordered.Columns, copied.resource.(*reduce.Column))
	}
	return ordered, nil
}
