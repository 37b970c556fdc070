// Package inside is the program hardened-inside, which runs within a lasting sandbox and under all of its policy.
// Its command "reap" is in reap.c, and never reaches Go.
package inside

// #include "reap.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

const (
	sudoSocket = C.SUDO_SOCKET
	sudoGroup  = C.SUDO_GROUP
)

// Main takes the program's name and arguments, and returns its exit code.
func Main(args []string) int {
	runtime.GOMAXPROCS(1) // threads count against the sandbox's limit on tasks
	code, err := run(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(args[0]), err)
		return 1
	}
	return code
}

func run(args []string) (code int, err error) {
	switch {
	case filepath.Base(args[0]) == "sudo":
		return sudo(args[1:])
	case len(args) > 1 && args[1] == "sudo":
		return sudo(args[2:])
	case len(args) == 2 && args[1] == C.SUDO_SESSION:
		return 0, serveSudo(os.Stdin)
	case len(args) == 2 && args[1] == "files":
		return 0, serveFiles(os.Stdin, os.Stdout)
	default:
		return 0, errors.New("the sandbox service starts this program: with `files`, or first with `reap [--sudo]`")
	}
}
