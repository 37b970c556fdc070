package policy

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/policy/internal/tomltree"
	"slices"
	"strings"
)

const (
	groupsTable = "destinations"
	groupMark   = "@"
	// PeersEntry is how allow says [Network.Peers].
	PeersEntry = groupMark + "network"
)

// Group is one [destinations.NAME] table, for which "@NAME" stands in a list of destinations.
type Group struct {
	Name string `json:"name"`
	// Place is the FILE:LINE of its table.
	Place string `json:"place"`
	// Allow has its entries as they are written.
	Allow  []string `json:"allow"`
	IsUsed bool     `json:"is_used"`
	// mistake stops each profile and exception that uses the group.
	mistake error
}

// Line writes the group's one key in TOML.
func (g Group) Line() string { return Edit{Add: quoteEach(g.Allow)}.line("allow", nil) }

// CheckGroupName says why a group cannot have a name, which is in lower case and without its "@".
func CheckGroupName(name string) error {
	switch {
	case groupMark+name == PeersEntry:
		return fmt.Errorf("%q is a container's own Docker network, so no group can have that name", PeersEntry)
	case !isName(name):
		return errors.New("a group's name is " + nameRule)
	}
	return nil
}

// Groups lists the config's groups, in order of name.
func (c *Config) Groups() []Group { return c.draft.groupsNamed(sortedKeys(c.draft.groups)) }

func (d *draft) groupsNamed(names []string) (groups []Group) {
	for _, name := range names {
		groups = append(groups, *d.groups[name])
	}
	return groups
}

func (d *draft) readGroups(root *tomltree.Key) error {
	return root.Each(func(key *tomltree.Key) error {
		if key.Name != groupsTable {
			return nil
		}
		return key.Each(d.readGroup)
	})
}

func (d *draft) readGroup(table *tomltree.Key) error {
	group := &Group{Name: table.Name, Place: table.Place()}
	readers := group.readers()
	err := d.readOwnTable(table, readers)
	if err != nil && hidesOtherTables(table, readers) {
		return err
	}
	switch misnamed := CheckGroupName(group.Name); {
	case misnamed != nil:
		err = table.Errorf("%v", misnamed)
	case !isTable(table.Value):
		err = table.Errorf("a group is a table: write its list as allow under [%s.NAME]", groupsTable)
	case err == nil && group.Allow == nil:
		err = table.Errorf("a group needs allow")
	}
	group.mistake = cmp.Or(valueOf(d.groups[group.Name]).mistake, err)
	if group.mistake != nil {
		d.mistakes = appendNew(d.mistakes, group.mistake.Error())
	}
	d.groups[group.Name] = group
	return nil
}

func (g *Group) readers() tomltree.Readers {
	return tomltree.Readers{"allow": into(&g.Allow, atMost(MaxDestinations, func(entry string) (string, error) {
		if strings.HasPrefix(entry, groupMark) {
			return "", fmt.Errorf("a group cannot hold %.64q; list both where this one is used", entry)
		}
		_, err := ParseDenied(entry) // what else a list asks of an entry is checked where the group is used
		return entry, err
	}))}
}

// withGroups reads a list in which a group stands for its entries. The bound holds for what that comes to.
func withGroups[T any](l *layer, parse parser[[]T]) reader[[]T] {
	return func(key *tomltree.Key) ([]T, error) {
		written, err := tomltree.List(key, verbatim)
		if err != nil {
			return nil, err
		}
		if len(written) > MaxDestinations {
			return nil, key.Errorf("more than %d destinations", MaxDestinations)
		}
		var items []T
		seen := map[string]bool{}
		for _, word := range appendNew(nil, written...) {
			entries, within, err := l.expand(key, word)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if seen[entry] {
					continue
				}
				seen[entry] = true
				more, err := parse(entry)
				if err != nil {
					return nil, key.Errorf("%s%v", within, err)
				}
				items = append(items, more...)
			}
			if len(seen) > MaxDestinations {
				return nil, key.Errorf("with its groups, more than %d destinations", MaxDestinations)
			}
		}
		return items, nil
	}
}

// expand returns the entries that one word of a list stands for, and what an error about them begins with.
func (l *layer) expand(key *tomltree.Key, word string) (entries []string, within string, _ error) {
	name, isGroup := strings.CutPrefix(strings.ToLower(word), groupMark)
	group := l.groups[name]
	switch {
	case !isGroup, group == nil && groupMark+name == PeersEntry:
		return []string{word}, "", nil
	case strings.Contains(name, ":"):
		return nil, "", key.Errorf("%.64q takes no port", word)
	case group == nil:
		nearest := tomltree.Nearest(name, append(sortedKeys(l.groups), PeersEntry[len(groupMark):]))
		return nil, "", key.Errorf("there is no group %.64q under [%s]; the nearest is %q",
			word, groupsTable, groupMark+nearest)
	}
	group.IsUsed = true
	l.usedGroups = appendNew(l.usedGroups, name)
	return group.Allow, fmt.Sprintf("in the group at %s, ", group.Place), group.mistake
}

// destinations reads a list of them into a profile, whose dotted key for it is the name.
func (l *layer) destinations(
	name string, parse parser[[]Destination], field func(*Profile) *[]Destination,
) func(*tomltree.Key) error {
	return func(key *tomltree.Key) error {
		if !l.adds {
			l.keepWritten(name, key)
		}
		return assign(l, withGroups(l, parse), field)(key)
	}
}

// keepWritten puts a list into [Profile.Written].
func (l *layer) keepWritten(name string, key *tomltree.Key) {
	written, _ := tomltree.List(key, verbatim) // its reader reports a mistake
	hasGroup := slices.ContainsFunc(written, func(word string) bool { return strings.HasPrefix(word, groupMark) })
	l.edits = append(l.edits, func(p *Profile) {
		switch {
		case !hasGroup:
			delete(p.Written, name)
		case p.Written == nil:
			p.Written = map[string][]string{name: written}
		default:
			p.Written[name] = written
		}
	})
}

// asWritten gives a list for a fix to repeat.
func (p *Profile) asWritten(name string, list []Destination) []string {
	if written := p.Written[name]; written != nil {
		return written
	}
	return shortForms(list)
}
