package reduce

import (
	"errors"

	"github.com/sumac/sumac/gpu/internal/device"
	"github.com/sumac/sumac/internal/base/tuning"
)

// MaxRows is the most rows in one job, so that a count fits a word.
const MaxRows = 1<<31 - 1

// Errors of a job that might succeed over fewer rows or columns.
var (
	ErrFullTable = errors.New("the device's hash table is full")
	ErrTooWide   = errors.New("the query needs more columns, constants or operations than one kernel takes")
)

// An Op is a way to reduce a column.
type Op uint8

// The ops. Each also counts the values that it takes.
const (
	Count Op = iota
	Sum
	Squares // the sum of the squares
	Min
	Max
	Products // the sum of Column times Other, over the rows that have both

	// These pick a row by its Position, and give its value.
	First
	Last
	ArgMin // the first of the rows with the least Other; the value may be null
	ArgMax

	// These need all the rows at once, so an Accumulation does not have them.
	Select   // the values of some Ranks
	Greatest // the greatest values, up to Places of them and with their repeats
	Least
	Distinct // the number of distinct values
)

// Picks reports whether the op takes a Position.
func (op Op) Picks() bool { return op >= First && op <= ArgMax }

// ranks reports whether the op puts a group's values in order. It leaves NaNs out.
func (op Op) ranks() bool { return op >= Select && op <= Least }

// A RankFunc returns the place, from 0, of a value among n in ascending order. n is at
// least 1. Several goroutines may call it at once.
type RankFunc func(n int64) int64

// AllRows is the column of a Count that counts rows.
const AllRows = -1

// A Measure reduces the values of a column that are not null.
type Measure struct {
	Op     Op
	Column int
	Filter Predicate // or nil

	// The comments on the ops say which of these each takes.
	Other    int // a column
	Position int // a column of integers, none of them repeated or null
	Ranks    []RankFunc
	Places   int       // from 1 to MaxPlaces
	Rounding *Rounding // of a Sum, or nil
}

// A Segment is a run of rows that one dispatch can take.
type Segment struct {
	Rows    int
	Columns []*Column
	// Clustered says that Cluster ordered the rows for the job's keys. It
	// affects only speed.
	Clustered bool
}

// Release frees the segment's columns.
func (s *Segment) Release() {
	for _, c := range s.Columns {
		c.Release()
	}
}

// A Job is a reduction. Its numbers index every segment's Columns.
type Job struct {
	Segments []Segment
	Filter   Predicate // or nil
	Keys     []int     // integer columns
	Measures []Measure
	// Derived are further columns. Their numbers follow the segments' own.
	Derived []Formula
	Pruning *Pruning // or nil
	// Groups is a guess at the number of groups, which sizes a hash table.
	Groups int
	// Threads is how many goroutines may prepare the ranks of a Select.
	Threads int
	Tuning  Tuning
}

// Tuning holds the thresholds that choose among the kernels. It never changes
// an answer.
type Tuning struct {
	// SegmentRows bounds the rows of one dispatch, and so its time.
	SegmentRows int
	// Workgroups is the number that fills the device.
	Workgroups int
	// TableWords is the largest table that a workgroup keeps, and CopyWords
	// the size up to which it makes copies of a smaller one.
	TableWords, CopyWords int
	// TableThreads is the size of a workgroup that keeps a table of groups.
	// Setting up a table is slow, so few large workgroups beat many small ones.
	TableThreads int
	// TablePasses is the most passes that are worth making so that each one's
	// cells fit a workgroup.
	TablePasses int
	// DirectSlots is the key range that is indexed directly however few the rows.
	DirectSlots int
	// ClusterRows is the smallest segment that is worth ordering by key.
	ClusterRows int
	// StateWords is the largest state that can be bound.
	StateWords int
	// Replicas is the most copies of the state in device memory.
	Replicas int
	// HistogramWords is the most counts that a selection keeps, unless it has more targets.
	HistogramWords int
	// PrunedSlots is the smallest state whose groups are worth scoring.
	PrunedSlots int
	// RoundedSlots is the smallest state whose sums are worth rounding on the device.
	RoundedSlots int
	// TiedSlots is the smallest state that is worth scoring twice, in case many groups tie.
	TiedSlots int
	// SetSlots is the largest set in which distinct values are counted at once.
	SetSlots int
}

// DefaultTuning suits an adapter. BenchmarkTuning set the figures for a
// discrete one.
func DefaultTuning(a *device.Adapter) Tuning {
	t := Tuning{
		SegmentRows:    min(1<<25, a.Limits.BindingBytes/16),
		Workgroups:     1056,
		TableWords:     a.Limits.WorkgroupBytes / 4,
		CopyWords:      4096,
		TableThreads:   min(1024, a.Limits.WorkgroupSize),
		TablePasses:    3,
		DirectSlots:    1 << 16,
		ClusterRows:    1 << 18,
		StateWords:     a.Limits.BindingBytes / 4,
		Replicas:       16,
		HistogramWords: max(tuning.Size(1<<26), 1<<14),
		PrunedSlots:    tuning.Size(1 << 15),
		RoundedSlots:   tuning.Size(1 << 16),
		TiedSlots:      tuning.Size(1 << 22),
		SetSlots:       tuning.Size(1 << 25),
	}
	if a.Class != device.Discrete {
		t.SegmentRows = 1 << 22
		t.Workgroups = 64
		t.TableThreads = runThreads
	}
	// Tests shrink these, but not so far that they would run for long.
	t.SegmentRows = max(tuning.Size(t.SegmentRows), 4096)
	t.ClusterRows = tuning.Size(t.ClusterRows)
	t.TableWords = max(tuning.Size(t.TableWords), 1024)
	t.DirectSlots = tuning.Size(t.DirectSlots)
	if !a.Limits.CompareExchange { // there can be no hash table
		t.DirectSlots = maxDirectSlots
	}
	t.CopyWords = min(t.CopyWords, t.TableWords)
	return t
}

func (j *Job) rows() (rows int) {
	for _, s := range j.Segments {
		rows += s.Rows
	}
	return rows
}

// stats returns each column's stats over all the segments.
func (j *Job) stats() []Stats {
	stored := len(j.Segments[0].Columns)
	stats := make([]Stats, stored+len(j.Derived))
	for _, s := range j.Segments {
		for i, c := range s.Columns {
			stats[i].Merge(&c.Stats)
		}
	}
	for i, formula := range j.Derived {
		stats[stored+i], _ = formula.bound(stats) // Run checks that it is safe
	}
	return stats
}
