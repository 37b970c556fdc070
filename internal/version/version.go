// Package version says which build this is.
package version

// Number and Commit are set by the Makefile.
var (
	Number = "0.0.0-dev"
	Commit = "unknown"
)
