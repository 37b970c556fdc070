// Package instance is one sandbox: a parked container, its files and its verdict.
package instance

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/undo"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/rootfs"
	"hardened/sandbox/internal/statedir"
	"hardened/sandbox/internal/workdir"
	"os"
	"path/filepath"
	"sync"

	"github.com/sirupsen/logrus"
)

// Maker makes the sandboxes of one service.
type Maker struct {
	State      *statedir.Dir
	Root       rootfs.Root
	ConfigFile string
}

// Box is a sandbox. It is never used by two callers, and never restarted.
type Box struct {
	*runtime.Parked
	ID      string
	Profile *policy.Profile
	Files   *workdir.Dir
	// Ending waits for the sandbox to end, and returns what the monitor recorded.
	Ending func() (record.Report, error)

	made undo.Stack
}

// Make returns a sandbox that is yet to be taken. The caller discards it.
func (m Maker) Make(profile *policy.Profile) (_ *Box, err error) {
	b, hostUser := &Box{ID: newID(), Profile: profile}, newHostUser()
	defer b.made.RunIfFailed(&err)
	bundle := filepath.Join(m.State.Bundles(), b.ID)
	if err := os.Mkdir(bundle, 0o700); err != nil {
		return nil, err
	}
	containers := &runtime.Runtime{Root: m.State.Containers(), ConfigFile: m.ConfigFile, Systemd: statedir.HasSystemd()}
	b.Parked, err = containers.Park(b.ID, runtime.ParkOptions{Spec: newSpec(b.ID, m.Root, profile, hostUser), Bundle: bundle, Profile: profile})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(bundle))
	}
	b.made.Push(func() {
		if err := b.Close(); err != nil {
			logrus.Warnf("the sandbox %s stays until the service ends: %v", b.ID, err)
			return
		}
		_ = os.RemoveAll(bundle)
	})
	mount, err := b.Folder(WorkDir)
	if err != nil {
		return nil, err
	}
	if b.Files, err = workdir.New(mount, hostUser); err != nil {
		return nil, err
	}
	b.made.Push(b.Files.Close)
	b.Ending = sync.OnceValues(b.readEnding)
	return b, nil
}

func newID() string {
	var random [16]byte
	_, _ = rand.Read(random[:])
	return hex.EncodeToString(random[:])
}

// HasEnded does not wait.
func (b *Box) HasEnded() bool {
	select {
	case <-b.Ended():
		return true
	default:
		return false
	}
}

func (b *Box) readEnding() (record.Report, error) {
	<-b.Ended()
	_ = b.AwaitVerdict() // with the monitor lost, the records say so
	return hooks.Why(b.ID)
}

// Run returns the command's report, or the sandbox's if the command did not outlive it.
func (b *Box) Run(ctx context.Context, command runtime.Command) (record.Report, error) {
	report, err := b.Launch(ctx, command)
	if errors.Is(err, runtime.ErrNotRunning) {
		return b.Ending()
	}
	return report, err
}

// Discard ends the sandbox, and leaves nothing of it but its records.
func (b *Box) Discard() { b.made.Run() }
