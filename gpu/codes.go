package gpu

import (
	"github.com/apache/arrow/go/v17/arrow"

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

// values returns a copy of the value of each code so far.
func (c *codebook) values() *vec.Vector {
	out := vec.NewBuffer(c.typ)
	var codes []uint32
	for lo, n := 0, c.grouper.Len(); lo < n; lo += state.BlockRows {
		codes = group.Sequence(codes, lo, min(lo+state.BlockRows, n))
		c.grouper.Keys(codes, []*vec.Buffer{out})
	}
	return &out.Vector
}

func (c *codebook) reset() { c.grouper.Reset() }

// release gives the codebook's memory back. What values has returned stays valid.
func (c *codebook) release() { c.grouper.Release() }

func (c *codebook) bytes() int64 { return c.grouper.Bytes() }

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
