package install

import (
	"fmt"
	"hardened"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"os"
	"slices"
	"strings"
)

// Uninstall leaves the records, a config that has been changed, and the monitor, whose end would kill its containers.
func Uninstall(o Options) (Outcome, error) {
	outcome := newOutcome(o)
	if o.EngineConfig != "" {
		if o.Engine == "" {
			return Outcome{}, fmt.Errorf("name the engine whose config that is: %s", strings.Join(Targets(), ", "))
		}
		_, statErr := os.Stat(o.EngineConfig)
		s, err := o.open()
		if err != nil {
			return Outcome{}, err
		}
		if !o.isUsedBy(joined(s.files())) {
			outcome.addNext(o.EngineConfig + " has no runtime of hardened's.")
			return outcome, statErr
		}
	}
	for _, name := range Targets() {
		if o.Engine != "" && o.Engine != name {
			continue
		}
		one := o
		one.Engine = name
		outcome.uncoverBuilds(one) // first, since dockerd does not start while systemd still names the script
		if !o.OnlyBuilds || name == BuildKit {
			if err := outcome.register(one, nil); err != nil {
				return Outcome{}, err
			}
		}
	}
	if o.OnlyBuilds {
		return outcome, outcome.apply()
	}
	users := outcome.remainingUsers(o)
	if !o.takesFlags() {
		outcome.unwrap(o, joined(users))
	}
	if len(users) > 0 {
		outcome.addNext(users[0].path + " still has a runtime that uses hardened.")
		return outcome, outcome.apply()
	}
	if content, _ := os.ReadFile(o.root + layout.ConfigFile); string(content) == hardened.ExampleConfig() {
		outcome.add(Edit{Path: o.root + layout.ConfigFile, Remove: true})
	}
	if pid, _ := monitorapi.ListenerPID(o.root + layout.MonitorSocket); pid > 0 {
		next := fmt.Sprintf("The monitor is still running. To end it, and any container in its care, run: kill %d", pid)
		outcome.addNext(next)
	}
	return outcome, outcome.apply()
}

// remainingUsers returns the files of any engine that name our program even after the edits, as they then are.
func (outcome *Outcome) remainingUsers(o Options) (users []configFile) {
	var all []Options
	if o.EngineConfig != "" {
		all = append(all, o)
	}
	for _, name := range Targets() {
		all = append(all, Options{Engine: name, Program: o.Program, root: o.root})
	}
	for _, one := range all {
		s, err := one.open()
		if err != nil {
			continue
		}
		for _, file := range s.files() {
			if i := slices.IndexFunc(outcome.Edits, func(e Edit) bool { return e.Path == file.path }); i >= 0 {
				file.content = []byte(outcome.Edits[i].Content)
			}
			if o.isUsedBy(file.content) {
				users = append(users, file)
			}
		}
	}
	return users
}
