//go:build unix

package kernel

func init() {
	calls["ClassifyText"] = func(y *yard, n int) any {
		const letters = ",\t\n\"a\x00\x8a\xac"
		text := plant(y, n%9*TextBlockBytes, func() byte { return letters[y.IntN(len(letters))] })
		ClassifyText(plant[TextBlock](y, n%9, nil), text, letters[y.IntN(2)])
		return nil
	}
	calls["SeparatorPositions"] = func(y *yard, n int) any {
		blocks := plant(y, n%9, func() TextBlock { return TextBlock{Separators: uint64(y.int64())} })
		positions := plant[int32](y, (len(blocks)+1)*TextBlockBytes, nil)
		count := SeparatorPositions(positions, blocks, y.IntN(1<<20))
		clear(positions[count:]) // they may hold anything
		return count
	}
}
