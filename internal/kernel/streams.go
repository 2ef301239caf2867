package kernel

// A core reads memory faster from several places at once than from one. So the
// kernels that only reduce a column cut it into equal streams, and take a cache
// line from each in turn. What is left over goes to the Go loop.
const (
	streams    = 4
	streamStep = 8 // 64-bit values in a cache line
)

// streamRows returns the length of each stream of n values.
func streamRows(n int) int { return n / (streams * streamStep) * streamStep }

// streamAhead returns how far to prefetch, in bytes, in streams of so many
// values. Short ones are a block of a longer column, and fetch the next block.
func streamAhead(rows int) int {
	const short, near = 512, 512
	if rows <= short {
		return 8 * streams * rows
	}
	return near
}
