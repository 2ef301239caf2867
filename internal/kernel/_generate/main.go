// Command generate writes package kernel's AVX2 or AVX-512 assembly. Each function is
// specified by its Go loop there, and is given a positive multiple of step rows.
package main

import (
	"flag"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const step = 16

// ahead is how far a kernel that is first to read a column prefetches it, in
// bytes: far enough to cross pages, where the hardware prefetcher stops.
const ahead = 2048

func main() {
	wide := flag.Bool("avx512", false, "write the AVX-512 kernels, in place of the AVX2 ones")
	flag.Parse()
	ConstraintExpr("!noasm")
	if *wide {
		avx512()
	} else {
		avx2()
	}
	Generate()
}

func avx2() {
	ranges()
	sums()
	splits()
	packs()
	lookups()
	denseKeys()
	tensors()
	dots()
	filters()
	texts()
	gathers()
	hashes()
	spread()
	lowBytes()
	probe()
	longTexts()
	findFingerprint()
	prefetches()
	decoders()
	zstd()
	int128s()
	codes()
}

type (
	gp  = reg.Register
	ymm = reg.VecVirtual
)

func function(name, signature string) {
	TEXT(name+"AVX2", NOSPLIT, signature)
	Pragma("noescape")
}

func base(slice string) gp   { return Load(Param(slice).Base(), GP64()) }
func length(slice string) gp { return Load(Param(slice).Len(), GP64()) }

// inFrame addresses a parameter where it lies.
func inFrame(c gotypes.Component) Mem {
	resolved, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// columns returns the addresses of the first n slices of a slice of slices.
func columns(slices string, n int) []gp {
	headers, addresses := base(slices), make([]gp, n)
	for j := range addresses {
		addresses[j] = GP64()
		MOVQ(Mem{Base: headers, Disp: 24 * j}, addresses[j])
	}
	return addresses
}

// at addresses element i+k of an array whose elements are size bytes.
func at(p, i gp, size, k int) Mem {
	return Mem{Base: p, Index: i, Scale: uint8(size), Disp: size * k}
}

// prefetch fetches the cache lines of a step that lies ahead.
func prefetch(p, i gp, size int) {
	for line := 0; line < step*size; line += 64 {
		PREFETCHT0(at(p, i, size, 0).Offset(ahead + line))
	}
}

// loop runs body for i = 0, step, 2*step, ... below n.
func loop(n gp, body func(i gp)) { namedLoop("loop", n, body) }

func namedLoop(label string, n gp, body func(i gp)) {
	i := GP64()
	XORQ(i, i)
	Label(label)
	body(i)
	ADDQ(Imm(step), i)
	CMPQ(i, n)
	JLT(LabelRef(label))
}

// streamed is the parameters of a kernel that reads a column as four streams of
// so many rows, which start gap values apart.
const streamed = "gap, rows, ahead int"

// eachStream runs body on every 32 bytes of the streams of v, whose values are
// 8 bytes each. It takes a cache line from each stream in turn.
func eachStream(body func(stream int, from Mem)) {
	const streams, line = 4, 64
	gap, left, distance := Load(Param("gap"), GP64()), Load(Param("rows"), GP64()), Load(Param("ahead"), GP64())
	starts := []gp{base("v")}
	for s := 1; s < streams; s++ {
		starts = append(starts, GP64())
		LEAQ(at(starts[s-1], gap, 8, 0), starts[s])
	}
	Label("lines")
	for s, start := range starts {
		PREFETCHT0(at(start, distance, 1, 0))
		body(s, Mem{Base: start})
		body(s, Mem{Base: start, Disp: line / 2})
		ADDQ(Imm(line), start)
	}
	SUBQ(Imm(line/8), left)
	JGT(LabelRef("lines"))
}

func done() {
	VZEROUPPER()
	RET()
}

func zero() ymm {
	v := YMM()
	VPXOR(v, v, v)
	return v
}

func load(from Op) ymm {
	v := YMM()
	VMOVDQU(from, v)
	return v
}

func broadcast(from Op) ymm {
	v := YMM()
	if r, ok := from.(gp); ok {
		VMOVQ(r, v.AsX())
		from = v.AsX()
	}
	VPBROADCASTQ(from, v)
	return v
}

func constant(bits uint64) ymm {
	r := GP64()
	MOVQ(U64(bits), r)
	return broadcast(r)
}

// A combiner combines x with acc, lane by lane.
type combiner func(x, acc ymm)

func lanewise(op func(...Op)) combiner { return func(x, acc ymm) { op(x, acc, acc) } }

func or(x, acc ymm) { VPOR(x, acc, acc) }

func loadWhole(ops ...Op) { VMOVDQU(ops[0], ops[1]) }

// reduceLanes combines the lanes of acc, which are size bytes each, and returns the result.
func reduceLanes(acc ymm, size int, combine combiner) reg.GPVirtual {
	other, result := YMM(), GP64()
	VPERM2I128(Imm(1), acc, acc, other)
	combine(other, acc)
	VPSHUFD(Imm(0x4e), acc, other)
	combine(other, acc)
	if size == 4 {
		VPSHUFD(Imm(0xb1), acc, other)
		combine(other, acc)
	}
	VMOVQ(acc.AsX(), result)
	return result
}

// returnIf stores whether mask is not zero, or is, as the first result.
func returnIf(set func(Op), mask gp) {
	result := GP8()
	TESTL(mask, mask)
	set(result)
	Store(result, ReturnIndex(0))
	done()
}
