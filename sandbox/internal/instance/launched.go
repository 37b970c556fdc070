package instance

import (
	"context"
	"errors"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/rootfs"
	"hardened/sandbox/internal/statedir"
	"hardened/sandbox/internal/workdir"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/opencontainers/cgroups/systemd"
	"github.com/sirupsen/logrus"
)

// Maker makes the sandboxes of one service.
type Maker struct {
	State      *statedir.Dir
	Root       rootfs.Root
	ConfigFile string
}

// launched is an Instance whose first process is the runtime's launcher.
type launched struct {
	*runtime.Parked
	id, bundle string
	profile    *policy.Profile
	files      *workdir.Dir
	ending     func() (record.Report, error)
}

// Make returns a sandbox that is yet to be started. The caller removes it.
func (m Maker) Make(profile *policy.Profile) (Instance, error) {
	id := NewID()
	hostUser := newHostUser()
	bundle := filepath.Join(m.State.Bundles(), id)
	if err := os.Mkdir(bundle, 0o700); err != nil {
		return nil, err
	}
	containers := &runtime.Runtime{
		Root: m.State.Containers(), ConfigFile: m.ConfigFile, Systemd: systemd.IsRunningSystemd(),
	}
	spec := newSpec(id, m.Root, profile, hostUser)
	parked, err := containers.Park(id, runtime.ParkOptions{Spec: spec, Bundle: bundle, Profile: profile})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(bundle))
	}
	l := &launched{Parked: parked, id: id, bundle: bundle, profile: profile}
	l.ending = sync.OnceValues(l.readEnding)
	mount, err := parked.Folder(WorkDir)
	if err == nil {
		l.files, err = workdir.New(mount, hostUser)
	}
	if err != nil {
		l.Remove()
		return nil, err
	}
	return l, nil
}

func (l *launched) ID() string                   { return l.id }
func (l *launched) Profile() *policy.Profile     { return l.profile }
func (l *launched) Files() *workdir.Dir          { return l.files }
func (l *launched) Wait() (record.Report, error) { return l.ending() }

func (l *launched) Start(owner string, a policy.Allowance, origin *policy.Origin) error {
	l.SetOwner(owner)
	return l.TakeFor(a, origin)
}

func (l *launched) readEnding() (record.Report, error) {
	<-l.Ended()
	_ = l.AwaitVerdict() // with the monitor lost, the records say so
	return hooks.Why(l.id)
}

func (l *launched) Run(ctx context.Context, command runtime.Command) (record.Report, error) {
	report, err := l.Launch(ctx, command)
	if errors.Is(err, runtime.ErrNotRunning) {
		return l.Wait()
	}
	return report, err
}

func (l *launched) Remove() { l.RemoveIdle(0) }

func (l *launched) RemoveIdle(idleTime time.Duration) {
	if l.files != nil {
		l.files.Close()
	}
	if err := l.CloseIdle(idleTime); err != nil {
		logrus.Warnf("the sandbox %s stays until the service ends: %v", l.id, err)
		return
	}
	_ = os.RemoveAll(l.bundle)
}
