package policy

import (
	"hardened/policy/internal/tomltree"
	"slices"
	"strings"
)

// explain says what an unknown key most likely meant: a key of its own table, or one that belongs elsewhere.
func (d *draft) explain(key *tomltree.Key, valid []string) error {
	top := d.topReaders().Names()
	homes := d.profileKeys()
	meant := tomltree.Suggest(key.Name, valid)
	// A resemblance here counts for more than one elsewhere, but for less than the very name.
	if meant == "" || homes[key.Name] != "" || slices.Contains(top, key.Name) {
		meant = tomltree.Suggest(key.Name, slices.Concat(top, sortedKeys(homes)))
	}
	if _, isText := key.Value.(string); isText && key.Name == "profile" {
		meant = "default_profile"
	}
	// Within a profile or a language, "files" and "timeout" are likelier to mean one of its own keys.
	parts := strings.Split(key.Path, ".")
	isOwnLikelier := len(parts) > 2 && meant != "" && !slices.Contains(top, meant)
	switch table := d.tableWith(key.Name); {
	case table != "" && key.Name != meant && !isOwnLikelier:
		return key.Errorf("unknown key here; write it under [%s]", table)
	case meant == "":
		return key.Errorf("unknown key (valid here: %s)", strings.Join(valid, ", "))
	case slices.Contains(valid, meant):
		return key.Errorf("unknown key; the nearest valid key is %q (valid here: %s)", meant, strings.Join(valid, ", "))
	case slices.Contains(top, meant):
		return key.Errorf("unknown key here; %q is a top-level key, so write it above the first [table]", meant)
	}
	profile := baseProfile
	if len(parts) > 2 && parts[0] == "profiles" {
		profile = parts[1]
	}
	return key.Errorf("unknown key here; the nearest valid key is %q, under [profiles.%s]", homes[meant], profile)
}

// tableWith returns the table of the node's own settings that has a key of this name, if one does.
func (d *draft) tableWith(name string) string {
	switch {
	case d.monitorReaders()[name] != nil:
		return "monitor"
	case d.auditReaders()[name] != nil:
		return "audit"
	case d.sandboxReaders()[name] != nil:
		return "sandbox"
	case new(Model).readers()[name] != nil:
		return "sandbox.model"
	}
	return ""
}

// profileKeys gives the path within a profile of each key that one may have, such as "limits.memory" for "memory".
func (d *draft) profileKeys() map[string]string {
	homes := map[string]string{}
	tables := d.profileTables(&layer{})
	for _, table := range sortedKeys(tables) {
		for name := range tables[table] {
			if table != "ceilings" { // it has the keys of limits, which is likelier
				homes[name] = table + "." + name
			}
		}
	}
	for name := range d.profileReaders(&layer{}) {
		homes[name] = name
	}
	return homes
}

// defineOnce refuses a table that another file has. Merged, the two would make a profile that neither shows.
func (d *draft) defineOnce(table *tomltree.Key) error {
	if first := d.defined[table.Path]; first != nil {
		return table.Errorf("already defined at %s; remove one of the two, or rename it", first.Place())
	}
	d.defined[table.Path] = table
	return nil
}

// stopMisspelt finds a table that was meant to change a built-in profile, and stops that profile too.
// It spares names near the other built-in ones, such as "agents" and "read", which people may well mean.
func (d *draft) stopMisspelt() {
	builtins := []string{"debug", baseProfile}
	for _, name := range sortedKeys(d.profiles) {
		if d.named[name] || slices.Contains(builtins, name) {
			continue
		}
		if meant := tomltree.Nearest(name, builtins); tomltree.IsSlip(name, meant) {
			cause := d.profiles[name][0].key.Errorf("nothing selects or extends this profile; "+
				"if it is meant to change %q, write [profiles.%[1]s], or else add it to selectable", meant)
			d.stop(name, cause)
			d.stop(meant, cause)
		}
	}
}

// stopMisheaded also stops the profile that a broken table was meant to change, where its heading shows which:
// [profiles.limits] lacks the name default, and [profiles."judge.limits"] has quotes too many.
func (d *draft) stopMisheaded() {
	for _, name := range sortedKeys(d.stopped) {
		isKey := func(word string) bool { return d.profileReaders(&layer{})[word] != nil }
		parts := strings.Split(strings.TrimSpace(name), ".")
		meant := parts[0]
		switch {
		case isKey(meant) && d.profiles[meant] != nil && !d.profiles[meant][0].isBuiltIn && !d.named[meant]:
			meant = baseProfile
		case d.profiles[meant] == nil || len(parts) > 1 && !isKey(parts[1]):
			continue
		}
		d.stopped[meant] = appendNew(d.stopped[meant], d.stopped[name]...)
	}
}
