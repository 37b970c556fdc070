// Command containerd-shim-hardened-v1 serves containerd's task API, with the runtime in process.
package main

import (
	"fmt"
	"hardened/hooks"
	"hardened/internal/plaintext"
	"hardened/runtime"
	"hardened/runtime/shim"
	"os"
)

func init() { runtime.Init() }

func main() {
	if err := shim.Run(os.Args, hooks.Why); err != nil {
		fmt.Fprintln(os.Stderr, plaintext.Line("hardened: "+err.Error()))
		os.Exit(1)
	}
}
