package runtime

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/isolation"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"hardened/internal/undo"
	"hardened/policy"
	"hardened/runtime/internal/allowlist"
	"hardened/runtime/internal/bundle"
	"hardened/runtime/internal/devicefilter"
	"hardened/runtime/internal/driver"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/idmap"
	"hardened/runtime/internal/libct"
	"hardened/runtime/internal/mountns"
	"hardened/runtime/internal/sdnotify"
	"hardened/runtime/internal/seccomp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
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
	// AfterStep is called by Run if the container was a step of a build, once its output and its record are complete.
	AfterStep func(isOutputFiltered bool)

	// Choose, if set, takes the place of the runtime's own choice of a profile. The caller answers for it.
	Choose func(*policy.Config) (*policy.Profile, error)
	// Owner says in the records on whose behalf the container runs.
	Owner string
	// MountsInside shows the container the program hardened-inside, read-only. No bundle may mount one of our files.
	MountsInside bool

	// launcherProfile is set for a container whose first process is the launcher, as Park chooses the profile itself.
	launcherProfile *policy.Profile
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
	closeFirst := sync.OnceFunc(first.close)
	defer closeFirst()
	code := 0
	if err = container.start(!options.Detach); err == nil {
		code, err = first.wait()
		if err == nil && !options.Detach && container.saved.Container.Step != "" {
			closeFirst()
			container.endBuildStep(options)
		}
	} else {
		container.killForFailure("start", err)
		first.abort()
	}
	if !options.Keep && (err != nil || !options.Detach) {
		if err := container.destroyIfOurs(); err != nil {
			logrus.Warn(err)
		}
	}
	return code, err
}

// creation is a create that is under way. Each step leaves here what later ones need.
type creation struct {
	runtime  *Runtime
	options  CreateOptions
	identity record.Container
	spec     *specs.Spec

	plan     *policy.Plan
	survey   *host.Survey
	rulesets allowlist.Rulesets
	// notifies means that the workload may tell a service manager when it is ready.
	notifies     bool
	users        *idmap.Users // nil unless they are private
	container    *Container
	spawn        driver.Spawn
	spawnOptions spawnOptions
	first        *child

	// rollback undoes the steps so far, for the reason in err.
	rollback undo.Stack
	err      error
}

// create returns a container whose init waits for the start. The package's comment follows the whole way to execve.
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
	spec.Process.Env = append(spec.Process.Env, options.Env...)
	if err := ensureMonitor(); err != nil {
		return nil, nil, err
	}
	unlock, err := lockID(filepath.Join(r.root(), id))
	if err != nil {
		return nil, nil, err
	}
	defer unlock()

	c := &creation{runtime: r, options: options, spec: spec}
	c.identity = record.Container{ID: id, Created: time.Now().UTC(), Owner: options.Owner}
	c.identity.Name, c.identity.Pod = bundle.Names(id, options.Bundle, spec)
	if bundle.IsBuildStep(options.Bundle) {
		c.identity.Name = record.BuildName
		c.identity.Step = bundle.Outline(spec.Process.Args)
	}
	defer c.closeFiles()
	for _, step := range []func() error{
		c.makePlan,
		c.addInside,
		c.makeRulesets,
		c.chooseSpawnOptions,
		c.makeUsers,
		c.makeContainer,
		c.makeMountPoints,
		c.mapMounts,
		c.spawnInit,
		// From here on init waits, in its namespaces and cgroups, and under both filters.
		c.verifyMounts,
		c.setSysctls,
		c.checkHookDevices,
		c.prepareMounts,
		c.fillRulesets,
		c.register,
		c.relayOutput,
		c.writePidFile,
	} {
		c.err = step()
		if c.err != nil {
			c.fail()
			return nil, nil, c.err
		}
	}
	return c.container, c.first, nil
}

func (c *creation) addInside() error {
	if !c.options.MountsInside {
		return nil
	}
	program, err := filepath.EvalSymlinks(besideUs(layout.InsideProgram))
	if err != nil {
		return fmt.Errorf("%s belongs beside the runtime: %w", layout.InsideProgram, err)
	}
	c.plan.Spec.Mounts = append(c.plan.Spec.Mounts, specs.Mount{
		Type: "bind", Source: program, Destination: layout.InsidePath,
		Options: []string{"bind", "ro", "nosuid", "nodev"},
	})
	return nil
}

