// Package inside is the program hardened-inside, which runs within a lasting sandbox and has no more rights than
// the workload. Its command "reap" is in reap.c, and never reaches Go.
package inside

import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
)

// Main takes the program's name and arguments, and returns its exit code.
func Main(args []string) int {
	runtime.GOMAXPROCS(1) // threads count against the sandbox's limit on processes
	code, err := run(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "hardened-inside:", err)
		return 1
	}
	return code
}

func run(args []string) (code int, err error) {
	switch {
	case len(args) == 2 && args[1] == "files":
		return 0, serveFiles(os.Stdin, os.Stdout)
	default:
		return 0, errors.New("the sandbox service starts this program, with `reap [--sudo]` or `files`")
	}
}
