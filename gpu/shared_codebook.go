package gpu

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/base/budget"
	"github.com/sumac/sumac/internal/base/parallel"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/group"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/expr"
)

// A sharedCodebook is the codebook of a table's input, across its segments. Only the query that
// holds the table's loadLock uses it. Its goroutines may call encode at once, or else find.
//
// Millions of values are slow to number, so they are divided by their hashes among shards, which
// are filled side by side. Each shard has ids of its own, and knows the code of each.
type sharedCodebook struct {
	typ     arrow.DataType
	seed    uint64 // of the hash that chooses a shard
	shards  []codeShard
	account budget.Account
	listed  *vec.Vector

	mu   sync.Mutex
	runs []codeRun // in the order of their codes
	size int
}

type codeShard struct {
	mu      sync.Mutex
	grouper group.Grouper
	codes   []int32 // by id
}

// A codeRun is the ids [lo, hi) of a shard, which have consecutive codes.
type codeRun struct{ shard, lo, hi int32 }

const (
	codeShards = 32
	// noCode is what find gives for a value that has not been numbered.
	noCode = -1
)

// newSharedCodebook returns an empty codebook for the values of e. A stored column of integers
// gets one shard. It is numbered to be a join's key, and so is searched in every run.
func newSharedCodebook(e expr.Expr, account budget.Account) *sharedCodebook {
	t, shards := e.Type(), codeShards
	if _, stored := e.(*expr.Column); stored && isInteger(t) {
		shards = 1
	}
	b := &sharedCodebook{typ: t, seed: rand.Uint64(), shards: make([]codeShard, shards), account: account}
	for i := range b.shards {
		b.shards[i].grouper = group.New([]arrow.DataType{t})
	}
	return b
}

func (*sharedCodebook) Bytes() int64 { return 0 }
func (b *sharedCodebook) Release()   { b.account.Close() }

// charge brings the host's budget up to date.
func (b *sharedCodebook) charge() error {
	bytes := 12 * int64(cap(b.runs))
	for i := range b.shards {
		bytes += b.shards[i].grouper.Bytes() + 4*int64(cap(b.shards[i].codes))
	}
	if b.listed != nil {
		bytes += b.listed.Footprint()
	}
	return b.account.Resize(bytes)
}

// A shardVisitor is given some rows that all belong to one shard. It sets ids to their codes.
type shardVisitor func(shard int, values *vec.Vector, ids []uint32)

// eachShard sets codes to those of a flat vector's rows, as visit gives them.
func (b *sharedCodebook) eachShard(v *vec.Vector, codes []int32, visit shardVisitor) {
	if len(b.shards) == 1 {
		for lo := 0; lo < v.Len; lo += state.BlockRows {
			hi := min(lo+state.BlockRows, v.Len)
			visit(0, new(v.Slice(lo, hi)), vec.Cast[uint32](codes[lo:hi]))
		}
		return
	}
	var rows [codeShards][]int32 // that wait for a full block
	var values vec.Buffer
	ids := make([]uint32, min(v.Len, state.BlockRows))
	flush := func(shard int) {
		if waiting := rows[shard]; len(waiting) > 0 {
			visit(shard, values.Take(v, waiting), ids[:len(waiting)])
			for i, row := range waiting {
				codes[row] = int32(ids[i])
			}
			rows[shard] = waiting[:0]
		}
	}
	hasher, hashes := group.NewHasher(b.seed), make([]uint64, len(ids))
	for lo := 0; lo < v.Len; lo += state.BlockRows {
		block := v.Slice(lo, min(lo+state.BlockRows, v.Len))
		hasher.Hash(hashes[:block.Len], []*vec.Vector{&block})
		for i, hash := range hashes[:block.Len] {
			shard, _ := bits.Mul64(hash, codeShards)
			rows[shard] = append(rows[shard], int32(lo+i))
			if len(rows[shard]) == state.BlockRows {
				flush(int(shard))
			}
		}
	}
	for shard := range rows {
		flush(shard)
	}
}

// encode returns the code of each row of a flat vector.
func (b *sharedCodebook) encode(v *vec.Vector) []int32 {
	codes := make([]int32, v.Len)
	b.eachShard(v, codes, func(shard int, values *vec.Vector, ids []uint32) {
		s := &b.shards[shard]
		s.mu.Lock()
		defer s.mu.Unlock()
		s.grouper.Assign(ids, []*vec.Vector{values})
		s.grouper.Idle()
		if len(s.codes) < s.grouper.Len() {
			next := b.addRun(codeRun{int32(shard), int32(len(s.codes)), int32(s.grouper.Len())})
			for ; len(s.codes) < s.grouper.Len(); next++ {
				s.codes = append(s.codes, next)
			}
		}
		vec.Gather(vec.Cast[int32](ids), s.codes, ids)
	})
	return codes
}

// addRun gives a run the next codes, and returns the first.
func (b *sharedCodebook) addRun(run codeRun) int32 {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.size
	b.runs = append(b.runs, run)
	b.size += int(run.hi - run.lo)
	return int32(first)
}

// find returns the code of each row of a flat vector, or noCode.
func (b *sharedCodebook) find(ctx context.Context, threads int, v *vec.Vector) ([]int32, error) {
	const step = blocksPerTask * state.BlockRows
	codes := make([]int32, v.Len)
	finders := make([]group.Finder, min(threads, v.Len/step+1))
	return codes, parallel.Each(ctx, len(finders), (v.Len+step-1)/step, func(worker, task int) error {
		lo, hi := task*step, min((task+1)*step, v.Len)
		b.eachShard(new(v.Slice(lo, hi)), codes[lo:hi], func(shard int, values *vec.Vector, ids []uint32) {
			s := &b.shards[shard]
			finders[worker].Find(s.grouper, ids, []*vec.Vector{values})
			found := vec.Cast[int32](ids)
			for i, id := range ids {
				found[i] = noCode
				if id != group.Absent {
					found[i] = s.codes[id]
				}
			}
		})
		return nil
	})
}

// values returns the value of each code so far. The vector never changes.
func (b *sharedCodebook) values() *vec.Vector {
	if b.listed == nil || b.listed.Len != b.size {
		out := vec.NewBuffer(b.typ)
		var ids []uint32
		for _, run := range b.runs {
			ids = group.Sequence(ids, int(run.lo), int(run.hi))
			b.shards[run.shard].grouper.Keys(ids, []*vec.Buffer{out})
		}
		b.listed = &out.Vector
	}
	return b.listed
}

// A translator finds the codes of dictionary-encoded rows, for several goroutines.
type translator struct {
	mu    sync.Mutex
	book  *sharedCodebook
	codes map[*vec.Vector][]int32 // of each entry of a dictionary
}

func (t *translator) translate(dictionary *vec.Vector) []int32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.codes[dictionary] == nil {
		const remembered = 64 // so that dictionaries of single batches can be collected
		if len(t.codes) == remembered {
			clear(t.codes)
		}
		// One more, so that even the null rows of an empty dictionary find something.
		t.codes[dictionary] = append(t.book.encode(dictionary), 0)
	}
	return t.codes[dictionary]
}

// decode sets codes to those of a dictionary-encoded vector's rows.
func (t *translator) decode(v *vec.Vector, codes []int32) {
	vec.Gather(codes, t.translate(v.Dict), v.Codes[:v.Len])
	if v.Nulls() == 0 {
		return
	}
	nullCode := t.book.encode(expr.Null(t.book.typ).Value)[0]
	for row := range v.Valid.Unset(v.Len) {
		codes[row] = nullCode
	}
}
