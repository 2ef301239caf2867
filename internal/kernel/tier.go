package kernel

// step is the number of rows in one step of the assembly.
const step = 16

// vector says whether the assembly runs.
var vector = hasAVX2

// vectorRows returns how many of n rows the assembly takes.
func vectorRows(n int) int {
	if !vector {
		return 0
	}
	return n &^ (step - 1)
}

// Tier names the instruction set in use.
func Tier() string {
	if vector {
		return "avx2"
	}
	return "portable"
}

// Portable makes kernels use their Go loops until restore is called, so that
// tests can hold both tiers to the same bits. No kernel may be running.
func Portable() (restore func()) {
	was := vector
	vector = false
	return func() { vector = was }
}
