package text

func classify(blocks []block, data []byte, delimiter byte) { classifyGo(blocks, data, delimiter) }

func positions(dst []int32, blocks []block, pos int) int { return positionsGo(dst, blocks, pos) }
