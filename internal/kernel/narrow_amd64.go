//go:build !noasm

package kernel

func lowBytesSIMD(dst []uint8, v []int32) (rows int) {
	rows = avx2Rows(len(v))
	if rows > 0 {
		lowBytesAVX2(dst[:rows], v[:rows])
	}
	return rows
}
