package store

import (
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/budget"
	"github.com/sumac/sumac/internal/group"
	"github.com/sumac/sumac/internal/state"
	"github.com/sumac/sumac/internal/tuning"
	"github.com/sumac/sumac/internal/vec"
)

const (
	// A run is cut at either size. One column of it then fits the L2 cache while
	// it is reordered, and a partition's share is still a few cache lines.
	runRows  = 1 << 15
	runBytes = 8 << 20
	// Runs are folded into the partitions' tables once they hold foldRows rows
	// and foldRepeats for each group, so that fetching a table pays.
	foldRows    = 1 << 21
	foldRepeats = 6
)

// A run is raw rows in partition order: the keys, the arguments, and the
// positions if any state needs them.
type run struct {
	columns *vec.Columns
	bounds  bounds
	account budget.Account
}

// bounds says that partition p has the places from bounds[p] up to bounds[p+1].
type bounds [partitions + 1]int32

// sortByPartition fills order with the indices of hashes, in partition order.
func sortByPartition[R int32 | uint32](order []R, parts []uint8) (b bounds) {
	for _, p := range parts {
		b[int(p)+1]++
	}
	for p := range partitions {
		b[p+1] += b[p]
	}
	next := b
	for i, p := range parts {
		order[next[p]] = R(i)
		next[p]++
	}
	return b
}

func closeRuns(runs []*run) {
	for _, r := range runs {
		r.account.Close()
		r.columns.Recycle()
	}
}

func (s *Store) rowTypes() []arrow.DataType {
	types := slices.Concat(s.Keys, s.Args)
	if s.Ordered() {
		types = append(types, arrow.PrimitiveTypes.Uint64)
	}
	return types
}

// A Shuffler puts one worker's rows into the store without aggregating them.
type Shuffler struct {
	store        *Store
	hasher       *group.Hasher
	staged       *vec.Columns
	parts        []uint8 // of the staged rows
	hashes       []uint64
	sampled      []uint64
	order        []int32
	dictionaries []*vec.Vector // of the last run
}

// NewShuffler returns a shuffler for a store with keys.
func (s *Store) NewShuffler() *Shuffler {
	return &Shuffler{store: s, hasher: group.NewHasher(partitionSeed), staged: vec.NewColumns(s.rowTypes())}
}

// Add takes a block and its keys.
func (sh *Shuffler) Add(keys []*vec.Vector, b *state.Block) error {
	sh.hashes = vec.Resize(sh.hashes, b.Len)
	sh.hasher.Hash(sh.hashes, keys)
	sh.parts = slices.Grow(sh.parts, b.Len)[:len(sh.parts)+b.Len]
	parts := sh.parts[len(sh.parts)-b.Len:]
	for i, hash := range sh.hashes {
		parts[i] = uint8(partitionOf(hash))
		if partitionOf(hash) == 0 {
			sh.sampled = append(sh.sampled, hash)
		}
	}
	buffers := sh.staged.Buffers
	for i, v := range keys {
		buffers[i].AppendEncoded(v, 0, b.Len)
	}
	for i, v := range b.Args {
		buffers[len(keys)+i].Append(v)
	}
	if len(buffers) > len(keys)+len(b.Args) {
		copy(vec.Extend[uint64](buffers[len(buffers)-1], b.Len), b.Positions)
	}
	if len(sh.parts) >= tuning.Size(runRows) || sh.staged.Used() >= sh.store.runLimit() {
		return sh.Flush()
	}
	return nil
}

// Flush hands the rows taken so far to the store.
func (sh *Shuffler) Flush() error {
	if len(sh.parts) == 0 {
		return nil
	}
	s := sh.store
	sh.order = vec.Resize(sh.order, len(sh.parts))
	r := &run{columns: vec.NewColumns(s.rowTypes()), bounds: sortByPartition(sh.order, sh.parts), account: s.Budget.Account()}
	for i, b := range r.columns.Buffers {
		b.Take(sh.staged.Vectors[i], sh.order)
	}
	if err := r.account.Resize(r.columns.Bytes() + sh.newDictionaries(r)); err != nil {
		return err
	}
	due := s.addRun(r, sh.sampled)
	sh.staged.Reset()
	sh.parts, sh.sampled = sh.parts[:0], sh.sampled[:0]
	if err := s.fold(due); err != nil {
		return err
	}
	return s.relieveRuns()
}

