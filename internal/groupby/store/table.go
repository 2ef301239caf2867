package store

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/base/budget"
	"github.com/sumac/sumac/internal/base/recycle"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/group"
	"github.com/sumac/sumac/internal/groupby/state"
)

// A Table is some groups: their keys and their states. One goroutine at a time
// changes it; any number may read it.
type Table struct {
	States *state.Set

	types     []arrow.DataType
	grouper   group.Grouper // nil without keys
	runs      group.Runs
	givenKeys []*vec.Vector // the keys of a table without a grouper, in VisitDistinct
	account   budget.Account
	ids       []uint32
	// copied is scratch for the keys of the table being merged in, which may have more
	// key columns.
	copied      *vec.Columns
	copiedTypes []arrow.DataType

	store *Store
	// These are used under a memory limit. rows counts the rows added. evictAbove is the
	// size below which another eviction would free too little.
	rows, evictAbove int64
}

func (s *Store) newTable() *Table {
	t := &Table{States: state.NewSet(s.States, s.Budget), types: s.Keys, account: s.Budget.Account(), store: s}
	t.States.Disk = s.disk
	t.States.Interrupt = &s.Interrupt
	if len(s.Keys) > 0 {
		t.grouper = group.New(s.Keys)
	}
	return t
}

// Groups returns the number of groups.
func (t *Table) Groups() int { return t.States.Groups() }

// blockGroups returns how many of the table's groups to read at once.
func (t *Table) blockGroups() int {
	if t.store == nil {
		return state.BlockRows
	}
	return t.store.blockGroups()
}

// Bytes returns the memory held.
func (t *Table) Bytes() int64 { return t.account.Held() + t.States.Bytes() }

// Assign returns the group of each row, and grows the states to match. The result is
// valid until the next call. Without keys it returns nil, which puts every row in group
// 0.
func (t *Table) Assign(keys []*vec.Vector, rows int) ([]uint32, error) {
	if t.grouper == nil {
		return nil, t.States.Grow(1)
	}
	t.ids = recycle.Exchange(t.ids, rows)
	t.runs.Assign(t.grouper, t.ids, keys)
	if t.grouper.Len() > t.Groups() {
		t.store.noteKeys(keys)
	}
	if err := t.account.Resize(t.grouper.Bytes() + t.runs.Bytes()); err != nil {
		return nil, err
	}
	return t.ids, t.States.Grow(t.grouper.Len())
}

// assignEach is Assign with an id for each row even without keys.
func (t *Table) assignEach(keys []*vec.Vector, rows int) ([]uint32, error) {
	ids, err := t.Assign(keys, rows)
	if t.grouper == nil {
		t.ids = vec.Reach(t.ids[:0], rows)
		ids = t.ids
	}
	return ids, err
}

// Add aggregates a block. Without keys, the block may be longer than state.BlockRows.
func (t *Table) Add(keys []*vec.Vector, b *state.Block) error {
	ids, err := t.Assign(keys, b.Len)
	if err != nil {
		return err
	}
	return t.States.Update(ids, b)
}

// addRows aggregates a block that has the columns of a run.
func (t *Table) addRows(columns []*vec.Vector, rows int) error {
	keys, args := len(t.types), len(t.store.Args)
	b := state.Block{Len: rows, Args: columns[keys : keys+args]}
	if len(columns) > keys+args {
		b.Positions = vec.Values[uint64](columns[len(columns)-1])
	}
	return t.Add(columns[:keys], &b)
}

// Load adds rows of the states' Arrow forms to the groups of their keys.
func (t *Table) Load(keys, stored []*vec.Vector, rows int) error {
	ids, err := t.assignEach(keys, rows)
	if err != nil {
		return err
	}
	return t.States.Load(ids, stored)
}

// Keys resets out to the keys of the given groups. In VisitDistinct those must ascend.
func (t *Table) Keys(groups []uint32, out *vec.Columns) {
	out.Reset()
	switch {
	case t.grouper != nil:
		t.grouper.Keys(groups, out.Buffers)
	case t.givenKeys == nil:
	case len(groups) == t.Groups():
		out.Append(t.givenKeys)
	default:
		out.AppendRows(t.givenKeys, vec.Cast[int32](groups))
	}
}

