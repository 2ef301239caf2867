package gpu

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/gpu/internal/cellwise"
	"github.com/sumac/sumac/gpu/internal/reduce"
	"github.com/sumac/sumac/internal/base/fault"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/exec/backend"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/plan"
)

// A kernel says how the device fills one kind of state.
type kernel struct {
	// weight is what the state adds to the cost of a row. The query that dispatch
	// measures costs 1: 0.5 for its key and 0.5 for its sum.
	weight float64
	// scalar reduces a column of single values. If it is nil, cellwise does that
	// too, by taking each value as a tensor of one element.
	scalar *scalarKernel
	// cellwise reduces a column of tensors, each cell by itself. It may be nil.
	cellwise *cellwiseKernel
}

// A scalarKernel is a state's lowering to package reduce, and the way back.
type scalarKernel struct {
	op reduce.Op
	// reach tells on which routes the op can take the state's arguments.
	reach func(state.Spec) reach
	// deposit adds the device's results to the state's accumulator.
	deposit func(*measureResult, state.Accumulator) error
}

// A reach is the routes on which a state can be filled. Each includes the ones before it.
type reach uint8

const (
	noRoute reach = iota
	// finalGroups is on resident columns, if the groups will not be merged again.
	finalGroups
	residentColumns
	everyRoute
)

// A cellwiseKernel is a state's lowering to package cellwise, and the way back.
type cellwiseKernel struct {
	op cellwise.Op
	// withoutKeys says that only a query without keys is accepted.
	withoutKeys bool
	// deposit adds the device's cells from first on to the groups ids of an accumulator.
	deposit func(s *cellwise.States, to state.Accumulator, element arrow.DataType, first int, ids []uint32) error
}

// kernels has every kind of state that the device can fill. An aggregate runs on
// the GPU if all of its states are here. The package comment says how to add one.
var kernels = map[string]kernel{
	state.KindRows: {
		weight: 0.1,
		scalar: &scalarKernel{reduce.Count, anyArguments, depositCounts},
	},
	state.KindNulls: {
		weight:   0, // it comes with the state that takes the values
		scalar:   &scalarKernel{reduce.Count, anyArguments, depositNulls},
		cellwise: &cellwiseKernel{op: cellwise.Nulls, deposit: (*cellwise.States).AddCounts},
	},
	state.KindSum: {
		weight:   0.5,
		scalar:   &scalarKernel{reduce.Sum, numbers, depositSums},
		cellwise: &cellwiseKernel{op: cellwise.Sum, deposit: (*cellwise.States).AddSums},
	},
	state.KindProducts: {
		weight: 1.5,
		scalar: &scalarKernel{reduce.Products, numbers, depositProducts},
	},
	state.KindMin: {
		weight:   0.5,
		scalar:   &scalarKernel{reduce.Min, scalars, depositExtremes},
		cellwise: &cellwiseKernel{op: cellwise.Min, deposit: (*cellwise.States).AddExtremes},
	},
	state.KindMax: {
		weight:   0.5,
		scalar:   &scalarKernel{reduce.Max, scalars, depositExtremes},
		cellwise: &cellwiseKernel{op: cellwise.Max, deposit: (*cellwise.States).AddExtremes},
	},
	state.KindProduct: {
		weight:   0.5,
		cellwise: &cellwiseKernel{op: cellwise.Product, withoutKeys: true, deposit: (*cellwise.States).AddProducts},
	},
	state.KindFirst:    {weight: 0.75, scalar: &scalarKernel{reduce.First, scalars, depositPicks}},
	state.KindLast:     {weight: 0.75, scalar: &scalarKernel{reduce.Last, scalars, depositPicks}},
	state.KindArgMin:   {weight: 1, scalar: &scalarKernel{reduce.ArgMin, scalars, depositPicks}},
	state.KindArgMax:   {weight: 1, scalar: &scalarKernel{reduce.ArgMax, scalars, depositPicks}},
	state.KindTopK:     {weight: 1, scalar: &scalarKernel{reduce.Greatest, fewExtremes, depositListed}},
	state.KindBottomK:  {weight: 1, scalar: &scalarKernel{reduce.Least, fewExtremes, depositListed}},
	state.KindValues:   {weight: 3, scalar: &scalarKernel{reduce.Select, readInPart, depositSelected}},
	state.KindDistinct: {weight: 3, scalar: &scalarKernel{reduce.Distinct, readInPart, depositDistinctCounts}},
}

func anyArguments(state.Spec) reach { return everyRoute }

// numbers is the reach of an op that needs the arguments' own values.
func numbers(spec state.Spec) reach {
	if slices.ContainsFunc(spec.Args, func(arg state.Arg) bool { return !hasValues(arg.Type) }) {
		return noRoute
	}
	return everyRoute
}

// scalars is the reach of an op that can also take text, once a table has numbered it.
func scalars(spec state.Spec) reach {
	if slices.ContainsFunc(spec.Args, func(arg state.Arg) bool { return !vec.KindOf(arg.Type).Scalar() }) {
		return noRoute
	}
	return max(numbers(spec), residentColumns)
}

func fewExtremes(spec state.Spec) reach {
	if k, err := strconv.Atoi(spec.Param); err != nil || k > reduce.MaxPlaces {
		return noRoute
	}
	return min(scalars(spec), residentColumns)
}

// maxRanks bounds the ranks that one state selects, since the time grows with them.
const maxRanks = 32

// readInPart is the reach of a state of which the device finds only the Readings.
func readInPart(spec state.Spec) reach {
	if spec.Readings == nil || len(spec.Readings) > maxRanks {
		return noRoute
	}
	return min(scalars(spec), finalGroups)
}

