package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func prefetches() {
	prefetchAll()
	prefetchRows()
	prefetchSlots()
}

func prefetchAll() {
	function("prefetchAll", "func(data []byte)")
	line, end := base("data"), length("data")
	ADDQ(line, end)
	ANDQ(I8(-64), line)
	Label("loop")
	PREFETCHT0(Mem{Base: line})
	ADDQ(Imm(64), line)
	CMPQ(line, end)
	JCS(LabelRef("loop"))
	RET()
}

func prefetchRows() {
	function("prefetchRows", "func(table *byte, stride int, ids []uint32)")
	table, stride, ids := Load(Param("table"), GP64()), Load(Param("stride"), GP64()), base("ids")
	loop(length("ids"), func(i gp) {
		for k := range step {
			row := GP64()
			MOVL(at(ids, i, 4, k), row.As32())
			IMULQ(stride, row)
			PREFETCHT0(at(table, row, 1, 0))
		}
	})
	RET()
}

func prefetchSlots() {
	function("prefetchSlots", "func(slots []uint32, hashes []uint64, shift uint)")
	slots, hashes, shift := base("slots"), base("hashes"), Load(Param("shift"), GP64())
	loop(length("hashes"), func(i gp) {
		for k := range step {
			slot := GP64()
			SHRXQ(shift, at(hashes, i, 8, k), slot)
			PREFETCHT0(at(slots, slot, 4, 0))
		}
	})
	RET()
}
