package device

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPoolKeepsMoreOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		freed := make(chan int, 10)
		p := &pool[block]{free: func(b block) { freed <- b.capacity }, resting: 10, busy: 40}
		expectFreed := func(when string, want ...int) {
			t.Helper()
			synctest.Wait()
			var got []int
			for len(freed) > 0 {
				got = append(got, <-freed)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s it freed %v, want %v", when, got, want)
			}
		}
		for _, capacity := range []int{11, 12, 13, 14} {
			p.put(block{capacity: capacity})
		}
		expectFreed("beyond the busy limit", 11)

		time.Sleep(busyTime / 2)
		used, _ := p.take(12)
		p.put(used)
		p.put(block{capacity: 1})
		time.Sleep(busyTime / 2)
		expectFreed("while one was still used", 13, 14)
		time.Sleep(10 * busyTime)
		expectFreed("at rest", 12)

		p.close()
		p.put(block{capacity: 2})
		expectFreed("once closed", 1, 2)
	})
}
