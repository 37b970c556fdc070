package install

import (
	"fmt"
	"hardened/internal/plaintext"
	"path/filepath"
	"regexp"
	"strings"
)

// hasOurName reports whether install could have chosen a runtime name. So could an operator.
func hasOurName(name string) bool {
	return name == runtimeName || strings.HasPrefix(name, runtimeName+"-")
}

// stillTheDefault is the error for an edit after which an engine would not start.
func stillTheDefault(name, setting string) error {
	return fmt.Errorf("%q is the %s; choose another first, knowing that containers then get no floor", name, setting)
}

// isOurProgram also knows a copy that was registered from another folder.
func (o Options) isOurProgram(path string) bool {
	return path != "" && (path == o.Program || filepath.Base(path) == runtimeName || isShim(path))
}

// programsIn returns the paths in an engine's config, valid or not, that are our programs or wrappers of them.
func (o Options) programsIn(config []byte) (paths []string) {
	programs := regexp.MustCompile(`(?:"path"|"runtimeType"|BinaryName|runtime_path)\s*[:=]\s*("[^"]*"|'[^']*')`)
	for _, match := range programs.FindAllSubmatch(plaintext.Decode(config), -1) {
		if path := string(match[1][1 : len(match[1])-1]); o.isOurProgram(path) || filepath.Dir(path) == o.root+wrapperDir {
			paths = append(paths, path)
		}
	}
	return paths
}

func (o Options) isUsedBy(config []byte) bool { return len(o.programsIn(config)) > 0 }
