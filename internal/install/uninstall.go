package install

import (
	"fmt"
	"hardened"
	"hardened/internal/layout"
	"hardened/internal/monitorapi"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Uninstall leaves the records, a config that has been changed, and the monitor, whose end would kill its containers.
func Uninstall(o Options) (Outcome, error) {
	outcome := newOutcome(o)
	if o.EngineConfig != "" {
		if o.Engine == "" {
			return Outcome{}, fmt.Errorf("name the engine whose config that is: %s", strings.Join(Engines(), " or "))
		}
		content, err := os.ReadFile(o.EngineConfig)
		if err != nil {
			return Outcome{}, err
		}
		if !o.isUsedBy(content) {
			outcome.Next = append(outcome.Next, o.EngineConfig+" has no runtime of hardened's.")
			return outcome, nil
		}
	}
	for _, name := range Engines() {
		if o.Engine == "" || o.Engine == name {
			if err := outcome.register(o, name, nil); err != nil {
				return Outcome{}, err
			}
		}
	}
	if user := outcome.remainingUser(o); user != "" {
		outcome.Next = append(outcome.Next, user+" still has a runtime that uses hardened.")
		return outcome, outcome.apply()
	}
	if content, _ := os.ReadFile(o.root + layout.ConfigFile); string(content) == hardened.ExampleConfig() {
		outcome.Edits = append(outcome.Edits, Edit{Path: o.root + layout.ConfigFile, Remove: true})
	}
	if pid, _ := monitorapi.ListenerPID(o.root + layout.MonitorSocket); pid > 0 {
		outcome.Next = append(outcome.Next, fmt.Sprintf("The monitor is still running. To end it, and any container in its care, run: kill %d", pid))
	}
	return outcome, outcome.apply()
}

// remainingUser returns an engine's config that names our program even after the edits, or "".
func (outcome *Outcome) remainingUser(o Options) string {
	paths := []string{o.EngineConfig}
	for _, name := range Engines() {
		paths = append(paths, o.root+engines[name].configFile)
	}
	for _, path := range paths {
		target, _ := filepath.EvalSymlinks(path)
		content, _ := os.ReadFile(path)
		if i := slices.IndexFunc(outcome.Edits, func(e Edit) bool { return e.Path == target }); i >= 0 {
			content = []byte(outcome.Edits[i].Content)
		}
		if o.isUsedBy(content) {
			return path
		}
	}
	return ""
}