// makeRulesets comes early, since init inherits them. They can be filled only once the container has its mounts.
func (c *creation) makeRulesets() (err error) {
	c.rulesets, err = allowlist.New(c.plan.Task)
	return err
}

// chooseSpawnOptions is the one step that tells the launcher from a workload. The launcher gets no rulesets, no relay
// and no socket to a service manager. Each of its commands gets the first two when it is launched.
func (c *creation) chooseSpawnOptions() (err error) {
	c.spawnOptions = spawnOptions{ProcessOptions: c.options.ProcessOptions, isFirst: true}
	if c.options.launcherProfile != nil {
		return c.require(isolation.Launcher)
	}
	c.spawnOptions.relaysOutput = c.plan.HasRelay()
	c.spawnOptions.rulesets, err = allowlist.Layers(c.plan.Task, c.rulesets.Files(), c.plan.Task.FirstScope())
	if err != nil || !sdnotify.Wanted() {
		return err
	}
	c.notifies = true
	sdnotify.Offer(c.plan.Spec, sdnotify.Dir(c.stateDir()))
	return c.require(isolation.NotifySocket)
}

// require refuses what the caller, and not the request, needs of an isolation that lacks it.
func (c *creation) require(feature isolation.Feature) error {
	kind := isolation.Of(c.plan.Profile.Isolation)
	if kind.Has(feature) {
		return nil
	}
	what := fmt.Sprintf("the profile %s, which has isolation = %q", c.plan.Profile.Name, kind.Name)
	fix := c.plan.Profile.FixFor(policy.Attempt{Code: codes.Isolation})
	return policy.Refuse(codes.Isolation, what, kind.WhyNot(feature), fix)
}

func (c *creation) stateDir() string { return filepath.Join(c.runtime.root(), c.identity.ID) }

// makeContainer gives libcontainer the plan, and saves in the state folder what later commands need of ours.
func (c *creation) makeContainer() error {
	earlyFilter, err := seccomp.Cache(layout.FilterCache).Program(c.plan.EarlyFilter)
	if err != nil {
		return err
	}
	token := rand.Text()
	lateFilter := c.plan.Spec.Linux.Seccomp
	lateFilter.ListenerPath = layout.SeccompSocket
	lateFilter.ListenerMetadata = token
	state := &saved{Token: token, Container: c.identity, Terms: c.plan.Terms, EarlyFilter: earlyFilter}
	spec := c.plan.Spec
	if c.users != nil {
		spec = c.users.Translate()
		state.MappedRoot = spec.Root.Path
	}
	config, err := libct.Config(specconv.CreateOpts{
		Spec:             spec,
		CgroupName:       c.identity.ID,
		UseSystemdCgroup: c.runtime.Systemd,
		NoNewKeyring:     c.options.NoNewKeyring,
	}, c.options.Bundle)
	if err != nil {
		return err
	}
	state.Cgroup = placeOf(*config.Cgroups)
	inner, err := libcontainer.Create(c.runtime.root(), c.identity.ID, config)
	if err != nil {
		return err
	}
	c.rollback.Push(func() { _ = inner.Destroy() })
	if c.users != nil {
		c.users.Withhold(config)
	}
	c.container = &Container{inner: inner, dir: c.stateDir(), saved: state}
	c.spawnOptions.inner = inner
	if err := state.write(c.container.dir); err != nil || !c.notifies {
		return err
	}
	return os.Mkdir(sdnotify.Dir(c.container.dir), 0o755)
}

func (c *creation) makeMountPoints() error { return mountns.MakeMountPoints(c.plan) }

// spawnInit has libcontainer build the container around the process that the isolation's driver chooses.
func (c *creation) spawnInit() error {
	driver, err := c.container.driver()
	if err != nil {
		return err
	}
	if c.spawn, err = driver.First(c.plan); err != nil {
		return err
	}
	if c.first, err = c.container.spawn(c.spawn, c.spawnOptions); err != nil {
		return err
	}
	c.rollback.Push(func() {
		c.first.abort()
		c.err = c.first.explainFilterKill(c.err)
	})
	return nil
}

// verifyMounts makes sure that what was mounted is what policy was shown.
func (c *creation) verifyMounts() error { return c.survey.VerifyMounts(c.first.pid, c.plan.Spec) }

