package state

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/column/vec"
)

// BlockRows is the most rows in a block. It is small enough that a block's columns stay
// in the L2 cache, and that adding all its rows cannot overflow a limb of a sum.
const BlockRows = 2048

// A Position is a row's place in the input, and orders rows. Its bits from SplitShift up
// are the number of the source's split, and those below are the row within it.
type Position = uint64

// SplitShift is the lowest bit of the split's number in a Position.
const SplitShift = 36

// DescribeRow names the row at a position for people, who count from 1.
func DescribeRow(p Position) string {
	split, row := p>>SplitShift, p&(1<<SplitShift-1)
	if split == 0 {
		return fmt.Sprintf("row %d", row+1)
	}
	return fmt.Sprintf("row %d of part %d of the input", row+1, split+1)
}

// A Block is some rows of the aggregates' arguments, none of them dictionary-encoded. It
// has at most BlockRows rows, unless a method says that it takes longer ones.
type Block struct {
	Len  int
	Args []*vec.Vector
	// Positions has each row's position, if any state is Ordered. Blocks arrive
	// in any order, and so may the rows within one.
	Positions []Position
}

// An Arg is one of a block's argument columns.
type Arg struct {
	Index int
	Type  arrow.DataType
}

// A Spec describes one state. Specs with equal Kind, Param and Args are the
// same state, which aggregates share.
type Spec struct {
	Kind  string
	Param string // what else shapes the state, such as the k of a top-k
	Args  []Arg
	// Stored is the type of the state's Arrow form.
	Stored arrow.DataType
	// Ordered says that the state needs Block.Positions.
	Ordered bool
	// NamesRows says that an Ordered state uses them only in messages, and stores none.
	NamesRows bool
	// GroupBytes is about how much memory one more group takes. The budget is asked for
	// it before the group is created.
	GroupBytes int
	// New makes an empty accumulator that will belong to set.
	New func(set *Set) Accumulator
	// Readings, if not nil, are all that finishing reads of a sum, or of a state that keeps
	// every value. A backend that is sure to finish the state may then find only those.
	Readings []Reading
}

// A Reading of a sum is its total or its mean. Any other is the value of one rank among a
// group's values, or else how many those are.
type Reading struct {
	// Mean, for a sum, asks for the mean in place of the total.
	Mean bool
	// Rank, if not nil, returns the place from 0 among n values in ascending order. n is
	// at least 1. Several goroutines may call it at once.
	Rank func(n int64) int64
}

// Share notes that s also serves the aggregate that asked for other, which is the same state.
func (s *Spec) Share(other Spec) {
	if s.Readings == nil || other.Readings == nil {
		s.Readings = nil
		return
	}
	s.Readings = slices.Concat(s.Readings, other.Readings)
}

// Same reports whether two specs are of the same state.
func (s Spec) Same(other Spec) bool {
	return s.Kind == other.Kind && s.Param == other.Param &&
		slices.EqualFunc(s.Args, other.Args, func(a, b Arg) bool { return a.Index == b.Index })
}

// StoresPositions reports whether the state's Arrow form has a field named position.
func (s Spec) StoresPositions() bool { return s.Ordered && !s.NamesRows }

// An Accumulator holds one state for every group of a table.
//
// One goroutine at a time changes it. Reading it (as the source of a Merge, by
// Store, or to finish an aggregate) must not change it, because several
// goroutines read at once, and a stream goes on updating afterwards.
//
// The same id may occur many times in one call.
type Accumulator interface {
	// Grow makes every id below groups valid. It never shrinks.
	Grow(groups int)
	// Update adds row i of the block to group ids[i]. Nil ids put every row in group 0.
	// Every group created since the last Update, Merge or Load has a row in the block.
	Update(ids []uint32, b *Block) error
	// Merge adds group groups[i] of from, which has the same Spec, to group ids[i]. It
	// keeps no reference to memory that from may change or reuse.
	Merge(ids []uint32, from Accumulator, groups []uint32) error
	// Store appends the Arrow form of the given groups to out.
	Store(groups []uint32, out *vec.Buffer) error
	// Load adds row i of an Arrow form to group ids[i]. The rows come from a file, and
	// may be damaged.
	Load(ids []uint32, stored *vec.Vector) error
	// Reset forgets all groups and keeps the memory.
	Reset()
	// Bytes is the memory held. It is called after every block, so it must be cheap.
	Bytes() int64
}

// GroupOf returns the group of row i, for ids as Update takes them.
func GroupOf(ids []uint32, i int) uint32 {
	if ids == nil {
		return 0
	}
	return ids[i]
}

// A Finisher is an accumulator that gives one result for each group.
type Finisher interface {
	Accumulator
	// Result appends the results of the given groups to out.
	Result(groups []uint32, out *vec.Buffer) error
}

// A Ranker is an accumulator that finds order statistics.
type Ranker interface {
	Accumulator
	// Select appends one value to out for each group in [lo, hi): the one whose rank in
	// ascending order, counted from 0, is rankOf(group, n), where n is the group's
	// number of values. If width is 2 it also appends the value of the next rank, or the
	// same value again if there is none.
	//
	// NaNs are left out unless a group has nothing else, and -0 is below 0. A group
	// without values gives nulls, and rankOf is not called for it.
	Select(lo, hi int, rankOf func(group int, n int64) int64, width int, out *vec.Buffer) error
}
