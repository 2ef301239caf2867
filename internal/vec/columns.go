package vec

import "github.com/apache/arrow/go/v17/arrow"

// Columns is a buffer for each of several columns.
type Columns struct {
	Buffers []*Buffer
	// Vectors are the buffers' contents.
	Vectors []*Vector
}

// NewColumns returns empty columns of the given types.
func NewColumns(types []arrow.DataType) *Columns {
	c := &Columns{make([]*Buffer, len(types)), make([]*Vector, len(types))}
	buffers := make([]Buffer, len(types))
	for i, t := range types {
		buffers[i].Reset(t)
		c.Buffers[i], c.Vectors[i] = &buffers[i], &buffers[i].Vector
	}
	return c
}

// Reset empties the columns.
func (c *Columns) Reset() {
	for _, b := range c.Buffers {
		b.Reset(b.Type)
	}
}

// Bytes returns the memory held.
func (c *Columns) Bytes() (bytes int64) {
	for _, v := range c.Vectors {
		bytes += v.Footprint()
	}
	return bytes
}

// Append appends a vector to each column.
func (c *Columns) Append(vectors []*Vector) {
	for i, b := range c.Buffers {
		b.Append(vectors[i])
	}
}

// AppendRows appends the given rows of a vector to each column.
func (c *Columns) AppendRows(vectors []*Vector, rows []int32) {
	for i, b := range c.Buffers {
		b.AppendRows(vectors[i], rows)
	}
}

// Used returns about the memory that the columns' rows take.
func (c *Columns) Used() (bytes int) {
	for _, v := range c.Vectors {
		bytes += v.used()
	}
	return bytes
}

func (v *Vector) used() int {
	bytes := len(v.Data) + 4*len(v.Offsets) + 4*len(v.Codes)
	for _, child := range v.Children {
		bytes += child.used()
	}
	return bytes
}

// Recycle empties the columns and gives their memory up for reuse.
func (c *Columns) Recycle() {
	for _, b := range c.Buffers {
		b.Recycle()
	}
}
