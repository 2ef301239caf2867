package state

import (
	"github.com/sumac/sumac/internal/exact"
	"github.com/sumac/sumac/internal/kernel"
)

func (t *lanes) begin() {
	t.borrowScratch().used = 0
	for _, s := range t.spans {
		s.addends, s.narrow = [kernel.MaxLimbs][]int64{}, nil
	}
}

// add adds the offered columns to the groups ids.
func (t *lanes) add(ids []uint32, rows int) {
	if ids == nil {
		t.addUngrouped()
		return
	}
	columns, alone := t.columns[:0], t.leftOver()
	carrier := t.carrierOf(alone, rows)
	for _, s := range t.spans {
		switch {
		case s == alone:
			continue
		case s.counts:
			s.addends[0] = ones[:rows]
		case s == carrier:
			kernel.WidenInt32Plus(s.addend(0, rows), s.narrow, 1<<countShift)
		case s.narrow != nil:
			kernel.WidenInt32(s.addend(0, rows), s.narrow)
		}
		for _, column := range s.addends[:s.window.Len()] {
			if column == nil {
				column = zeros[:rows]
			}
			columns = append(columns, column)
		}
	}
	if len(columns)%4 == 3 {
		columns = append(columns, zeros[:rows])
	}
	t.columns = columns
	kernel.PrefetchRows(t.cells, t.stride, ids)
	var before []int64
	if carrier != nil {
		before = carrier.column()
	}
	full := alone != nil && carrier == nil && alone.addAlone(ids)
	for j := 0; j < len(columns); j += 4 {
		full = kernel.Scatter(t.cells[j:], t.stride, ids, columns[j:min(j+4, len(columns))]) || full
	}
	if carrier != nil {
		full = carrier.unload(alone, before) || full
	}
	if full {
		for _, s := range t.spans {
			for _, id := range ids {
				s.settle(id)
			}
		}
	}
}

// leftOver returns the last span, if it would have a pass to itself and needs no widening.
func (t *lanes) leftOver() *span {
	if len(t.spans) == 0 {
		return nil
	}
	if last := t.spans[len(t.spans)-1]; last.first%4 == 0 && last.window.Len() == 1 && (last.counts || last.narrow != nil) {
		return last
	}
	return nil
}

// A block of 32-bit values adds at most 2^42 to a lane, so the bits from countShift
// up can count the rows meanwhile.
const countShift = 44

// carrierOf returns a span that can carry the count which is left over. That spares
// a pass over the rows for two over the groups, as db-benchmark's q4 shows.
func (t *lanes) carrierOf(alone *span, rows int) *span {
	const rowsPerGroup = 8
	if alone == nil || !alone.counts || rows < rowsPerGroup*t.groups {
		return nil
	}
	for _, s := range t.spans {
		if s.narrow != nil {
			return s
		}
	}
	return nil
}

// column returns a copy of every group's first limb.
func (s *span) column() []int64 {
	t := s.table
	limbs := t.work.column(t.groups)
	for g := range limbs {
		limbs[g] = t.cells[g*t.stride+s.first]
	}
	return limbs
}

// unload moves the counts that s has carried since it held before to their own span.
// It reports whether any limb of s is full.
func (s *span) unload(counts *span, before []int64) (full bool) {
	t := s.table
	for g, was := range before {
		row := t.cells[g*t.stride:]
		rows := (row[s.first] - was + 1<<(countShift-1)) >> countShift
		row[s.first] -= rows << countShift
		row[counts.first] += rows
		full = full || exact.Full(row[s.first])
	}
	return full
}

// addAlone reports whether any limb is full, which a count never is.
func (s *span) addAlone(ids []uint32) bool {
	t := s.table
	if s.counts {
		kernel.ScatterOnes(t.cells[s.first:], t.stride, ids)
		return false
	}
	return kernel.ScatterInt32(t.cells[s.first:], t.stride, ids, s.narrow)
}

func (t *lanes) addUngrouped() {
	for _, s := range t.spans {
		for j, column := range s.addends[:s.window.Len()] {
			if column != nil {
				s.addToLimb(0, j, kernel.SumInt64(column))
			}
		}
	}
}

// Constant columns of addends.
var (
	zeros [BlockRows]int64
	ones  = func() (column [BlockRows]int64) {
		for i := range column {
			column[i] = 1
		}
		return column
	}()
)
