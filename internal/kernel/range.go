package kernel

import "math"

// RangeInt32 returns the least and greatest of v.
func RangeInt32(v []int32) (lo, hi int32) {
	lo, hi = math.MaxInt32, math.MinInt32
	for _, x := range v {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Ascending reports whether offsets are not negative and never go down.
func Ascending(offsets []int32) bool {
	previous := int32(0)
	for _, at := range offsets {
		if at < previous {
			return false
		}
		previous = at
	}
	return true
}
