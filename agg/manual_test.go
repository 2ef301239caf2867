package agg_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestManualsSnippetsAreExamples(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile(`\r?\n\t*`).ReplaceAllString(string(text), "\n")
	}
	examples := read("example_engine_test.go")
	snippets := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("../docs/go-api.md"), -1)
	if len(snippets) == 0 {
		t.Fatal("the page has no snippet")
	}
	for _, snippet := range snippets {
		if !strings.Contains(examples, snippet[1]) {
			t.Errorf("no example has this snippet:\n%s", snippet[1])
		}
	}
}
