package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// These take any positive number of blocks, each of which is three words.
func texts() {
	classifyText()
	separatorPositions()
}

// eachBlock runs body with the address of each block.
func eachBlock(body func(block gp)) {
	block, words := base("blocks"), length("blocks")
	Label("block")
	body(block)
	ADDQ(Imm(24), block)
	SUBQ(Imm(3), words)
	JGT(LabelRef("block"))
}

func classifyText() {
	const eachByte = 0x0101010101010101
	function("classifyText", "func(blocks []uint64, text []byte, delimiters uint64)")
	text := base("text")
	delimiters, lineFeeds, quotes := broadcast(Load(Param("delimiters"), GP64())), constant('\n'*eachByte), constant('"'*eachByte)
	eachBlock(func(block gp) {
		for half := range 2 {
			bytes := load(Mem{Base: text, Disp: 32 * half})
			var equal [3]ymm
			for word, sought := range []ymm{delimiters, lineFeeds, quotes} {
				equal[word] = YMM()
				VPCMPEQB(sought, bytes, equal[word])
			}
			or(equal[1], equal[0])
			for word := range equal {
				mask := GP32()
				VPMOVMSKB(equal[word], mask)
				MOVL(mask, Mem{Base: block, Disp: 8*word + 4*half})
			}
		}
		ADDQ(Imm(64), text)
	})
	done()
}

// separatorPositions writes 16 positions at a time whether or not the block has
// so many, since a branch for each would be mispredicted in every block.
func separatorPositions() {
	function("separatorPositions", "func(dst []int32, blocks []uint64, pos int) (count int)")
	dst, pos, count := base("dst"), Load(Param("pos"), GP64()), GP64()
	XORQ(count, count)
	eachBlock(func(block gp) {
		mask, found, out := GP64(), GP64(), GP64()
		MOVQ(Mem{Base: block}, mask)
		POPCNTQ(mask, found)
		LEAQ(at(dst, count, 4, 0), out)
		ADDQ(found, count)
		Label("sixteen")
		for k := range 16 {
			position := GP64()
			TZCNTQ(mask, position)
			BLSRQ(mask, mask)
			ADDQ(pos, position)
			MOVL(position.As32(), Mem{Base: out, Disp: 4 * k})
		}
		ADDQ(Imm(64), out)
		TESTQ(mask, mask)
		JNE(LabelRef("sixteen"))
		ADDQ(Imm(64), pos)
	})
	Store(count, ReturnIndex(0))
	RET()
}
