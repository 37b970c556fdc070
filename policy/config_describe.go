package policy

import (
	"cmp"
	"fmt"
	"hardened/policy/internal/tomltree"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Description is a resolved profile in the config's own words.
type Description struct {
	Name string `json:"name"`
	// Place is the FILE:LINE of its table. It is empty for a built-in profile that no file changes.
	Place string `json:"place,omitempty"`
	// IsUsed means that it is built in, or that the config selects or extends it.
	IsUsed   bool      `json:"is_used"`
	Settings []Setting `json:"settings"`
	// Exceptions are those for all callers, and then the others. Settings has nothing of them.
	Exceptions []Exception `json:"exceptions,omitempty"`
	// InheritedDenials are the network.deny of each exception to an ancestor. They hold here for the same callers.
	InheritedDenials []Setting `json:"inherited_denials,omitempty"`
	// Groups are those that the profile, its ancestors and its exceptions use.
	Groups []Group `json:"groups,omitempty"`
}

// Exception is one [[exceptions.PROFILE.SELECTOR]] table.
type Exception struct {
	Selector string `json:"selector"`
	// Table is its dotted name, and the From of each of its Settings.
	Table    string    `json:"table"`
	Settings []Setting `json:"settings"`
	// layers are the profile's, and those of its exceptions for the same callers, up to this one.
	layers []layer
}

// Profile returns the profile with this exception, and with those before it that are for the same callers.
func (e Exception) Profile() *Profile {
	profile := &Profile{Name: e.layers[len(e.layers)-1].key.Name}
	for _, l := range e.layers {
		_ = l.applyTo(profile) // a mistake was reported when the config was read
	}
	return profile
}

// AppliesTo reports whether the exception is for a caller's containers.
func (e Exception) AppliesTo(caller Caller) bool {
	return slices.Contains(caller.Selectors(), e.Selector)
}

// Setting is a key that holds for a profile.
type Setting struct {
	// Key is dotted, as "network.allow", and Value is written in TOML.
	Key   string `json:"key"`
	Value string `json:"value"`
	// From is the profile that sets it, at the FILE:LINE in Place. A built-in setting has no place.
	From  string `json:"from"`
	Place string `json:"place,omitempty"`
}

// Describe describes each profile, in order of name.
func (c *Config) Describe() []Description {
	onlyChanges := map[*tomltree.Key]bool{} // such an exception does not put its profile to use
	for _, e := range c.draft.exceptions {
		onlyChanges[e.key] = !e.isSelectable
	}
	isNamed := map[string]bool{}
	for _, r := range c.draft.references {
		isNamed[r.name] = isNamed[r.name] || !onlyChanges[r.key]
	}
	var all []Description
	for _, name := range sortedKeys(c.profiles) {
		own := c.draft.profiles[name]
		last := own[len(own)-1]
		isUsed := own[0].isBuiltIn || isNamed[name]
		all = append(all, Description{
			name, last.placeOf(last.key), isUsed, c.settingsOf(name), c.exceptionsOf(name),
			c.inheritedDenials(name), c.groupsOf(name),
		})
	}
	return all
}

func (c *Config) inheritedDenials(name string) (all []Setting) {
	for _, e := range c.draft.inheritedBy(name) {
		all = append(all, Setting{denyKey, tomltree.Format(e.key.Value), e.table(), e.key.Place()})
	}
	return all
}

func (c *Config) groupsOf(name string) []Group {
	var used []string
	layers, _, _ := c.draft.lineage(name)
	for _, e := range c.draft.exceptions {
		if e.profile == name {
			layers = append(layers, e.layer)
		}
	}
	for _, l := range layers {
		used = appendNew(used, l.usedGroups...)
	}
	return c.draft.groupsNamed(used)
}

func (c *Config) exceptionsOf(name string) (all []Exception) {
	selectors := []string{EveryCaller}
	for _, e := range c.draft.exceptions {
		if e.profile == name {
			selectors = appendNew(selectors, e.selector)
		}
	}
	shared, _, _ := c.draft.lineage(name)
	for _, selector := range selectors {
		layers := slices.Clip(shared)
		for _, e := range c.draft.exceptionsFor(name, selector) {
			layers = append(layers, e.layer)
			table := e.table()
			var settings []Setting
			e.eachSetting(e.key, func(name string, key *tomltree.Key) {
				settings = append(settings, Setting{name, tomltree.Format(key.Value), table, key.Place()})
			})
			all = append(all, Exception{selector, table, settings, layers})
		}
		if selector == EveryCaller {
			shared = layers
		}
	}
	return all
}

func (l layer) placeOf(key *tomltree.Key) string {
	if l.isBuiltIn {
		return ""
	}
	return key.Place()
}

// settingsOf resolves a profile once more, to see what each layer does. Nothing fails that did not the first time.
func (c *Config) settingsOf(name string) []Setting {
	settings := map[string]Setting{}
	profile := Profile{Name: name}
	layers, _, _ := c.draft.lineage(name)
	var denied []any
	for _, l := range layers {
		before := profile
		_ = l.applyTo(&profile)
		l.eachSetting(l.key, func(name string, key *tomltree.Key) {
			set := func(name, value string) { settings[name] = Setting{name, value, l.key.Name, l.placeOf(key)} }
			set(name, tomltree.Format(key.Value))
			if more, _ := key.Value.([]any); name == denyKey { // it alone adds to the inherited list
				denied = appendNew(denied, more...)
				set(name, tomltree.Format(denied))
			}
			for moved, value := range l.movedBy(name, &before, &profile) {
				set(moved, value)
			}
		})
	}
	delete(settings, "extends")
	// Order matters twice: redact turns the filter on, and of two scopes for one program the first is tried first.
	rank := func(s Setting) string {
		isItsScope := func(t Tool) bool { return strings.HasPrefix(s.Key, "tools."+t.Name+".") }
		scope := slices.IndexFunc(profile.Tools, isItsScope)
		return fmt.Sprintf("%03d %s", scope+1, strings.Replace(s.Key, "output.filter", "output.~", 1))
	}
	return slices.SortedFunc(maps.Values(settings), func(a, b Setting) int { return cmp.Compare(rank(a), rank(b)) })
}

func (l layer) eachSetting(table *tomltree.Key, visit func(name string, key *tomltree.Key)) {
	_ = table.Each(func(key *tomltree.Key) error {
		name := strings.TrimPrefix(key.Path, l.key.Path+".")
		if isTable(key.Value) && name != "network.mocks" && name != "network.judge" { // these two are replaced whole
			l.eachSetting(key, visit)
		} else {
			visit(name, key)
		}
		return nil
	})
}

// movedBy returns the other keys whose values follow from one of the layer's.
func (l layer) movedBy(name string, before, after *Profile) map[string]string {
	moved := map[string]string{}
	if name == "output.redact" && before.Output.Filter != after.Output.Filter {
		moved["output.filter"] = strconv.FormatBool(after.Output.Filter)
	}
	for _, kind := range allLimits {
		follow := func(table string, written map[string]setting, was, is *Limits) {
			value, expected := *kind.in(is), *kind.in(was)
			if own, isWritten := written[kind.key]; isWritten {
				expected = own.value
			}
			if value != expected {
				moved[table+"."+kind.key] = kind.literal(value)
			}
		}
		if name == "limits."+kind.key || name == "ceilings."+kind.key {
			follow("limits", l.limits, &before.Limits, &after.Limits)
			follow("ceilings", l.ceilings, &before.Ceilings, &after.Ceilings)
		}
	}
	return moved
}
