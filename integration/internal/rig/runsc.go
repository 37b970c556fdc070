package rig

import (
	"hardened/internal/node/runsc"
	"os"

	"golang.org/x/sys/unix"
)

// UseRunsc puts the runsc that HARDENED_TEST_RUNSC names, if any, in the place of the private host's.
func UseRunsc() error {
	other := os.Getenv("HARDENED_TEST_RUNSC")
	if other == "" {
		return nil
	}
	own, err := runsc.Find()
	if err != nil {
		return err
	}
	return unix.Mount(other, own, "", unix.MS_BIND, "")
}
