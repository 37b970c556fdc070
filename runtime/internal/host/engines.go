package host

import (
	"hardened/policy"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// listeningEngines finds engines' sockets that are not in their usual places.
func listeningEngines() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	names := policy.EngineSocketNames()
	var sockets []string
	for line := range strings.Lines(string(table)) {
		_, rest, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if ok && slices.Contains(names, filepath.Base(rest)) && !slices.Contains(sockets, "/"+rest) {
			sockets = append(sockets, "/"+rest)
		}
	}
	return sockets
}

// enginesIn finds those directly in a folder. An engine in another network namespace is not among the listening ones.
func (s *Survey) enginesIn(folder string) []string {
	var sockets []string
	for _, name := range policy.EngineSocketNames() {
		if socket := filepath.Join(folder, name); s.lookup(socket).kind == unix.S_IFSOCK {
			sockets = append(sockets, socket)
		}
	}
	return sockets
}
