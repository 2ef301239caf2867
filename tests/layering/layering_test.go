// Package layering holds the project's imports to its architecture.
package layering

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module = "github.com/sumac/sumac/"
	root   = "../.."
)

// layers lists folders. One may import only itself and those in later rows.
var layers = [][]string{
	{"bench", "examples", "integrations", "scripts", "tests"},
	{"cmd"},
	{"flight", "arrowv18"},
	{"files"},
	{"agg"},
	{"internal/dispatch"},
	{"internal/cpu", "internal/gpu"},
	{"internal"},
}

func layerOf(t *testing.T, path string) (folder string, layer int) {
	for layer, row := range layers { // the first match is the most specific
		for _, folder := range row {
			if strings.HasPrefix(path+"/", folder+"/") {
				return folder, layer
			}
		}
	}
	t.Errorf("%s is in no layer", path)
	return "", -1
}

// imports returns what each folder imports outside its tests, under any build tags.
func imports(t *testing.T) map[string][]string {
	found := make(map[string][]string)
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		folder := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), root+"/")
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			found[folder] = append(found[folder], imported)
		}
		return nil
	})
	if err != nil || found["agg"] == nil {
		t.Fatalf("cannot read the project's source: %v", err)
	}
	return found
}

func TestImportsRunDown(t *testing.T) {
	all := imports(t)
	for _, from := range slices.Sorted(maps.Keys(all)) {
		if from == root {
			continue
		}
		fromFolder, fromLayer := layerOf(t, from)
		for _, imported := range all[from] {
			if strings.Contains(imported, "cogentcore/webgpu") && from != "internal/device" {
				t.Errorf("%s imports the GPU binding, which only internal/device may", from)
			}
			to, ours := strings.CutPrefix(imported, module)
			if !ours {
				continue
			}
			if toFolder, toLayer := layerOf(t, to); toFolder != fromFolder && toLayer <= fromLayer {
				t.Errorf("%s imports %s, which is not below it", from, to)
			}
			if strings.HasPrefix(from, "internal/reference") != strings.HasPrefix(to, "internal/reference") {
				t.Errorf("%s imports %s, but the reference and the engine must share no code", from, to)
			}
		}
	}
}

func TestAggLinksLittle(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"agg").Output()
	if err != nil || !strings.Contains(string(out), module+"internal/cpu") {
		t.Fatalf("go list: %v", err)
	}
	for dependency := range strings.FieldsSeq(string(out)) {
		for _, unwanted := range []string{"grpc", "protobuf", "parquet", "/cdata", "/flight", "arrow-go/v18"} {
			if strings.Contains(dependency, unwanted) {
				t.Errorf("package agg links %s", dependency)
			}
		}
	}
}
