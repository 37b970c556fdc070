package rig

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"os"
)

// Fixture is what every package of tests starts from.
type Fixture struct {
	// Root is a root filesystem with busybox and the probe.
	Root    string
	Outside *Outside
	LAN     *Network
}

// SetUp is for TestMain. It makes the targets, enters a private host, and furnishes it.
func SetUp(targets ...string) Fixture {
	Enter(append([]string{"rig"}, targets...)...)
	root, rootErr := os.MkdirTemp("", "root")
	outside, outsideErr := NewOutside()
	lan, lanErr := NewLAN()
	OrExit(errors.Join(rootErr, outsideErr, lanErr, MakeRoot(root, true)))
	if IsUnderWorkspace {
		OrExit(WriteConfig(layout.ConfigFile, ""))
	}
	return Fixture{root, outside, lan}
}

// OrExit ends the program if its set-up has failed.
func OrExit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
