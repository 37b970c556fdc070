package main

import (
	"errors"
	"hardened/sandbox/client"
	"os"

	"github.com/containerd/console"
	"golang.org/x/sys/unix"
)

const (
	controlP = 0x10
	controlQ = 0x11
)

func isTerminal(file *os.File) bool {
	_, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
	return err == nil
}

// terminalSize is zero if it is not known.
func terminalSize() client.Size {
	for _, fd := range []int{unix.Stdout, unix.Stdin} {
		if size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ); err == nil && size.Row > 0 && size.Col > 0 {
			return client.Size{Rows: size.Row, Columns: size.Col}
		}
	}
	return client.Size{}
}

// makeRaw leaves all handling of keys and line ends to the terminal in the sandbox.
func makeRaw(file *os.File) (restore func(), _ error) {
	own, err := console.ConsoleFromFile(file)
	if err != nil {
		return nil, err
	}
	restore = func() { _ = own.Reset() } // it fails only if the terminal is gone
	if err := errors.Join(own.SetRaw(), console.ClearONLCR(own.Fd())); err != nil {
		restore()
		return nil, err
	}
	return restore, nil
}

// leavingKeys finds Ctrl-P and Ctrl-Q. It holds each Ctrl-P back until the next key.
type leavingKeys struct{ isHolding bool }

func (k *leavingKeys) filter(typed []byte) (passed []byte, leaves bool) {
	for _, key := range typed {
		if k.isHolding && key == controlQ {
			return passed, true
		}
		if k.isHolding {
			passed = append(passed, controlP)
		}
		k.isHolding = key == controlP
		if !k.isHolding {
			passed = append(passed, key)
		}
	}
	return passed, false
}