// kernelOf returns the kernel of a state, which is zero if there is none, and
// whether it is package cellwise that would fill the state.
func kernelOf(spec state.Spec) (k kernel, isCellwise bool) {
	kind, ofTensors := strings.CutPrefix(spec.Kind, state.CellsOf)
	k = kernels[kind]
	return k, ofTensors || k.scalar == nil && k.cellwise != nil
}

func (*accelerator) Accepts(a *plan.Aggregation, resident bool) error {
	_, err := lower(a, resident)
	return err
}

func (*accelerator) UsesTensorKernels(a *plan.Aggregation) bool {
	return slices.ContainsFunc(a.States, func(spec state.Spec) bool {
		_, isCellwise := kernelOf(spec)
		return isCellwise
	})
}

func (*accelerator) StateWeight(spec state.Spec) float64 {
	k, _ := kernelOf(spec)
	if k == (kernel{}) {
		return kernels[state.KindSum].weight
	}
	if cells, ok := spec.Stored.(*arrow.FixedSizeListType); ok && k.weight > 0 {
		return k.weight + backend.ElementWeight*float64(cells.Len())
	}
	return k.weight
}

// A lowering is an aggregation's states as work for the two packages of kernels.
type lowering struct {
	// measures has one for each state, whose columns are indices into the
	// aggregation's Args. A Position is not yet set.
	measures []reduce.Measure
	// cellwise lists the states that package cellwise fills. Their measures only
	// hold their places.
	cellwise []cellwiseState
}

// lower fails with fault.ErrDeclined, and names the aggregate, if a state has no kernel
// for the route.
func lower(a *plan.Aggregation, resident bool) (lowering, error) {
	for _, key := range a.Keys {
		if !vec.KindOf(key.Type()).Scalar() {
			return lowering{}, fault.Declined("the GPU cannot group by %.120s, which is a list or struct", key)
		}
	}
	cellwiseStates, err := lowerCellwise(a)
	if err != nil {
		return lowering{}, err
	}
	countRows := reduce.Measure{Op: reduce.Count, Column: reduce.AllRows}
	measures := slices.Repeat([]reduce.Measure{countRows}, len(a.States))
	for i, spec := range a.States {
		k, isCellwise := kernelOf(spec)
		if isCellwise {
			continue
		}
		if err := checkReach(a, i, k.scalar, resident); err != nil {
			return lowering{}, err
		}
		measures[i] = measureOf(spec, k.scalar.op)
		if spec.Kind == state.KindSum && resident && a.Sets == nil { // the groups are final
			measures[i].Rounding = roundingOf(spec)
		}
	}
	return lowering{measures: measures, cellwise: cellwiseStates}, nil
}

// checkReach fails unless k, which may be nil, can fill state i on a route.
func checkReach(a *plan.Aggregation, i int, k *scalarKernel, resident bool) error {
	reached := noRoute
	if k != nil {
		reached = k.reach(a.States[i])
	}
	name := a.Names[a.Owners[i]]
	switch {
	case reached == noRoute && (a.States[i].Kind == state.KindDistinct || a.States[i].Kind == state.KindValues):
		return fault.Declined("the GPU has no kernel for %s, or for what else needs all its values: another aggregate or a partial state", name)
	case reached == noRoute:
		return fault.Declined("the GPU has no kernel for %s", name)
	case reached == finalGroups && a.Sets != nil:
		return fault.Declined("the GPU has no kernel for %s with grouping sets", name)
	case reached != everyRoute && !resident:
		return fault.Declined("the GPU has no kernel for %s, except on the resident columns of a loaded table", name)
	}
	return nil
}

func measureOf(spec state.Spec, op reduce.Op) reduce.Measure {
	m := reduce.Measure{Op: op, Column: reduce.AllRows}
	if len(spec.Args) > 0 {
		m.Column, m.Other = spec.Args[0].Index, spec.Args[len(spec.Args)-1].Index
	}
	switch {
	case op == reduce.Products && m.Column == m.Other:
		m.Op = reduce.Squares
	case op == reduce.Select:
		m.Ranks = ranksRead(spec)
	case op == reduce.Greatest || op == reduce.Least:
		m.Places, _ = strconv.Atoi(spec.Param) // fewExtremes has checked it
	}
	return m
}

func lowerCellwise(a *plan.Aggregation) ([]cellwiseState, error) {
	var states []cellwiseState
	for i, spec := range a.States {
		k, isCellwise := kernelOf(spec)
		if !isCellwise {
			continue
		}
		name := a.Names[a.Owners[i]]
		element, _ := elementsOf(spec.Args[0].Type)
		switch {
		case k.cellwise != nil && k.cellwise.withoutKeys && len(a.Keys) > 0:
			return nil, fault.Declined("the GPU has no kernel for %s with keys", name)
		case k.cellwise == nil || !cellwise.Takes(vec.KindOf(element)):
			return nil, fault.Declined("the GPU has no kernel for %s, whose numbers have type %s", name, element)
		}
		states = append(states, cellwiseState{kernel: k.cellwise, index: i, arg: spec.Args[0].Index, element: element})
	}
	return states, nil
}

// hasValues reports whether the device can hold a type's values.
func hasValues(t arrow.DataType) bool { return vec.KindOf(t) == vec.Null || vec.KindOf(t).Width() > 0 }

// isInteger reports whether the kernels can group by a type's values.
func isInteger(t arrow.DataType) bool {
	return hasValues(t) && vec.KindOf(t) != vec.Float32 && vec.KindOf(t) != vec.Float64
}