// addRun keeps a run, and returns all the runs instead if they should be folded.
func (s *Store) addRun(r *run, sampled []uint64) (due []*run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sample == nil {
		s.sample = group.New([]arrow.DataType{arrow.PrimitiveTypes.Uint64})
	}
	if s.shared == nil {
		s.shared = new([partitions]partition)
	}
	if len(sampled) > 0 && s.spilled == nil {
		hashes := &vec.Vector{Kind: vec.Uint64, Len: len(sampled), Data: vec.Cast[byte](sampled)}
		s.sample.Assign(make([]uint32, len(sampled)), []*vec.Vector{hashes})
	}
	s.runs, s.waiting = append(s.runs, r), s.waiting+int(r.bounds[partitions])
	if s.waiting >= tuning.Size(max(foldRows, foldRepeats*partitions*s.sample.Len())) && s.mayFold() {
		due, s.runs, s.waiting = s.runs, nil, 0
	}
	return due
}

// fold aggregates runs into the partitions' tables, while other workers go on.
func (s *Store) fold(runs []*run) error {
	if len(runs) == 0 {
		return nil
	}
	defer closeRuns(runs)
	reader, start := s.newRunReader(), rand.IntN(partitions) // apart from any other worker that folds
	for i := range partitions {
		p := (start + i) % partitions
		if err := s.shared[p].with(s, func(t *Table) error { return reader.addTo(t, runs, p) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) with(s *Store, use func(*Table) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.table == nil {
		p.table = s.newTable()
	}
	return use(p.table)
}

// A runReader gathers a partition's rows from many runs into blocks.
type runReader struct {
	block   *vec.Columns
	rows    int
	limited bool // whether blocks of wide rows are cut short
}

func (s *Store) newRunReader() *runReader {
	return &runReader{block: vec.NewColumns(s.rowTypes()), limited: s.limited()}
}

func (r *runReader) addTo(t *Table, runs []*run, p int) error { return r.each(runs, p, t.addRows) }

func (r *runReader) each(runs []*run, p int, use func(columns []*vec.Vector, rows int) error) error {
	for i, run := range runs {
		// A run's share is a few cache lines a column, too few for the hardware to follow.
		prefetch(runs, i+2, p, false)
		prefetch(runs, i+1, p, true)
		for lo, end := int(run.bounds[p]), int(run.bounds[p+1]); lo < end; {
			hi := min(end, lo+state.BlockRows-r.rows)
			for i, b := range r.block.Buffers {
				appendShare(b, run.columns.Vectors[i], lo, hi)
			}
			if r.rows, lo = r.rows+hi-lo, hi; r.rows == state.BlockRows || r.limited && r.block.Used() >= spillBytes {
				if err := r.flush(use); err != nil {
					return err
				}
			}
		}
	}
	return r.flush(use)
}

// maxSharedDictionary is the most entries that a partition's table looks up by
// code. That takes an array as long as the dictionary, in every partition.
const maxSharedDictionary = 1 << 17

// appendShare appends rows of a run, decoded if their dictionary is large.
func appendShare(b *vec.Buffer, v *vec.Vector, lo, hi int) {
	if v.Dict == nil || v.Dict.Len <= tuning.Size(maxSharedDictionary) {
		b.AppendEncoded(v, lo, hi)
		return
	}
	b.Decode()
	b.AppendRange(v, lo, hi)
}

func prefetch(runs []*run, i, p int, text bool) {
	if i < len(runs) {
		for _, v := range runs[i].columns.Vectors {
			v.Prefetch(int(runs[i].bounds[p]), int(runs[i].bounds[p+1]), text)
		}
	}
}

func (r *runReader) flush(use func(columns []*vec.Vector, rows int) error) error {
	rows := r.rows
	if r.rows = 0; rows == 0 {
		return nil
	}
	defer r.block.Reset()
	return use(r.block.Vectors, rows)
}
