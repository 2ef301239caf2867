package gpu

import (
	"github.com/sumac/sumac/internal/base/tuning"
	"github.com/sumac/sumac/internal/column/source"
)

// When rows are removed from a table, the segments that held none of them stay on the
// device under their new row numbers. The others are uploaded again.

// leastPieceRows is the smallest segment that splitFront makes.
const leastPieceRows = 1 << 16

// A movedSegment is a segment's rows now, and as the cache numbers them. A segment
// that lost rows has an empty origin.
type movedSegment struct{ rows, origin span }

// followRemovals brings the segments, and their entries in the cache, up to date with a
// snapshot's removals. The caller holds loadLock.
func (t *residentTable) followRemovals(snapshot source.Snapshot) {
	if snapshot.Removals() == t.removals {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	segments, origins := t.afterRemovals(snapshot)
	destinations := map[span]span{}
	for rows, origin := range origins {
		destinations[origin] = rows
	}
	t.cache.renumber(t.owner, destinations, snapshot.Rows())
	t.segments = segments
	t.removals = snapshot.Removals()
}

// afterRemovals returns the segments as the snapshot numbers their rows, and for those
// that lost none, the rows by which the cache knows them.
func (t *residentTable) afterRemovals(snapshot source.Snapshot) (segments []span, origins map[span]span) {
	removals, known := snapshot.RemovalsAfter(t.removals)
	if !known {
		return nil, nil
	}
	moved := make([]movedSegment, len(t.segments))
	for i, rows := range t.segments {
		moved[i] = movedSegment{rows, rows}
	}
	for _, r := range removals {
		moved = afterRemoval(moved, r)
	}
	origins = map[span]span{}
	for _, s := range moved {
		switch {
		case s.origin != span{}:
			segments = append(segments, s.rows)
			origins[s.rows] = s.origin
		case s.rows.lo == 0:
			segments = append(segments, splitFront(s.rows.hi)...)
		default:
			segments = append(segments, s.rows)
		}
	}
	return segments, origins
}

// afterRemoval moves the bounds of the segments. None grows, and an empty one goes.
func afterRemoval(segments []movedSegment, r source.Removal) (next []movedSegment) {
	renumber := func(row int64) int64 {
		if row >= r.Hi {
			return row - (r.Hi - r.Lo - r.Kept)
		}
		return min(row, r.Lo+r.Kept)
	}
	for _, s := range segments {
		if s.rows.lo < r.Hi && r.Lo < s.rows.hi {
			s.origin = span{}
		}
		s.rows = span{renumber(s.rows.lo), renumber(s.rows.hi)}
		if s.rows.lo < s.rows.hi {
			next = append(next, s)
		}
	}
	return next
}

// splitFront cuts a table's first segment into pieces that double in size. The oldest
// rows are likely to be the next to go too, and then only a small piece is uploaded again.
func splitFront(rows int64) (pieces []span) {
	var lo int64
	for hi := int64(tuning.Size(leastPieceRows)); 2*hi <= rows; hi *= 2 {
		pieces = append(pieces, span{lo, hi})
		lo = hi
	}
	return append(pieces, span{lo, rows})
}

// renumber gives a table's entries their new rows, and drops those that have none. It also
// drops a codebook that must be mostly values of removed rows, or it would grow for ever.
func (c *cache) renumber(o *owner, destinations map[span]span, tableRows int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.owner != o {
			continue
		}
		stale := e.rows != span{} && destinations[e.rows] == span{}
		if book, ok := e.resource.(*sharedCodebook); ok {
			stale = int64(book.size) > 2*tableRows
		}
		if stale {
			c.drop(e)
		}
	}
	var moving []*entry
	for key, e := range c.entries {
		if e.owner == o && e.rows != (span{}) {
			moving = append(moving, e)
			delete(c.entries, key)
		}
	}
	for _, e := range moving {
		e.rows = destinations[e.rows]
		c.entries[e.entryKey] = e
	}
}
