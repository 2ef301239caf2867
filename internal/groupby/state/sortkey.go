package state

import (
	"math"

	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/exact"
	"github.com/sumac/sumac/internal/kernel"
)

// HasSortKey reports whether values of the kind have a sort key: an int64 that sorts
// as the value does, so that one loop serves all such types. See vec.FillSortKeys.
func HasSortKey(kind vec.Kind) bool { return kind.Scalar() && kind != vec.Int128 && kind != vec.Bytes }

// IsFloat reports whether the kind is Float32 or Float64.
func IsFloat(kind vec.Kind) bool { return kind == vec.Float32 || kind == vec.Float64 }

// BlockSortKeys returns the sort keys of a block's column. The result may be the
// column's own memory.
func BlockSortKeys(w *Scratch, v *vec.Vector) []int64 {
	if v.Kind == vec.Int64 {
		return vec.Values[int64](v)
	}
	keys := w.Column(v.Len)
	vec.FillSortKeys(keys, v, 0)
	return keys
}

// IsNaN reports whether a row of v is NaN.
func IsNaN(v *vec.Vector, row int) bool {
	switch v.Kind {
	case vec.Float32:
		return math.IsNaN(float64(vec.Values[float32](v)[row]))
	case vec.Float64:
		return math.IsNaN(vec.Values[float64](v)[row])
	default:
		return false
	}
}

func floatOfSortKey(key int64) float64 { return math.Float64frombits(uint64(kernel.FloatKey(key))) }

// AppendSortKeys turns sort keys back into values, and appends those to out.
func AppendSortKeys(out *vec.Buffer, keys ...int64) {
	switch out.Kind {
	case vec.Bool:
		vec.Convert(vec.Extend[uint8](out, len(keys)), keys)
	case vec.Int32:
		vec.Convert(vec.Extend[int32](out, len(keys)), keys)
	case vec.Int64:
		copy(vec.Extend[int64](out, len(keys)), keys)
	case vec.Uint64:
		values := vec.Extend[int64](out, len(keys))
		for i, key := range keys {
			values[i] = key ^ math.MinInt64
		}
	case vec.Float32:
		values := vec.Extend[float32](out, len(keys))
		for i, key := range keys {
			values[i] = float32(floatOfSortKey(key))
		}
	case vec.Float64:
		values := vec.Extend[float64](out, len(keys))
		for i, key := range keys {
			values[i] = floatOfSortKey(key)
		}
	default:
		out.AppendNulls(len(keys))
	}
}

// BlockFloats converts a block's numbers to the nearest float64s, ignoring a decimal's
// scale. The result may be the column's own memory.
func BlockFloats(w *Scratch, v *vec.Vector) []float64 {
	if v.Kind == vec.Float64 {
		return vec.Values[float64](v)
	}
	floats := ScratchOf[float64](w, v.Len)
	if v.Kind != vec.Int128 {
		vec.Floats(floats, v, 0)
		return floats
	}
	words := vec.Cast[int64](v.Data) // with no scale to apply, this is faster than vec.Floats
	for i := range floats {
		floats[i] = exact.Int128{Lo: uint64(words[2*i]), Hi: words[2*i+1]}.Quotient(1, 0)
	}
	return floats
}

// ValidRows drops the null rows from ids and words. Nil ids stay nil.
func ValidRows(w *Scratch, ids []uint32, words []int64, valid vec.Bitmap) ([]uint32, []int64) {
	if valid == nil {
		return ids, words
	}
	if ids != nil {
		ids = compress(ScratchOf[uint32](w, len(ids)), ids, valid)
	}
	return ids, compress(w.Column(len(words)), words, valid)
}

func compress[T any](out, all []T, valid vec.Bitmap) []T {
	n := 0
	for i, x := range all {
		out[n] = x
		n += int(valid[i>>6] >> (i & 63) & 1)
	}
	return out[:n]
}

// OneIf returns 1 for true and 0 for false. It compiles to code without a branch.
func OneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// IsFloatArg reports whether x is a column of floats.
func IsFloatArg(x Arg) bool {
	kind := vec.KindOf(x.Type)
	return kind == vec.Float32 || kind == vec.Float64
}

// IsFloat64WithoutNulls reports whether v is float64 values without nulls.
func IsFloat64WithoutNulls(v *vec.Vector) bool { return v.Kind == vec.Float64 && v.Valid == nil }
