// Package kernel holds the loops that vector instructions speed up.
//
// Each kernel is an exported function, a portable Go loop that is its
// specification, and AVX2 assembly that must give the same bits. The assembly
// takes whole steps and the Go loop the tail, so nothing reads past a slice.
// The generator in _generate writes the assembly; review that, not its output.
//
// Kernels are called once per block. They trust their callers: an id must
// index its table.
package kernel
