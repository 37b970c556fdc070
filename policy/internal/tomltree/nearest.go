package tomltree

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// synonyms are what Docker, Kubernetes and ulimit call our keys. No spelling leads from one to the other.
var synonyms = map[string][]string{
	"tasks":        {"pids", "pid", "pids_limit", "pids_max", "max_pids", "nproc", "procs", "processes", "threads"},
	"open_files":   {"nofile", "fds", "descriptors"},
	"memory":       {"ram"},
	"swap":         {"memory_swap", "memswap"},
	"cpus":         {"cores"},
	"capabilities": {"caps", "cap_add"},
	"mounts":       {"volumes"},
	"extends":      {"inherits", "base", "parent"},
}

// How a word resembles a candidate, the likeliest first.
const (
	same = iota
	synonym
	slip
	part // "mem" of "memory"
	unlike
)

func likeness(word, candidate string) int {
	switch word = strings.ReplaceAll(word, "-", "_"); {
	case word == candidate:
		return same
	case slices.Contains(synonyms[candidate], word):
		return synonym
	case IsSlip(word, candidate):
		return slip
	case len(word) > 2 && (strings.Contains(candidate, word) || strings.Contains(word, candidate)):
		return part
	}
	return unlike
}

// IsSlip reports whether a word is the intended one but for a letter or a swap, or for two letters if it is long.
func IsSlip(word, intended string) bool {
	letters := func(s string) []byte { return slices.Sorted(slices.Values([]byte(s))) }
	distance := levenshtein.ComputeDistance(clip(word), intended)
	return distance == 1 || distance == 2 && (len(intended) > 6 || slices.Equal(letters(word), letters(intended)))
}

// Nearest returns the candidate that a mistyped word most likely meant. Of equals, it is the first.
func Nearest(word string, candidates []string) string {
	word = clip(word)
	return slices.MinFunc(candidates, func(a, b string) int {
		closer := levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
		return cmp.Or(likeness(word, a)-likeness(word, b), closer)
	})
}

// Suggest is like Nearest, but returns "" if even that one is unlike the word.
func Suggest(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); likeness(clip(word), nearest) != unlike {
		return nearest
	}
	return ""
}

// clip bounds the cost of a comparison.
func clip(word string) string { return word[:min(len(word), 64)] }