// Merge adds the given groups of another table of the same store to t.
func (t *Table) Merge(from *Table, groups []uint32) error { return t.RollUp(from, groups, nil) }

// mostAdoptedGroups is the most groups with which a table's memory is taken over, not
// copied. With more, partitions give every thread enough of the copying to do.
const mostAdoptedGroups = 256

func (t *Table) isAdoptable() bool { return !t.store.limited() && t.Groups() <= mostAdoptedGroups }

// copiedBytes returns about how much memory mergeAll copies from t.
func (t *Table) copiedBytes() int64 {
	if t.isAdoptable() {
		return t.Bytes() - t.States.AdoptableBytes()
	}
	return t.Bytes()
}

// adopt is mergeAll from a table that isAdoptable.
func (t *Table) adopt(from *Table) error {
	groups, keys := group.Sequence(nil, 0, from.Groups()), vec.NewColumns(from.types)
	defer keys.Release()
	from.Keys(groups, keys)
	ids, err := t.assignEach(keys.Vectors, len(groups))
	if err != nil {
		return err
	}
	return t.States.Adopt(ids, from.States, groups)
}

// mergeAll adds all the groups of another table to t. That table must then be reset.
func (t *Table) mergeAll(from *Table) (err error) {
	if from.isAdoptable() && from.States.AdoptableBytes() > 0 {
		return t.adopt(from)
	}
	var groups []uint32
	for lo := 0; lo < from.Groups() && err == nil; lo += state.BlockRows {
		groups = group.Sequence(groups, lo, min(lo+state.BlockRows, from.Groups()))
		err = t.Merge(from, groups)
	}
	return err
}

// RollUp is Merge from a table that has more key columns. kept lists the columns of from
// that are t's keys. Nil stands for all.
func (t *Table) RollUp(from *Table, groups []uint32, kept []int) error {
	if t.copied == nil || !slices.Equal(t.copiedTypes, from.types) {
		t.copied = vec.NewColumns(from.types)
		t.copiedTypes = from.types
	}
	keys := t.copied.Vectors
	if kept != nil {
		keys = make([]*vec.Vector, len(kept))
		vec.Gather(keys, t.copied.Vectors, kept)
	}
	for part := range slices.Chunk(groups, from.blockGroups()) {
		from.Keys(part, t.copied)
		ids, err := t.assignEach(keys, len(part))
		if err != nil {
			return err
		}
		if err := t.States.Merge(ids, from.States, part); err != nil {
			return err
		}
	}
	return nil
}

// Reserve makes room for about the given number of groups in all. That is a guess, so
// under a memory limit it does nothing if they would take much of the worker's memory.
func (t *Table) Reserve(groups int) {
	const leastGroupBytes, sparedShare = 256, 2
	if s := t.store; s.limited() {
		groupBytes := max(t.Bytes()/int64(t.Groups()+1), leastGroupBytes)
		if int64(groups)*groupBytes > s.workerBytes()/sparedShare {
			return
		}
	}
	if t.grouper != nil && groups > 0 {
		t.grouper.Reserve(groups)
		t.States.Reserve(groups)
	}
}

// idle returns the table's scratch memory to the pools. The next table to work then
// reuses the same memory, which is still in the cache.
func (t *Table) idle() {
	recycle.Put(&t.ids)
	t.States.Idle()
	t.grouper.Idle()
}

// Reset forgets all groups and keeps the memory.
func (t *Table) Reset() {
	t.rows = 0
	t.evictAbove = 0
	t.States.Reset()
	if t.grouper != nil {
		t.grouper.Reset()
	}
}

func (t *Table) close() {
	if t == nil {
		return
	}
	t.States.Close()
	t.account.Close()
	recycle.Put(&t.ids)
	if t.copied != nil {
		t.copied.Release()
		t.copied = nil
	}
	if t.grouper != nil {
		t.grouper.Release()
		t.grouper = nil
	}
}
