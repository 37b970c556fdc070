package runtime

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"hardened/internal/undo"
	"hardened/policy"
	"hardened/runtime/internal/bundle"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/libct"
	"hardened/runtime/internal/sdnotify"
	"hardened/runtime/internal/seccomp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/specconv"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// CreateOptions describe a new container.
type CreateOptions struct {
	ProcessOptions
	// Bundle is the folder that has config.json. That file is never rewritten.
	Bundle string
	// Env is added to the first process's environment.
	Env []string
	// NoPivot is always refused. It is here so that the refusal is on record.
	NoPivot bool
	// NoNewKeyring leaves the container in our session keyring, which it has no call to read.
	NoNewKeyring bool
	// Keep stops Run from deleting the container when it has ended.
	Keep bool

	parked *policy.Profile // that of a container whose first process is the launcher
}

// Create builds a container under the floor, and leaves it waiting for [Container.Start].
// If policy refuses, the error is a [policy.Refusal].
func (r *Runtime) Create(id string, options CreateOptions) (*Container, error) {
	options.Detach = true
	container, first, err := r.create(id, options)
	if err == nil {
		first.close()
	}
	return container, err
}

// Run creates and starts a container. Unless it is detached, Run waits for it, deletes it and returns its exit code.
func (r *Runtime) Run(id string, options CreateOptions) (int, error) {
	container, first, err := r.create(id, options)
	if err != nil {
		return 0, err
	}
	defer first.close()
	code := 0
	if err = container.start(!options.Detach); err == nil {
		code, err = first.wait()
	} else {
		container.giveUp("start", err)
		first.abort()
	}
	if !options.Keep && (err != nil || !options.Detach) {
		if err := container.destroyIfOurs(); err != nil {
			logrus.Warn(err)
		}
	}
	return code, err
}

func (r *Runtime) create(id string, options CreateOptions) (_ *Container, _ *child, err error) {
	if os.Geteuid() != 0 {
		return nil, nil, ErrRootless
	}
	host.ExpectMigration()
	if options.Bundle, err = filepath.Abs(options.Bundle); err != nil {
		return nil, nil, err
	}
	spec, err := bundle.Load(options.Bundle)
	if err != nil {
		return nil, nil, err
	}
	if err := ensureMonitor(); err != nil {
		return nil, nil, err
	}
	unlock, err := lockID(filepath.Join(r.root(), id))
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	spec.Process.Env = append(spec.Process.Env, options.Env...)
	who := record.Container{ID: id, Created: time.Now().UTC()}
	who.Name, who.Pod = bundle.Names(id, options.Bundle, spec)

	var made undo.Stack
	defer func() {
		// Under an id that is taken, a record would hide the story of the container that has it.
		if err != nil && !errors.Is(err, libcontainer.ErrExist) && !errors.Is(err, libcontainer.ErrInvalidID) {
			made.Run()
			recordRefusal(monitorapi.Request{Operation: monitorapi.RefuseCreate, Container: who, Program: spec.Process.Args[0]}, "to create it", err)
		}
	}()
	plan, survey, err := r.plan(&who, spec, options)
	if err != nil {
		return nil, nil, err
	}
	landlocked, err := newRulesets(plan.Task)
	if err != nil {
		return nil, nil, err
	}
	defer landlocked.files().Close()
	container, err := r.prepare(who, plan, options)
	if err != nil {
		return nil, nil, err
	}
	made.Push(func() { _ = container.inner.Destroy() })
	first, err := container.spawnFirst(plan, options, landlocked)
	defer container.tally.Close()
	if err != nil {
		return nil, nil, err
	}
	made.Push(func() {
		first.abort()
		err = first.explain(err)
	})
	if err := survey.VerifyMounts(first.pid, plan.Spec); err != nil {
		return nil, nil, err
	}
	if err := container.checkHookDevices(first.pid, plan); err != nil {
		return nil, nil, err
	}
	if err := container.prepareMounts(first.pid, plan, landlocked); err != nil {
		return nil, nil, err
	}
	if err := container.register(first.pid, plan, landlocked.files()); err != nil {
		return nil, nil, fmt.Errorf("the monitor did not take the container: %w", err)
	}
	made.Push(func() {
		container.giveUp("create", err)
		_ = first.process.Signal(unix.SIGKILL)
		container.recordDeletion()
	})
	if err := errors.Join(container.relayOutput(first), first.writePidFile(options.PidFile)); err != nil {
		return nil, nil, err
	}
	return container, first, nil
}

