//go:build unix

package kernel

func init() {
	calls["InSpan32"] = func(y *yard, n int) any {
		value := func() uint32 { return uint32(y.int32()) }
		InSpan32(plant[uint8](y, n, nil), plant(y, n, value), value(), value(), uint8(y.IntN(2)))
		return nil
	}
	calls["InSpan64"] = func(y *yard, n int) any {
		value := func() uint64 { return uint64(y.int64()) }
		InSpan64(plant[uint8](y, n, nil), plant(y, n, value), value(), value(), uint8(y.IntN(2)))
		return nil
	}
	calls["Between32"] = func(y *yard, n int) any {
		value := func() float32 { return float32(y.float64()) }
		Between32(plant[uint8](y, n, nil), plant(y, n, value), value(), value(), uint8(y.IntN(2)))
		return nil
	}
	calls["Between64"] = func(y *yard, n int) any {
		Between64(plant[uint8](y, n, nil), plant(y, n, y.float64), y.float64(), y.float64(), uint8(y.IntN(2)))
		return nil
	}
	calls["WidenInt16"] = func(y *yard, n int) any {
		WidenInt16(plant[int32](y, n, nil), plant(y, n, func() int16 { return int16(y.int32()) }))
		return nil
	}
	calls["Index"] = func(y *yard, n int) any {
		letter := func() byte { return byte(y.IntN(3)) }
		return Index(plant(y, 2*n, letter), plant(y, y.IntN(7), letter))
	}
}
