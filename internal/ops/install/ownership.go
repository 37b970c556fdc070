package install

import (
	"fmt"
	"hardened/internal/plaintext"
	"path/filepath"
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
	const programs = `(?:"path"|"runtimeType"|BinaryName|runtime_path|\bbinary)\s*[:=]\s*("[^"]*"|'[^']*')`
	for _, quoted := range captures(programs, plaintext.Decode(config)) {
		path := quoted[1 : len(quoted)-1]
		if o.isOurProgram(path) || filepath.Dir(path) == o.root+wrapperDir {
			paths = append(paths, path)
		}
	}
	return paths
}

func (o Options) isUsedBy(config []byte) bool { return len(o.programsIn(config)) > 0 }
