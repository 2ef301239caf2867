package kernel

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestIndexFindsWhatBytesIndexDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	text := func(n, letters int) []byte {
		s := make([]byte, n)
		for i := range s {
			s[i] = byte(rng.IntN(letters))
		}
		return s
	}
	for range 20000 {
		letters := 2 + rng.IntN(6)
		s, needle := text(rng.IntN(600), letters), text(rng.IntN(9), letters)
		if got, want := Index(s, needle), bytes.Index(s, needle); got != want {
			t.Fatalf("%v in %v: got %d, want %d", needle, s, got, want)
		}
	}
}
