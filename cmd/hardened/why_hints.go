package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// explained is a denial or a change, with what is said about it.
type explained struct{ what, hint string }

// combineHints takes out of the items the hints that set the same list, of which each would undo
// the others, and returns one hint for each such list. It reads their text, which is all that the records keep.
func combineHints(items []explained) []string {
	// Compiled here, since the runtime starts several times for each container.
	listHint := regexp.MustCompile(`(?:; )?to permit it, set (\w+) = \[(.*)\] under (\[\S+\])(?:; (?:but )?)?`)
	quoted := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	type list struct{ key, table string }
	var lists []list
	setters, values := map[list][]int{}, map[list][]string{}
	for i, item := range items {
		match := listHint.FindStringSubmatch(item.hint)
		if match == nil {
			continue
		}
		l := list{match[1], match[3]}
		if setters[l] = append(setters[l], i); len(setters[l]) == 2 {
			lists = append(lists, l)
		}
		for _, value := range quoted.FindAllString(match[2], -1) {
			if !slices.Contains(values[l], value) {
				values[l] = append(values[l], value)
			}
		}
	}
	var combined []string
	for _, l := range lists {
		for _, i := range setters[l] {
			items[i].hint = listHint.ReplaceAllString(items[i].hint, "")
		}
		combined = append(combined, fmt.Sprintf("to permit these, set %s = [%s] under %s", l.key, strings.Join(values[l], ", "), l.table))
	}
	return combined
}
