// Command hardened-holder is the parent of one lasting sandbox's processes. The sandbox service starts it.
//
// It starts often, so Go is kept from reading the mount table to find its cgroup.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import (
	"fmt"
	"hardened/internal/plaintext"
	"hardened/runtime"
	"hardened/sandbox/holder"
	"os"
	goruntime "runtime"
)

func init() {
	runtime.Init()
	goruntime.LockOSThread() // or the main thread could be one that enters a container
}

func main() {
	if err := holder.Main(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, plaintext.Line("hardened-holder: "+err.Error()))
		os.Exit(1)
	}
}
