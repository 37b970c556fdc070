package install

import (
	"bytes"
	"cmp"
	"hardened/internal/layout"
	"hardened/internal/plaintext"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// wrapperDir has the scripts that add flags for an engine which can only be given a program.
const wrapperDir = layout.ConfigDir + "/runtimes"

const wrapperStart, wrapperEnd = "#!/bin/sh\nexec", ` "$@"` + "\n"

// wrap plans a script for each handler that has flags, and returns handlers without flags.
func (outcome *Outcome) wrap(o Options, handlers []handler) []handler {
	handlers = slices.Clone(handlers)
	for i, h := range handlers {
		if len(h.flags) == 0 {
			continue
		}
		script := wrapperStart
		for _, word := range append([]string{h.program}, h.flags...) {
			script += " " + plaintext.ShellQuote(word)
		}
		script += wrapperEnd
		path := filepath.Join(o.root+wrapperDir, h.name)
		if old, _ := os.ReadFile(path); string(old) != script {
			outcome.add(Edit{Path: path, Content: script, mode: 0o755})
		}
		handlers[i] = handler{name: h.name, program: path}
	}
	return handlers
}

// wrappedFlag returns the value that a script of wrap's gives a flag, or "".
func wrappedFlag(path, flag string) string {
	script, _ := os.ReadFile(path)
	value := cmp.Or(captures(`'`+flag+`' '((?:[^']|'\\'')*)' `, script)...)
	return strings.ReplaceAll(value, `'\''`, "'")
}

// unwrap plans the removal of the scripts that no config names. It is only for uninstalling,
// since running containers are stopped through theirs.
func (outcome *Outcome) unwrap(o Options, configs []byte) {
	scripts, _ := filepath.Glob(filepath.Join(o.root+wrapperDir, runtimeName+"*"))
	for _, path := range scripts {
		if isOurWrapper(o, path) && !slices.Contains(o.programsIn(configs), path) {
			outcome.add(Edit{Path: path, Remove: true})
		}
	}
}

// isOurWrapper tells a script that wrap wrote from one that the operator keeps beside it.
func isOurWrapper(o Options, path string) bool {
	if filepath.Dir(path) != o.root+wrapperDir {
		return false
	}
	script, _ := os.ReadFile(path)
	end := "'" + wrapperEnd
	if profile, ok := strings.CutPrefix(filepath.Base(path), runtimeName+"-"); ok {
		end = "'--profile' '" + profile + end
	}
	return bytes.HasPrefix(script, []byte(wrapperStart+" '")) && bytes.HasSuffix(script, []byte(end))
}
