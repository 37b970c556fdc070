package manager

import (
	"cmp"
	"hardened/internal/node/rootfile"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"regexp"
	"time"
)

const (
	maxMetadataSize = 16 << 10
	maxKeys         = 32
	maxKeySize      = 4 << 10
	maxTimeout      = 365 * 24 * time.Hour
)

// checkSpec leaves it to policy to judge what concerns the profile.
func checkSpec(spec lasting.Spec) error {
	size := 0
	for name, value := range spec.Metadata {
		size += len(name) + len(value) + 1
	}
	switch {
	case size > maxMetadataSize:
		return errkind.TooLarge.Errorf("metadata may have at most %d KiB", maxMetadataSize>>10)
	case len(spec.Keys) > maxKeys:
		return errkind.TooLarge.Errorf("a sandbox may have at most %d keys", maxKeys)
	case spec.TimeoutMS < 0 || spec.TimeoutMS > maxTimeout.Milliseconds():
		return errTimeout
	case spec.PausesOnExpiry && spec.TimeoutMS == 0:
		return errkind.Invalid.Errorf("a sandbox that is to pause when it expires needs a timeout")
	}
	err := errkind.CheckModes(spec.Network, spec.Filesystem)
	for _, key := range spec.Keys {
		err = cmp.Or(err, checkKey(key.Value))
	}
	return err
}

var errTimeout = errkind.Invalid.Errorf("a sandbox's timeout is a time of at most a year")

// checkKey never quotes the key.
func checkKey(value string) error {
	switch {
	case len(value) > maxKeySize:
		return errkind.TooLarge.Errorf("a key may have at most %d KiB", maxKeySize>>10)
	case !rootfile.IsSecret(value):
		return errkind.Invalid.Errorf("a key's value must be one line of printable ASCII")
	}
	return nil
}

var snapshotName = regexp.MustCompile(`^\w[\w.:/-]{0,127}$`)

func checkSnapshotName(name string) error {
	if name != "" && !snapshotName.MatchString(name) {
		return errkind.Invalid.Errorf("a snapshot's name has up to 128 letters, digits and _ . : / -, "+
			"and begins with a letter or a digit; %.64q does not", name)
	}
	return nil
}
