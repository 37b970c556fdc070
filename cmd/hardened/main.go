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
	"fmt"
	"hardened/internal/ops/cmdline"
	"hardened/runtime"
	"os"
	"runtime/debug"

	"github.com/sirupsen/logrus"
)

func init() { runtime.Init() }

func main() {
	debug.SetGCPercent(200) // a start allocates about 4 MiB, which by default would begin a collection
	app := newApp()
	err := app.Run(hoistFlags(app, os.Args))
	exit := cmdline.ExitOf(err, 1)
	if exit.Cause != nil {
		report(exit.Cause)
	}
	os.Exit(exit.Code)
}

// report writes an error to the log, whose last error an engine shows its user, and to stderr.
func report(err error) {
	message := cmdline.Message(err)
	log := logrus.StandardLogger()
	_, isJSON := log.Formatter.(*logrus.JSONFormatter)
	if log.Out != os.Stderr || isJSON {
		log.Error(message)
	}
	if log.Out != os.Stderr || !isJSON {
		fmt.Fprintln(os.Stderr, message)
	}
}
