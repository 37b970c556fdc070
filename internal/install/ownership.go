package install

import (
	"hardened/internal/plaintext"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// hasOurName reports whether install could have chosen a runtime name. So could an operator.
func hasOurName(name string) bool {
	return name == runtimeName || strings.HasPrefix(name, runtimeName+"-")
}

// isOurProgram also knows a copy that was registered from another folder.
func (o Options) isOurProgram(path string) bool {
	return path != "" && (path == o.Program || filepath.Base(path) == runtimeName)
}

// isUsedBy reports whether an engine's config, valid or not, names our program or a wrapper of it.
func (o Options) isUsedBy(config []byte) bool {
	programs := regexp.MustCompile(`(?:"path"|BinaryName)\s*[:=]\s*("[^"]*"|'[^']*')`)
	return slices.ContainsFunc(programs.FindAllSubmatch(plaintext.Decode(config), -1), func(match [][]byte) bool {
		path := string(match[1][1 : len(match[1])-1])
		return o.isOurProgram(path) || filepath.Dir(path) == o.root+wrapperDir
	})
}
