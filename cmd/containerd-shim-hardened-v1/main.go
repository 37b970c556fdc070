// Command containerd-shim-hardened-v1 serves containerd's task API, with the runtime in process.
//
// It starts often, so Go is kept from reading the mount table to find its cgroup.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import (
	"fmt"
	"hardened/hooks"
	"hardened/internal/plaintext"
	"hardened/runtime"
	"hardened/runtime/shim"
	"os"
	goruntime "runtime"
)

func init() {
	runtime.Init()
	goruntime.LockOSThread()
}

func main() {
	if err := shim.Run(os.Args, hooks.Why); err != nil {
		fmt.Fprintln(os.Stderr, plaintext.Line("hardened: "+err.Error()))
		os.Exit(1)
	}
}
