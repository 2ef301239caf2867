package gpu

import (
	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/plan"
)

// A decoder turns the groups that a job returns into keys and host state. It
// belongs to one goroutine.
type decoder struct {
	plan    *plan.Aggregation
	kernels []*scalarKernel // by state; nil for one that package cellwise fills
	// dictionaries has the values of each resident column that the host numbered, and nil
	// for the others. It is nil for uploaded rows.
	dictionaries []*vec.Vector
	keys         *vec.Columns
	codes        vec.Buffer
	result       measureResult // kept for its memory
}

func newDecoder(a *plan.Aggregation) *decoder {
	types := make([]arrow.DataType, len(a.Keys))
	for k, key := range a.Keys {
		types[k] = key.Type()
	}
	d := &decoder{plan: a, kernels: make([]*scalarKernel, len(a.States)), keys: vec.NewColumns(types)}
	for i, spec := range a.States {
		if k, isCellwise := kernelOf(spec); !isCellwise {
			d.kernels[i] = k.scalar
		}
	}
	return d
}

// keysOf returns the groups' keys, which are some columns of their job, until the next call.
func (d *decoder) keysOf(groups *reduce.State, columns []int) []*vec.Vector {
	d.keys.Reset()
	for k, out := range d.keys.Buffers {
		dictionary := d.dictionaries[columns[k]]
		if dictionary == nil {
			groups.AppendKeys(k, out)
			continue
		}
		d.codes.Reset(codeType)
		groups.AppendKeys(k, &d.codes)
		out.AppendRows(dictionary, vec.Values[int32](&d.codes.Vector))
	}
	return d.keys.Vectors
}

// deposit adds group i of groups to group ids[i] of set.
func (d *decoder) deposit(groups *reduce.State, ids []uint32, set *state.Set) error {
	r := &d.result
	r.groups = groups
	r.ids = ids
	r.set = set
	for m, k := range d.kernels {
		if k == nil {
			continue
		}
		r.spec = &d.plan.States[m]
		r.measure = m
		r.text = [2]*vec.Vector{}
		if measure := groups.Measure(m); d.dictionaries != nil && measure.Column != reduce.AllRows {
			r.text = [2]*vec.Vector{d.dictionaries[measure.Column], d.dictionaries[measure.Other]}
		}
		if err := k.deposit(r, set.Accumulators[m]); err != nil {
			return err
		}
	}
	return set.Account()
}
