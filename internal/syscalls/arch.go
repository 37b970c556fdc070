// Package syscalls holds the floor's system call table, and merges it with a
// request's own filter into the two filters that a container runs under.
// It makes no system call itself.
package syscalls

import (
	"iter"
	"slices"
	"strconv"
)

//go:generate go run ./gen

// Arch is an architecture, by Go's name for it.
type Arch string

// The architectures that the table covers.
const (
	AMD64 Arch = "amd64"
	ARM64 Arch = "arm64"
)

func (a Arch) names() []string {
	switch a {
	case AMD64:
		return amd64Names
	case ARM64:
		return arm64Names
	}
	return nil
}

// All yields the architecture's calls with their numbers, in ascending order.
func (a Arch) All() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for number, name := range a.names() {
			if name != "" && !yield(number, name) {
				return
			}
		}
	}
}

// Name returns a call's name, or a description if the number has none.
func (a Arch) Name(number int) string {
	if names := a.names(); number >= 0 && number < len(names) && names[number] != "" {
		return names[number]
	}
	return "system call " + strconv.Itoa(number)
}

// Number returns a call's number, if the architecture has the call.
func (a Arch) Number(name string) (int, bool) {
	number := slices.Index(a.names(), name)
	return number, name != "" && number >= 0
}

// Names lists the calls that exist on any covered architecture.
func Names() []string {
	names := slices.Concat(amd64Names, arm64Names)
	slices.Sort(names)
	return slices.Compact(names)[1:] // the first is the empty name of unused numbers
}
