package flight

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualsGoIsRunByTests(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	tested := words(string(must(os.ReadFile("example_test.go"))) + string(must(os.ReadFile("../tests/flightsql/driver_test.go"))))
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../docs/flight.md"))), -1)
	if len(blocks) == 0 {
		t.Error("the manual has no Go")
	}
	for _, block := range blocks {
		if !strings.Contains(tested, words(block[1])) {
			t.Errorf("no test has this snippet:\n%s", block[1])
		}
	}
}
