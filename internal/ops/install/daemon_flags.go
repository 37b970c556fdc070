package install

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// unitDirs are where systemd finds units. A file in a later one hides that of the same name in an earlier one.
var unitDirs = []string{
	"/lib/systemd/system", "/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/etc/systemd/system",
}

// unitWords returns the command line with which systemd starts a service. Variables are not expanded.
func (o Options) unitWords(service string) []string {
	var unit []byte
	dropIns := map[string]string{}
	for _, dir := range unitDirs {
		path := filepath.Join(o.root+dir, service+".service")
		if content, err := os.ReadFile(path); err == nil {
			unit = content
		}
		found, _ := filepath.Glob(path + ".d/*.conf")
		for _, dropIn := range found {
			dropIns[filepath.Base(dropIn)] = dropIn
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		content, _ := os.ReadFile(dropIns[name])
		unit = slices.Concat(unit, []byte("\n"), content)
	}
	commands := regexp.MustCompile(`(?m)^\s*ExecStart=((?:.*\\\n)*.*)`).FindAllSubmatch(unit, -1)
	if commands == nil {
		return nil
	}
	isBetweenWords := func(r rune) bool { return unicode.IsSpace(r) || r == '\\' }
	unquoted := strings.NewReplacer(`"`, "", "'", "").Replace(string(commands[len(commands)-1][1]))
	return strings.FieldsFunc(unquoted, isBetweenWords)
}

// pathFlag returns the absolute path that the first of some flags gives, or "".
func (o Options) pathFlag(words []string, flags ...string) string {
	for _, flag := range flags {
		if path := flagValue(words, flag); filepath.IsAbs(path) {
			return o.root + path
		}
	}
	return ""
}
