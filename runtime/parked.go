package runtime

import (
	"errors"
	"hardened/internal/jsonfile"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/launcher"
	"hardened/runtime/internal/mountns"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Parked is a container that was prepared ahead. Its first process is a small launcher, which starts
// commands one at a time and ends, with all of the container, when this process does.
// Only Ended, AwaitVerdict and Folder may be called while another method runs.
type Parked struct {
	container *Container
	first     *child
	conn      *launcher.Conn
	template  specs.Process
	node      policy.Node
	// uid and gid are the commands' on the host.
	uid, gid int
	// started waits for the monitor to have started the budgets. It is nil until the container is taken.
	started func() error
}

// ParkOptions describe a container to prepare.
type ParkOptions struct {
	// Spec needs a pid namespace and /proc. Its process has no arguments, and is the template of each command.
	Spec *specs.Spec
	// Bundle is an empty folder for its config.json.
	Bundle string
	// Profile need not be selectable: the caller answers for the choice.
	Profile *policy.Profile
}

// Park builds a container under the floor. None of its budgets runs until it is taken. The caller closes it.
func (r *Runtime) Park(id string, options ParkOptions) (*Parked, error) {
	node, err := host.Node()
	if err = errors.Join(err, writeLauncherBundle(options)); err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	conn, theirs, err := launcher.NewConn()
	if err != nil {
		return nil, err
	}
	p := &Parked{conn: conn, template: *options.Spec.Process, node: node}
	p.container, p.first, err = r.create(id, CreateOptions{
		ProcessOptions:  ProcessOptions{Detach: true, files: &[3]*os.File{theirs, null, null}},
		Bundle:          options.Bundle,
		NoNewKeyring:    true,
		launcherProfile: options.Profile,
	})
	_ = theirs.Close()
	if err != nil {
		conn.Close()
		return nil, err
	}
	if err := p.awaitLauncher(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func writeLauncherBundle(options ParkOptions) error {
	spec := *options.Spec
	process := *spec.Process
	process.Args = launcher.Args()
	process.Env = nil
	process.NoNewPrivileges = true // whatever the profile permits, since the monitor counts on it
	spec.Process = &process
	return jsonfile.Write(filepath.Join(options.Bundle, "config.json"), spec)
}

func (p *Parked) awaitLauncher() (err error) {
	p.uid, p.gid, err = p.container.hostIDs(p.template.User)
	if err = errors.Join(err, p.container.sealMounts(), p.container.inner.Exec()); err != nil {
		return err
	}
	if _, isReady := <-p.conn.Replies; !isReady {
		return errors.New("the sandbox did not start; this program must be static, and executable by any user")
	}
	return nil
}

// SetOwner says in the records on whose behalf the container runs, from when it is taken.
func (p *Parked) SetOwner(name string) { p.container.saved.Container.Owner = name }

// Take starts the container's budgets. It does not wait for the monitor to acknowledge that, as the first launch does.
// If policy refuses the allowance, the error is a [policy.Refusal].
func (p *Parked) Take(allowance policy.Allowance) error { return p.TakeFor(allowance, nil) }

// TakeFor is like [Parked.Take]. The container's fixes go by the origin, unless that is nil.
func (p *Parked) TakeFor(allowance policy.Allowance, origin *policy.Origin) error {
	c := p.container
	limits, err := c.saved.Terms.Allow(allowance)
	if err != nil {
		return err
	}
	if limits.Memory != c.saved.Terms.Limits.Memory {
		resources := &specs.LinuxResources{Memory: &specs.LinuxMemory{Limit: &limits.Memory}}
		if err := c.Update(UpdateOptions{Resources: resources}); err != nil {
			return err
		}
	}
	if limits != c.saved.Terms.Limits {
		request := c.request(monitorapi.Update)
		request.Limits = &limits
		if _, err := requestAdmission(request); err != nil {
			return err
		}
		c.saved.Terms.Limits = limits
	}
	start := c.request(monitorapi.Start)
	start.Origin = origin
	p.started = sync.OnceValue(func() error {
		_, err := requestAdmission(start)
		return err
	})
	go func() { _ = p.started() }()
	return nil
}

// Limits returns those in force.
func (p *Parked) Limits() policy.Limits { return p.container.saved.Terms.Limits }

// Folder opens one of the container's mounts for writing, even if the container itself may only read it.
// The folder outlives the container until the caller closes it.
func (p *Parked) Folder(mount string) (folder *os.File, err error) {
	err = mountns.Do(p.first.pid, func() (err error) {
		folder, err = mountns.WritableCopy(mount)
		return err
	})
	return folder, err
}

// Ended is closed once the container has ended.
func (p *Parked) Ended() <-chan struct{} { return p.conn.Ended }

// AwaitVerdict is for a container that has ended. It returns once the monitor has recorded that.
func (p *Parked) AwaitVerdict() error { return p.container.AwaitVerdict() }

// Close ends the container, with the verdict "exited" unless it has another, and deletes it.
func (p *Parked) Close() error { return p.CloseIdle(0) }

// CloseIdle is Close for a container that went unused for sandbox.idle_time, which its verdict then says.
func (p *Parked) CloseIdle(idleTime time.Duration) error {
	if p.started != nil {
		_ = p.started() // so that the record is in order
	}
	request := p.container.request(monitorapi.Return)
	request.Return = &monitorapi.Returned{IsLast: true, Idle: idleTime}
	_, _ = monitorapi.Call(request) // it may be over already
	p.conn.Close()
	p.first.abort()
	return p.container.destroyIfOurs()
}
