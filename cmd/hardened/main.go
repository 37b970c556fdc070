// Command hardened is an OCI runtime for untrusted code, with runc's command line.
//
// app.go lists the commands. The comment of package hardened/runtime follows a create from its flags to execve.
//
// It starts often, so Go is kept from reading the mount table to find its cgroup.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import (
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/runtime"
	"os"
	"strings"

	"github.com/sirupsen/logrus"
)

func init() { runtime.Init() }

// exit is an error that chooses the exit code. Without a cause it is only the code of a container's process.
type exit struct {
	code  int
	cause error
}

func (e *exit) Error() string { return fmt.Sprint(e.cause) }

func main() {
	app := newApp()
	err := app.Run(hoistFlags(app, os.Args))
	code := 1
	if chosen, ok := errors.AsType[*exit](err); ok {
		code = chosen.code
		err = chosen.cause
	} else if err == nil {
		return
	}
	if err != nil {
		report(err)
	}
	os.Exit(code)
}

// report writes an error to the log, whose last error an engine shows its user, and to stderr.
func report(err error) {
	message := plaintext.Line(strings.ReplaceAll(err.Error(), "\n", "; "))
	log := logrus.StandardLogger()
	_, isJSON := log.Formatter.(*logrus.JSONFormatter)
	if log.Out != os.Stderr || isJSON {
		log.Error(message)
	}
	if log.Out != os.Stderr || !isJSON {
		fmt.Fprintln(os.Stderr, message)
	}
}
