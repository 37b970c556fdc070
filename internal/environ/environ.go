// Package environ reads lists of NAME=VALUE as libcontainer does: the last value of a name holds.
package environ

import (
	"slices"
	"strings"
)

// Get returns a variable's value, which is empty if it is not set.
func Get(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Compact returns the last entry of each name, in their order.
func Compact(env []string) []string {
	var last []string
	seen := map[string]bool{}
	for _, entry := range slices.Backward(env) {
		name, _, _ := strings.Cut(entry, "=")
		if !seen[name] {
			seen[name] = true
			last = append(last, entry)
		}
	}
	slices.Reverse(last)
	return last
}
