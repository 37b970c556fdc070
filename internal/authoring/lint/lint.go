// Package lint finds the rules of a valid config that are wide, or that can never match.
package lint

import (
	"cmp"
	"fmt"
	"hardened/policy"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Kind is what is wrong with a rule.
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

// Config checks what the files say, and nothing that is built in. It checks each profile, and again after each of its
// exceptions. A rule is wide if it is so in one of those, and never matches if that holds in all that have it.
func Config(config *policy.Config) []Warning {
	warnings := []Warning{}
	var all []*linter
	for _, description := range config.Describe() {
		profile, _ := config.Profile(description.Name)
		base := (&linter{settings: map[string]setting{}}).next(profile, "profiles.", description.Settings)
		all = append(all, base)
		last := map[string]*linter{}
		for _, e := range description.Exceptions {
			last[e.Selector] = cmp.Or(last[e.Selector], last["all"], base).next(e.Profile(), "", e.Settings)
			all = append(all, last[e.Selector])
		}
		if !description.IsUsed {
			problem := fmt.Sprintf("no container can have it; add %q to selectable", profile.Name)
			warnings = append(warnings, Warning{NeverMatches, description.Place, "profiles." + profile.Name, problem})
		}
	}
	for _, group := range config.Groups() {
		if !group.IsUsed {
			problem := fmt.Sprintf("no list has %q", "@"+group.Name)
			warnings = append(warnings, Warning{NeverMatches, group.Place, "destinations." + group.Name, problem})
		}
	}
	holders := map[source]int{}
	found := map[Warning]int{}
	for _, l := range all {
		for _, s := range l.sources {
			holders[s]++
		}
		for _, warning := range l.found {
			found[warning]++
		}
	}
	for w, times := range found {
		if w.Place != "" && (w.Kind == Wide || times == holders[source{w.Place, w.Key}]) {
			warnings = append(warnings, w)
		}
	}
	slices.SortFunc(warnings, inFileOrder)
	return warnings
}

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

// source is where a key is set, and its whole name there. The place is empty if it is built in.
type source struct{ place, key string }

type setting struct {
	source
	value string
}

// linter checks one profile, with some of its exceptions.
type linter struct {
	*policy.Profile
	// settings has the last setting of each key. The sources also have those that an exception adds to.
	settings map[string]setting
	sources  []source
	// found has the warnings by key and problem, and before has those without the last exception.
	found, before map[[2]string]Warning
}

// next checks the profile that further settings give.
func (l *linter) next(profile *policy.Profile, prefix string, settings []policy.Setting) *linter {
	next := &linter{profile, maps.Clone(l.settings), slices.Clone(l.sources), map[[2]string]Warning{}, l.found}
	for _, s := range settings {
		from := source{s.Place, prefix + s.From + "." + s.Key}
		next.settings[s.Key] = setting{from, s.Value}
		next.sources = append(next.sources, from)
	}
	next.findWide()
	next.findDead()
	return next
}

// warn blames an exception only for a problem that was not there before it.
func (l *linter) warn(kind Kind, key, format string, args ...any) {
	s := l.settings[key]
	problem := fmt.Sprintf(format, args...)
	id := [2]string{key, problem}
	l.found[id] = cmp.Or(l.before[id], Warning{kind, s.place, s.key, problem})
}

// reachable lists all that some container under the profile may connect to.
func (l *linter) reachable() []policy.Destination {
	all := slices.Concat(l.Network.Allow, l.Network.MayRequest)
	for _, mock := range l.Network.Mocks {
		all = append(all, mock.Host)
	}
	return slices.DeleteFunc(all, l.isDenied)
}

// isDenied reports whether network.deny covers all of a destination.
func (l *linter) isDenied(d policy.Destination) bool {
	return slices.ContainsFunc(l.Network.Deny, func(denied policy.Destination) bool { return denied.Covers(d) })
}

// HostOf leaves out the port, so that an entry without one is named once.
func HostOf(d policy.Destination) string {
	text := d.String()
	return text[:strings.LastIndexByte(text, ':')]
}
