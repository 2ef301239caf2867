//go:build !amd64 || noasm

package kernel

func lowBytesSIMD([]uint8, []int32) (rows int) { return 0 }
