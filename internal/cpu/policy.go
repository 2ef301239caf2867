package cpu

import (
	"math"

	"github.com/sumac/sumac/internal/tuning"
)

// firstReview is the number of groups below which a private table always wins.
const firstReview = 1 << 15

const (
	// maxPrivateGroups bounds what all workers' tables may grow to together
	// before a probe costs more than a shuffle.
	maxPrivateGroups = 1 << 22
	// A private table must fold at least minRepeats rows into each group, or its
	// merge does the work over again.
	minRepeats = 4
)

// growth is what a worker knows of its input.
type growth struct {
	rows    int64 // that it has seen
	groups  int   // that those made
	total   int64 // the rows of the whole input, or negative if unknown
	threads int
}

// shuffles reports whether a worker should stop aggregating into its own table.
func shuffles(g growth) bool {
	if g.rows >= minRepeats*int64(g.groups) {
		return false // sorted or skewed keys repeat while they are in cache
	}
	distinct := estimateDistinct(float64(g.rows), float64(g.groups))
	if distinct*float64(g.threads) > float64(tuning.Size(maxPrivateGroups)) {
		return true
	}
	return g.threads > 1 && g.total >= 0 && float64(g.total)/float64(g.threads) < minRepeats*distinct
}

// estimateDistinct returns how many equally likely keys give the groups seen in
// so many rows: the d for which groups = d * (1 - exp(-rows/d)).
func estimateDistinct(rows, groups float64) float64 {
	lo, hi := groups, groups*groups
	for hi > 1.02*lo {
		if d := math.Sqrt(lo * hi); -d*math.Expm1(-rows/d) < groups {
			lo = d
		} else {
			hi = d
		}
	}
	return lo
}
