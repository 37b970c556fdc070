// Package sources reads the product's Go files, for tests of rules that the compiler cannot hold.
package sources

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

var notProduct = []string{".git", "build", "integration", "node_modules", "testdata"}

// Product returns the text of each file under the module's root that is no test, by its path from there.
func Product(t *testing.T, root string) map[string]string {
	t.Helper()
	module := os.DirFS(root)
	files := map[string]string{}
	err := fs.WalkDir(module, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(notProduct, entry.Name()):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go"), strings.HasSuffix(path, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(module, path)
		files[path] = string(text)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("read %d files under %s: %v", len(files), root, err)
	}
	return files
}
