// Package paths compares paths by their text, and asks no filesystem.
package paths

import "strings"

// IsAtOrBelow reports whether a clean path is the folder or lies in it.
func IsAtOrBelow(file, folder string) bool {
	rest, ok := strings.CutPrefix(file, strings.TrimSuffix(folder, "/"))
	return file == folder || ok && strings.HasPrefix(rest, "/")
}
