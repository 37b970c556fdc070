package install

import (
	"slices"
	"strings"
)

// findFlag returns where a flag is among words, and its value, which follows a space or "=".
func findFlag(words []string, flag string) (from, to int, value string) {
	for i, word := range words {
		switch name, value, isJoined := strings.Cut(word, "="); {
		case name != flag && "-"+name != flag:
		case isJoined || i+1 == len(words):
			return i, i + 1, value
		default:
			return i, i + 2, words[i+1]
		}
	}
	return len(words), len(words), ""
}

func flagValue(words []string, flag string) string {
	_, _, value := findFlag(words, flag)
	return value
}

// withFlags sets each pair of a flag and its value, and keeps the other words.
func withFlags(words, pairs []string) []string {
	for pair := range slices.Chunk(pairs, 2) {
		if from, to, value := findFlag(words, pair[0]); value != pair[1] {
			words = slices.Replace(words, from, to, pair...)
		}
	}
	return words
}
