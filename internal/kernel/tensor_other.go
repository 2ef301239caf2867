//go:build !amd64 || noasm

package kernel

func spanFloat32AVX2([]float32) (least, greatest uint32)                { absent(); return }
func spanFloat64AVX2([]float64) (least, greatest uint32)                { absent(); return }
func sumFloat32AVX2([]float32) (sum float64, least, greatest uint32)    { absent(); return }
func sumFloat64AVX2([]float64) (hi, lo float64, least, greatest uint32) { absent(); return }
func addFloat32AVX2([]float64, []float32)                               { absent() }
func addFloat64AVX2(_, _, _ []float64)                                  { absent() }
func addInt32AVX2([]int64, []int32)                                     { absent() }
func leastFloat32AVX2([]int32, int64) (least int32)                     { absent(); return }
func leastInt32AVX2([]int32, int64) (least int32)                       { absent(); return }
func leastInt64AVX2([]int64, int64) (least int64)                       { absent(); return }
func lowerFloat32AVX2(_, _ []int32, _ int64)                            { absent() }
func lowerInt32AVX2(_, _ []int32, _ int64)                              { absent() }
func lowerFloat64AVX2(_, _ []int64, _ int64)                            { absent() }
func lowerInt64AVX2(_, _ []int64, _ int64)                              { absent() }
