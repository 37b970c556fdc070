// hardened-inside runs within a lasting sandbox: as its first process, as its file server, and as sudo under gVisor.
//
// It needs one thread at a time, and no help from the kernel in naming its memory.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0
package main

import (
	"hardened/sandbox/inside"
	"os"
)

func main() { os.Exit(inside.Main(os.Args)) }
