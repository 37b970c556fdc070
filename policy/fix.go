package policy

import (
	"cmp"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/policy/internal/tomltree"
	"slices"
	"strings"
)

// Fix is what would permit something that was denied or refused. All of its Edits and Asks are needed together.
type Fix struct {
	// Edits are changes to the config. A running container does not see them.
	Edits []Edit `json:"edits,omitempty"`
	// Profile and Selector say which exception takes the edits. One under "sandbox." is to the node's own keys.
	Profile  string `json:"profile,omitempty"`
	Selector string `json:"selector,omitempty"`
	// File is the drop-in that is suggested for the exception.
	File string `json:"file,omitempty"`
	// InPlace, if it is set, is the file in which to edit the node's keys, or else the profile's own table.
	InPlace string `json:"in_place,omitempty"`

	// Asks are what the request must add, in its caller's own words, such as "--memory 1g".
	Asks []string `json:"asks,omitempty"`
	// Allow is the destination with which `hardened allow` permits it for a running container.
	Allow string `json:"allow,omitempty"`
	// IsNever means that no config can permit it.
	IsNever bool `json:"never,omitempty"`
	// Advice is for a person. It says why nothing can permit it, or what to do instead.
	Advice string `json:"advice,omitempty"`
}

// Edit changes one key. Its values are written in TOML.
type Edit struct {
	// Key is dotted, as "network.allow".
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
	// Add are the items that a list gains, in place of a Value. Have are those that an edit in place must repeat.
	Add  []string `json:"add,omitempty"`
	Have []string `json:"have,omitempty"`
}

// String returns the hint: the fix in one line of English. A nil fix has none.
func (f *Fix) String() string {
	switch {
	case f == nil:
		return ""
	case f.IsNever:
		return join(": ", "no profile can permit it", f.Advice)
	case len(f.Edits)+len(f.Asks) == 0:
		return f.Advice
	}
	goal := "to permit it, "
	if len(f.Edits) == 0 || strings.Contains(f.Edits[0].Key, "limits.") {
		goal = "for more, "
	}
	asks := ""
	if len(f.Asks) > 0 {
		asks = "ask for it with " + strings.Join(f.Asks, " and ")
	}
	return join("; ", goal+join(", and ", f.describeEdits(), asks), f.Advice)
}

// ForRunning is the hint for a container that still runs. The name is one by which `hardened allow` finds it.
func (f *Fix) ForRunning(name string) string {
	hint := f.String()
	if f != nil && len(f.Edits) > 0 {
		hint += "; that applies to a new container, since this one keeps its profile"
	}
	if f != nil && f.Allow != "" {
		hint += "; for this one, run: hardened allow " + plaintext.ShellWords(name, f.Allow)
	}
	return hint
}

func (f *Fix) describeEdits() string {
	isException := f.File != "" && (f.InPlace == "" || f.Selector != EveryCaller)
	var added, inPlace []string
	for _, edit := range f.Edits {
		table, name := splitKey(edit.Key)
		switch {
		case edit.isNodes():
		case isException:
			added = append(added, edit.line(edit.Key, nil))
			continue
		default:
			table = join(".", "profiles", f.Profile, table)
		}
		inPlace = append(inPlace, fmt.Sprintf("set %s under [%s]", edit.line(name, edit.Have), table))
	}
	var steps []string
	if len(inPlace) > 0 {
		steps = append(steps, join(" in ", strings.Join(inPlace, " and "), f.InPlace))
	}
	if len(added) > 0 {
		steps = append(steps, fmt.Sprintf("add %s with %s to %s", f.heading(), strings.Join(added, " and "), f.File))
	}
	return strings.Join(steps, ", and ")
}

// isNodes reports whether the key is outside the profiles, so that no exception can hold it.
func (e Edit) isNodes() bool { return strings.HasPrefix(e.Key, "sandbox.") }

func (f *Fix) heading() string {
	return fmt.Sprintf("[[exceptions.%s.%s]]", f.Profile, tomltree.FormatName(cmp.Or(f.Selector, EveryCaller)))
}

func (e Edit) line(name string, have []string) string {
	return name + " = " + cmp.Or(e.Value, "["+strings.Join(slices.Concat(have, e.Add), ", ")+"]")
}

// DropIn writes the edits of some fixes as one file for conf.d. It is empty if they have none.
func DropIn(fixes []*Fix) string {
	var headings []string
	tables := map[string][]Edit{}
	for _, fix := range fixes {
		for _, edit := range valueOf(fix).Edits {
			heading := fix.heading()
			if edit.isNodes() {
				table, name := splitKey(edit.Key)
				heading = "[" + table + "]"
				edit = Edit{Key: name, Value: edit.Value, Add: slices.Concat(edit.Have, edit.Add)}
			}
			headings = appendNew(headings, heading)
			tables[heading] = merge(tables[heading], edit)
		}
	}
	var text strings.Builder
	for _, heading := range headings {
		fmt.Fprintf(&text, "\n%s\n", heading)
		for _, edit := range tables[heading] {
			fmt.Fprintln(&text, edit.line(edit.Key, nil))
		}
	}
	return strings.TrimPrefix(text.String(), "\n")
}

// merge keeps one edit for each key, with the items of both or the later value.
func merge(edits []Edit, edit Edit) []Edit {
	i := slices.IndexFunc(edits, func(e Edit) bool { return e.Key == edit.Key })
	if i < 0 {
		return append(edits, edit)
	}
	edits[i].Add = appendNew(slices.Clone(edits[i].Add), edit.Add...)
	if edits[i].Value != tomltree.Format(string(NetworkAllowlist)) { // it covers the other modes
		edits[i].Value = edit.Value
	}
	return edits
}

func splitKey(key string) (table, name string) {
	dot := strings.LastIndexByte(key, '.')
	return key[:max(dot, 0)], key[dot+1:]
}

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func never(why string) *Fix { return &Fix{IsNever: true, Advice: why} }

func advise(format string, args ...any) *Fix { return &Fix{Advice: fmt.Sprintf(format, args...)} }

func set(key, value string) Edit { return Edit{Key: key, Value: value} }

func add[Item ~string](key string, have []Item, items ...string) Edit {
	return Edit{Key: key, Have: quoteEach(have), Add: quoteEach(items)}
}

func quoteEach[Item ~string](items []Item) []string {
	var quoted []string
	for _, item := range items {
		quoted = append(quoted, tomltree.Format(string(item)))
	}
	return quoted
}

// edit makes a fix for the narrowest table that covers the profile's caller.
func (p *Profile) edit(edits ...Edit) *Fix {
	const longestToRepeat = 8
	origin := p.Origin
	fix := &Fix{Edits: edits, Profile: p.Name, Selector: origin.Caller.Narrowest(), File: origin.DropIn}
	isLong := slices.ContainsFunc(edits, func(e Edit) bool { return len(e.Have) > longestToRepeat })
	switch {
	case origin.DropIn == "": // no container has this profile, so its author is asking
	case fix.Selector == EveryCaller && !isLong && origin.File != "":
		fix.InPlace = origin.File
	default:
		for i := range edits {
			edits[i].Have = nil
		}
	}
	return fix
}

// exception is like edit, for what the profile's own table cannot say in one line.
func (p *Profile) exception(edits ...Edit) *Fix {
	fix := p.edit(edits...)
	fix.File = cmp.Or(fix.File, exceptionsFile)
	fix.InPlace = ""
	return fix
}
