// Package lint finds the rules of a valid config that are wide, or that can never match.
package lint

import (
	"cmp"
	"fmt"
	"hardened/policy"
	"slices"
	"strconv"
	"strings"
)

// Kind is what is amiss with a rule.
type Kind string

// The kinds.
const (
	Wide         Kind = "wide"
	NeverMatches Kind = "never_matches"
)

// Warning is about a key, at the FILE:LINE that sets it.
type Warning struct {
	Kind    Kind   `json:"kind"`
	Place   string `json:"place"`
	Key     string `json:"key"`
	Problem string `json:"problem"`
}

func (w Warning) String() string {
	return fmt.Sprintf("%s: %s: %s: %s", w.Place, strings.ReplaceAll(string(w.Kind), "_", " "), w.Key, w.Problem)
}

// Config reviews what the files say, and nothing that is built in. A rule that several profiles inherit
// is wide if it is so in one of them, and never matches if that holds in all.
func Config(config *policy.Config) []Warning {
	warnings := []Warning{}
	heirs, found := map[[2]string]int{}, map[Warning]int{}
	for _, description := range config.Describe() {
		profile, _ := config.Profile(description.Name)
		r := &reviewer{Profile: profile, settings: map[string]policy.Setting{}, found: map[Warning]bool{}}
		for _, setting := range description.Settings {
			r.settings[setting.Key] = setting
			heirs[[2]string{setting.Place, keyOf(setting)}]++
		}
		r.findWide()
		r.findDead()
		for warning := range r.found {
			found[warning]++
		}
		if !description.IsUsed {
			problem := fmt.Sprintf("no container can have it; add %q to selectable", profile.Name)
			warnings = append(warnings, Warning{NeverMatches, description.Place, "profiles." + profile.Name, problem})
		}
	}
	for warning, times := range found {
		if warning.Kind == Wide || times == heirs[[2]string{warning.Place, warning.Key}] {
			warnings = append(warnings, warning)
		}
	}
	slices.SortFunc(warnings, inFileOrder)
	return warnings
}

func keyOf(setting policy.Setting) string { return "profiles." + setting.From + "." + setting.Key }

func inFileOrder(a, b Warning) int {
	split := func(place string) (file string, line int) {
		colon := strings.LastIndexByte(place, ':')
		line, _ = strconv.Atoi(place[colon+1:])
		return place[:colon], line
	}
	aFile, aLine := split(a.Place)
	bFile, bLine := split(b.Place)
	return cmp.Or(cmp.Compare(aFile, bFile), aLine-bLine, cmp.Compare(a.String(), b.String()))
}

// reviewer reviews one profile.
type reviewer struct {
	*policy.Profile
	settings map[string]policy.Setting
	found    map[Warning]bool
}

func (r *reviewer) warn(kind Kind, key, format string, args ...any) {
	if setting := r.settings[key]; setting.Place != "" {
		r.found[Warning{kind, setting.Place, keyOf(setting), fmt.Sprintf(format, args...)}] = true
	}
}

// reachable lists all that some container under the profile may connect to.
func (r *reviewer) reachable() []policy.Destination {
	all := slices.Concat(r.Network.Allow, r.Network.MayRequest)
	for _, mock := range r.Network.Mocks {
		all = append(all, mock.Host)
	}
	return all
}

// hostOf leaves out the port, so that an entry without one is named once.
func hostOf(d policy.Destination) string {
	return strings.TrimSuffix(d.String(), fmt.Sprint(":", d.Port))
}
