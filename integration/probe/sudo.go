package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// sudoer is the user that the rig starts containers as, where the probe is setuid root and sh is a link to it.
const sudoer = 4242

// playSudo makes that user root, and only then runs the command. It returns if there is nothing to do.
func playSudo() {
	program := "/proc/self/exe"
	switch {
	case filepath.Base(os.Args[0]) == "sh":
		program = "/bin/busybox"
	case os.Getuid() != sudoer:
		return
	}
	if os.Getuid() == sudoer {
		if err := errors.Join(syscall.Setgid(0), syscall.Setuid(0)); err != nil {
			panic(err)
		}
	}
	panic(syscall.Exec(program, os.Args, os.Environ()))
}