func (c *Container) spawnFirst(plan *policy.Plan, options CreateOptions, landlocked rulesets) (_ *child, err error) {
	how := launch{inner: c.inner, isFirst: true}
	if landlocked != nil && !c.hasLauncher {
		if how.rulesets, err = layers(landlocked.files(), plan.Task.FirstScope()); err != nil {
			return nil, err
		}
	}
	if err := makeWritablePaths(plan); err != nil {
		return nil, err
	}
	if trust := plan.Egress.Trust; trust != nil {
		if err := host.MakeInHome(plan.Spec, trust.Folders); err != nil {
			return nil, err
		}
	}
	if c.usesGvisor() {
		return c.spawnWarden(plan, options.ProcessOptions, how)
	}
	return c.spawn(plan.Spec.Process, options.ProcessOptions, how)
}

// prepare makes the container's state folder.
func (r *Runtime) prepare(who record.Container, plan *policy.Plan, options CreateOptions) (*Container, error) {
	filter, err := seccomp.Cache(layout.FilterCache).Program(plan.EarlyFilter)
	if err != nil {
		return nil, err
	}
	container := &Container{
		dir: filepath.Join(r.root(), who.ID), hasLauncher: options.parked != nil,
		saved: &saved{Token: rand.Text(), Container: who, Terms: plan.Terms, EarlyFilter: filter},
	}
	late := plan.Spec.Linux.Seccomp
	late.ListenerPath, late.ListenerMetadata = layout.SeccompSocket, container.saved.Token
	notifies := sdnotify.Wanted() && !container.hasLauncher
	if notifies {
		sdnotify.Offer(plan.Spec, sdnotify.Dir(container.dir))
	}
	config, err := libct.Config(specconv.CreateOpts{
		Spec: plan.Spec, CgroupName: who.ID, UseSystemdCgroup: r.Systemd, NoNewKeyring: options.NoNewKeyring,
	}, options.Bundle)
	if err != nil {
		return nil, err
	}
	container.saved.Cgroup = placeOf(*config.Cgroups)
	if container.inner, err = libcontainer.Create(r.root(), who.ID, config); err != nil {
		return nil, err
	}
	if err = container.saved.write(container.dir); err == nil && notifies {
		err = os.Mkdir(sdnotify.Dir(container.dir), 0o755)
	}
	if err != nil {
		return nil, errors.Join(err, container.inner.Destroy())
	}
	return container, nil
}

// register hands a waiting container to the monitor, which attaches the egress programs before it acknowledges.
func (c *Container) register(initPID int, plan *policy.Plan, files monitorapi.Files) error {
	state, err := c.inner.State()
	if err != nil {
		return err
	}
	pidfd, err := unix.PidfdOpen(initPID, 0) // init is our child, so its id cannot have been reused
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	files[monitorapi.InitFile] = os.NewFile(uintptr(pidfd), "init")
	defer files.Close()
	if c.tally != nil {
		files[monitorapi.TallyFile] = c.tally
	}
	if path := bundle.TerminationLog(plan.Spec); path != "" {
		if log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0); err == nil {
			files[monitorapi.TerminationLogFile] = log
		}
	}
	unified := state.CgroupPaths[""]
	request := c.request(monitorapi.Register)
	request.Program, request.Limits, request.Changes = plan.Spec.Process.Args[0], &plan.Limits, plan.Changes
	request.Registration = &monitorapi.Registration{
		Profile: plan.Profile, Egress: plan.Egress, Cgroup: unified, MemoryCgroup: cmp.Or(state.CgroupPaths["memory"], unified),
		TasksCgroup: cmp.Or(state.CgroupPaths["pids"], unified), Task: plan.Task, Allowlists: c.saved.Allowlists,
		HasNoListener: !slices.ContainsFunc(plan.Spec.Linux.Seccomp.Syscalls, func(rule specs.LinuxSyscall) bool { return rule.Action == specs.ActNotify }),
	}
	request.Files = files
	_, err = monitorapi.Call(request)
	return err
}
