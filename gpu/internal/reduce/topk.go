package reduce

import "context"

// Greatest and Least keep the best Places codes of each group, in order, by atomic maxima
// (topk.wgsl). Like an extreme, they take one pass for each word of a code, from the top.
// Few rows beat the last place, so a pass is little more than a scan.

// MaxPlaces is the most Places of a measure, since a row may have to visit them all.
const MaxPlaces = 32

// keepBest appends to the answers of measure m one for each of its places.
func (x *execution) keepBest(ctx context.Context, sets *Job, s *State, m int) error {
	measure := &x.job.Measures[m]
	stats := &x.stats[measure.Column]
	codes, err := x.alloc(s.Len * measure.Places * stats.words())
	if err != nil {
		return err
	}
	x.commands.Clear(codes)
	b := newCodeReader(sets, stats, measure.Op == Least)
	b.params[paramPlaces] = uint32(measure.Places)
	for b.shape.Select.Word = stats.words() - 1; b.shape.Select.Word >= 0; b.shape.Select.Word-- {
		if err := x.dispatchAll(ctx, b, "topk.wgsl", codes); err != nil {
			return err
		}
	}
	return s.fetchCodes(ctx, x.commands, codes, m, measure.Places)
}
