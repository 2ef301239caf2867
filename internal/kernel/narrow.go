package kernel

// LowBytes sets dst[i] to the lowest byte of v[i].
func LowBytes(dst []uint8, v []int32) {
	n := lowBytesSIMD(dst, v)
	for i, x := range v[n:] {
		dst[n+i] = uint8(x)
	}
}
