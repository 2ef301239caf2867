package reduce

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow/decimal128"
)

// The ops from Select on depend on all of a group's values, and have no cells that rows could
// be merged into. They run once the groups are known. A pass first gives each row the
// number of its group, so that the passes which follow need no keys and no filter.

// The columns of a valueSets job.
const (
	valueColumn = iota
	groupColumn // 0 for a row that is left out, else its group's place in the result plus 1
)

// rankingWords is the most that a group takes in one buffer while its values are ranked.
func (l *layout) rankingWords() (words int) {
	const leastBins = 2 // of a Select's target
	for _, m := range l.job.Measures {
		if m.Op.ranks() {
			size := l.stats[m.Column].words()
			words = max(words, m.Places*size, min(len(m.Ranks), maxTargets)*max(size, leastBins))
		}
	}
	return words
}

// answerValueSets completes such measures of a state that has been read.
func (x *execution) answerValueSets(ctx context.Context, s *State) error {
	s.answers = make([][]answer, len(x.job.Measures))
	for m, measure := range x.job.Measures {
		if !measure.Op.ranks() && measure.Op != Distinct || s.Len == 0 {
			continue
		}
		if err := x.answer(ctx, s, m); err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) answer(ctx context.Context, s *State, m int) error {
	defer x.releaseAfter(len(x.scratch))
	measure := &x.job.Measures[m]
	filter := x.allOf(x.job.Filter, measure.Filter, IsNull{Column: measure.Column})
	if measure.Op.ranks() {
		filter = x.allOf(filter, x.isNumber(measure.Column))
	}
	sets, err := x.valueSets(ctx, measure.Column, filter, s.Len)
	if err != nil {
		return err
	}
	if measure.Op == Distinct {
		return x.countDistinct(ctx, sets, s, m)
	}
	if measure.Op != Select {
		return x.keepBest(ctx, sets, s, m)
	}
	for ranks := range slices.Chunk(measure.Ranks, maxTargets) {
		if err := x.selectRanks(ctx, sets, s, m, ranks); err != nil {
			return err
		}
	}
	return nil
}

// valueSets returns a job, without keys or measures, over a column's values and the
// groups of the rows that a filter keeps.
func (x *execution) valueSets(ctx context.Context, column int, filter Predicate, groups int) (*Job, error) {
	b := x.newBuilder()
	b.params[paramStart] = uint32(x.planeStart(0))
	b.shape.Filter = b.condition(filter)
	b.shape.Digits = b.keyDigits()
	b.shape.Lookups = len(b.lookups) > 0
	b.shape.Output = "u32"
	if !b.fits(x.dev.Limits, 2) {
		return nil, ErrTooWide
	}
	lookups, err := x.lookupsOf(ctx, b)
	if err != nil {
		return nil, err
	}
	sets := &Job{Tuning: x.job.Tuning}
	for _, segment := range x.job.Segments {
		numbers := &Column{Rows: segment.Rows, bits: 32}
		numbers.Stats.include(Int{}, decimal128.FromI64(int64(groups)))
		numbers.values, err = x.alloc(storedBytes(segment.Rows, 32) / 4)
		if err != nil {
			return nil, err
		}
		if err := b.dispatch(x.dev, x.commands, "number.wgsl", &segment, append(lookups, x.state, numbers.values)...); err != nil {
			return nil, err
		}
		values, err := x.withoutNulls(ctx, &segment, column) // the filter has left those out
		if err != nil {
			return nil, err
		}
		segment.Columns = []*Column{valueColumn: values, groupColumn: numbers}
		sets.Segments = append(sets.Segments, segment)
	}
	return sets, nil
}

// withoutNulls returns a segment of a column as stored values, which are arbitrary in its null rows.
func (x *execution) withoutNulls(ctx context.Context, segment *Segment, column int) (*Column, error) {
	if x.formulaOf(column) != nil {
		return x.store(ctx, x.allocBytes, segment, column)
	}
	values := *segment.Columns[column]
	values.valid, values.Stats.Nulls = nil, false
	return &values, nil
}
