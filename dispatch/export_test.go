package dispatch

// Pretend makes a policy believe that its adapter is a GPU that has been measured.
// Times are in seconds: a CPU takes 1e-6 a row, the GPU gpuRow, and it takes setup
// to compile a query.
func Pretend(p *Policy, gpuRow, setup float64) {
	flat := func(perRow float64) Curve {
		return Curve{Fixed: 1e-9, PerGroup: 1e-12, PerRow: [...]float64{perRow, perRow, perRow, perRow}}
	}
	r := Rates{Open: 1e-9, Compile: setup, Upload: 1e-15, CPU: flat(1e-6), Streamed: flat(gpuRow), Resident: flat(gpuRow)}
	p.hardware().current.Store(&machine{rates: r, measured: true, open: true})
}

// PretendUploadsTake makes every query that uploads rows seem to take so many seconds more.
func PretendUploadsTake(p *Policy, seconds float64) {
	m := *p.hardware().known()
	m.rates.Streamed.Fixed += seconds
	p.hardware().current.Store(&m)
}

// AssumeSlowCPU makes a policy know nothing of its hardware, but think that a GPU
// would pay at once.
func AssumeSlowCPU(p *Policy) {
	m := &machine{rates: assumedRates}
	m.rates.CPU.Fixed = 100
	p.hardware().current.Store(m)
}

// Opened reports whether a policy's device has been opened.
func Opened(p *Policy) bool { return internalsOf(p.hardware().device()).OpenTime() > 0 }
