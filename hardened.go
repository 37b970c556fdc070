// Package hardened is the root of a container runtime for untrusted code. The work is in
// [hardened/policy], which decides, [hardened/runtime], which runs containers, and
// [hardened/hooks], which watches them from outside.
package hardened

import _ "embed"

//go:embed config.toml.example
var exampleConfig string

// ExampleConfig returns a commented config file that only makes built-in profiles selectable.
func ExampleConfig() string { return exampleConfig }
