package exec

import (
	"errors"
	"io"

	"github.com/sumac/sumac/internal/base/budget"
	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/exec/backend"
	"github.com/sumac/sumac/internal/query/plan"
)

// readDimension runs the build side of a join that a device will do. It gathers the rows in
// some empty columns, and charges them to an account.
func (q *query) readDimension(build plan.Node, rows *vec.Columns, account *budget.Account) (d backend.Dimension, _ error) {
	columns := build.Columns()
	reader, err := q.read(build, &batchFormat{columns: columns}, false)
	if err != nil {
		return d, err
	}
	defer reader.close()
	others := account.Held()
	for {
		b, err := reader.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return d, err
		}
		for i, out := range rows.Buffers {
			out.AppendRange(b.vectors.Vectors[i], b.lo, b.hi)
		}
		d.Len += b.rows()
		b.release()
		if d.Len > backend.MaxDimensionRows {
			return d, fault.Declined("the device joins tables of up to %d rows", backend.MaxDimensionRows)
		}
		if err := account.Resize(others + rows.Bytes()); err != nil {
			return d, err
		}
	}
	d.Columns = make([]*vec.Vector, q.plan.Width)
	for i, c := range columns {
		d.Columns[c.Index] = rows.Vectors[i]
	}
	return d, nil
}