// checkHookDevices comes after the hooks of a create. What it can see, it refuses by name. The filter
// then denies what it cannot: the rules that a hook added under cgroup v2, and whatever a later hook adds.
func (c *creation) checkHookDevices() error {
	if c.plan.DevicesAfterHooks == nil {
		return nil
	}
	cgroups := c.container.CgroupFolders()
	found, err := host.DevicesOf(c.first.pid, c.plan.Spec, cgroups["devices"])
	if err != nil {
		return err
	}
	if err := c.plan.CheckHookDevices(found); err != nil {
		return err
	}
	return devicefilter.Attach(cgroups[""], c.plan.DevicesAfterHooks)
}

// prepareMounts fills the trust stores, and has the temporary folders share their space.
func (c *creation) prepareMounts() error { return mountns.Prepare(c.first.pid, c.plan) }

// fillRulesets finds the listed programs among the container's files, and refuses a first process that is none of them.
func (c *creation) fillRulesets() error {
	if c.rulesets == nil {
		return nil
	}
	state := c.container.saved
	err := mountns.Change(c.first.pid, func() (err error) {
		state.Allowlists, err = c.rulesets.Fill(c.plan.Task)
		if err == nil && c.spawnOptions.rulesets != nil {
			_, _, err = allowlist.Check(state.Terms, state.Allowlists, c.plan.Spec.Process, c.plan.Task.IsOneTool)
		}
		return err
	})
	if err != nil {
		return err
	}
	return state.write(c.container.dir)
}

// register hands the container to the monitor, which attaches the egress programs before it answers.
func (c *creation) register() error {
	plan := c.plan
	pidfd, err := unix.PidfdOpen(c.first.pid, 0) // init is our child, so its id cannot have been reused
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	files := c.rulesets.Files()
	defer files.Close()
	maps.Copy(files, c.spawn.ForMonitor)
	files[monitorapi.InitFile] = os.NewFile(uintptr(pidfd), "init")
	if log := bundle.OpenTerminationLog(plan.Spec); log != nil {
		files[monitorapi.TerminationLogFile] = log
	}
	cgroups := c.container.CgroupFolders()
	notifies := func(rule specs.LinuxSyscall) bool { return rule.Action == specs.ActNotify }
	request := c.container.request(monitorapi.Register)
	request.Program = plan.Spec.Process.Args[0]
	request.Limits = &plan.Limits
	request.Changes = plan.Changes
	request.Files = files
	request.Registration = &monitorapi.Registration{
		Profile:       plan.Profile,
		Egress:        plan.Egress,
		Cgroup:        cgroups[""],
		MemoryCgroup:  cmp.Or(cgroups["memory"], cgroups[""]),
		TasksCgroup:   cmp.Or(cgroups["pids"], cgroups[""]),
		Task:          plan.Task,
		Allowlists:    c.container.saved.Allowlists,
		HasNoListener: !slices.ContainsFunc(plan.Spec.Linux.Seccomp.Syscalls, notifies),
	}
	if _, err := monitorapi.Call(request); err != nil {
		return fmt.Errorf("the monitor did not take the container: %w", err)
	}
	c.rollback.Push(func() {
		c.container.killForFailure("create", c.err)
		_ = c.first.process.Signal(unix.SIGKILL)
		c.container.recordDeletion()
	})
	return nil
}

// relayOutput comes after register, since the relay is the monitor's.
func (c *creation) relayOutput() error { return c.container.relayOutput(c.first) }

func (c *creation) writePidFile() error { return c.first.writePidFile(c.options.PidFile) }

// fail undoes the steps that were taken, and records why.
func (c *creation) fail() {
	c.rollback.Run()
	// Under an id that is taken, a record would hide that of the container that has it.
	if errors.Is(c.err, libcontainer.ErrExist) || errors.Is(c.err, libcontainer.ErrInvalidID) {
		return
	}
	request := monitorapi.Request{Operation: monitorapi.RefuseCreate, Container: c.identity}
	request.Program = c.spec.Process.Args[0]
	recordRefusal(request, "to create it", c.err)
}

func (c *creation) closeFiles() {
	c.rulesets.Files().Close()
	c.spawn.Close()
	c.users.Close()
	for _, mount := range c.spawnOptions.mappedMounts {
		_ = mount.Close()
	}
}
