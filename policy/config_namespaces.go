package policy

import (
	"path"
	"strings"
)

const maxNamespaceLength = 63

// isNamespaceKey reports whether a key is a name that Kubernetes could give a namespace, with * for any part of it.
func isNamespaceKey(key string) bool {
	return key != "" && literalLength(key) <= maxNamespaceLength && key == strings.Trim(key, "-") &&
		strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789-*") == ""
}

func literalLength(key string) int { return len(key) - strings.Count(key, "*") }

// namespaceKey returns the key of the table that applies to a namespace, or "" if none does. That is its own name,
// or else the matching pattern that spells out the most. Of two such patterns, the first in ASCII order wins.
func (c *Config) namespaceKey(namespace string) string {
	if _, isExact := c.namespaces[namespace]; isExact || namespace == "" {
		return namespace
	}
	best, most := "", -1
	for key := range c.namespaces {
		length := literalLength(key)
		isBetter := length > most || length == most && key < best
		if matches, _ := path.Match(key, namespace); matches && isBetter && isNamespaceKey(key) {
			best, most = key, length
		}
	}
	return best
}
