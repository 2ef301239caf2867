package gpu

import (
	"context"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/base/parallel"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/group"
	"github.com/sumac/sumac/internal/groupby/state"
)

var codeType = arrow.PrimitiveTypes.Int32

// A codebook numbers the distinct values of a column. Two values get the same code
// if they would be the same key, so null has a code too.
type codebook struct {
	typ     arrow.DataType
	grouper group.Grouper
	listed  *vec.Vector
}

func newCodebook(t arrow.DataType) *codebook {
	return &codebook{typ: t, grouper: group.New([]arrow.DataType{t})}
}

// encode appends the code of each row of v to out.
func (c *codebook) encode(v *vec.Vector, out *vec.Buffer) {
	codes := vec.Extend[uint32](out, v.Len)
	for lo := 0; lo < v.Len; lo += state.BlockRows {
		block := v.Slice(lo, min(lo+state.BlockRows, v.Len))
		c.grouper.Assign(codes[lo:lo+block.Len], []*vec.Vector{&block})
	}
}

// noCode is what find gives for a value that has not been numbered.
const noCode = -1

// find returns the code of each row of v. Nothing may be encoded meanwhile.
func (c *codebook) find(ctx context.Context, threads int, v *vec.Vector) ([]int32, error) {
	const step = blocksPerTask * state.BlockRows
	codes := make([]uint32, v.Len)
	finders := make([]group.Finder, threads)
	err := parallel.Each(ctx, threads, (v.Len+step-1)/step, func(worker, task int) error {
		for lo := task * step; lo < min((task+1)*step, v.Len); lo += state.BlockRows {
			block := v.Slice(lo, min(lo+state.BlockRows, v.Len))
			finders[worker].Find(c.grouper, codes[lo:lo+block.Len], []*vec.Vector{&block})
		}
		return nil
	})
	return vec.Cast[int32](codes), err
}

// values returns the value of each code so far. The vector never changes.
func (c *codebook) values() *vec.Vector {
	if n := c.grouper.Len(); c.listed == nil || c.listed.Len != n {
		out := vec.NewBuffer(c.typ)
		var codes []uint32
		for lo := 0; lo < n; lo += state.BlockRows {
			codes = group.Sequence(codes, lo, min(lo+state.BlockRows, n))
			c.grouper.Keys(codes, []*vec.Buffer{out})
		}
		c.listed = &out.Vector
	}
	return c.listed
}

func (c *codebook) reset() {
	c.grouper.Reset()
	c.listed = nil
}

// release gives the codebook's memory back. What values has returned stays valid.
func (c *codebook) release() { c.grouper.Release() }

func (c *codebook) bytes() int64 {
	if c.listed == nil {
		return c.grouper.Bytes()
	}
	return c.grouper.Bytes() + c.listed.Footprint()
}

// A translator finds the codes of whole dictionaries, for several goroutines.
type translator struct {
	mu    sync.Mutex
	book  *codebook
	codes map[*vec.Vector][]int32
}

// translate returns the code of each entry of a dictionary, and then that of null.
func (t *translator) translate(dictionary *vec.Vector) []int32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.codes[dictionary] == nil {
		const remembered = 64 // so that dictionaries of single batches can be collected
		if len(t.codes) == remembered {
			clear(t.codes)
		}
		out := vec.NewBuffer(codeType)
		null := vec.NewBuffer(t.book.typ)
		null.AppendNulls(1)
		t.book.encode(dictionary, out)
		t.book.encode(&null.Vector, out)
		t.codes[dictionary] = vec.Values[int32](&out.Vector)
	}
	return t.codes[dictionary]
}

// decode sets codes to those of a dictionary-encoded vector's rows.
func (t *translator) decode(v *vec.Vector, codes []int32) {
	translation := t.translate(v.Dict)
	vec.Gather(codes, translation, v.Codes[:v.Len])
	for row := range v.Valid.Unset(v.Len) {
		codes[row] = translation[v.Dict.Len]
	}
}

// uploadType is the type of the buffer in which appendForUpload gathers t.
func uploadType(t arrow.DataType) arrow.DataType {
	if hasValues(t) {
		return t
	}
	return arrow.BinaryTypes.Binary
}

// appendForUpload appends what the device keeps of v: its values, or if it
// cannot hold those, only its nulls.
func appendForUpload(out *vec.Buffer, v *vec.Vector) {
	if out.Kind != vec.Bytes {
		out.Append(v)
		return
	}
	start := out.Len
	out.AddRows(v.Len)
	for row := range v.Valid.Unset(v.Len) {
		out.SetNull(start + row)
	}
}
