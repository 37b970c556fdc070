package runtime

import (
	"errors"
	"fmt"
	"hardened/internal/isolation"
	"hardened/internal/layout"
	"hardened/internal/node/guestreport"
	"hardened/internal/node/runsc"
	"hardened/internal/syscalls"
	"hardened/policy"
	"hardened/runtime/internal/gvisor"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/mountns"
	"hardened/runtime/internal/sdnotify"
	"hardened/runtime/internal/seccomp"
	"os"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Under gVisor only the processes that libcontainer starts differ. The rest of a container's life is the same.

func (c *Container) usesGvisor() bool {
	return isolation.Of(c.saved.Terms.Profile.Isolation).Has(isolation.GuestKernel)
}

// spawnWarden takes the place of spawn for a first process. The caller closes the container's tally, also after an error.
func (c *Container) spawnWarden(plan *policy.Plan, options ProcessOptions, how launch) (*child, error) {
	program, err := c.findRunsc()
	if err != nil {
		return nil, err
	}
	node, err := host.Node()
	if err != nil {
		return nil, err
	}
	job, err := jobOf(plan, syscalls.Arch(node.Arch))
	if err != nil {
		return nil, err
	}
	makeWorkingFolder(plan.Spec)
	if c.tally, err = guestreport.New(); err != nil {
		return nil, err
	}
	warden, err := gvisor.NewWarden(job, gvisor.Host{
		Runsc: program, OwnProgram: ownProgram(), StateDir: c.dir, Tally: c.tally, OpenFiles: uint64(min(node.MaxOpenFiles, 1<<20)),
	})
	if err != nil {
		return nil, err
	}
	defer warden.Close()
	options.ExtraFiles = warden.Files
	first, err := c.spawn(warden.Process, options, how)
	if err != nil {
		return nil, err
	}
	if err = gvisor.CheckWarden(first.pid); err == nil {
		err = c.findProgram(plan.Spec.Process)
	}
	if err != nil {
		first.abort()
		return nil, fmt.Errorf("unable to start container process: error during container init: %w", err)
	}
	return first, nil
}

// findRunsc also refuses what the caller, and not the request, asks for that cannot cross into gVisor.
func (c *Container) findRunsc() (string, error) {
	what := fmt.Sprintf(`the profile %s, which has isolation = "gvisor"`, c.saved.Terms.Profile.Name)
	switch {
	case c.hasLauncher:
		return "", &policy.Refusal{What: what, Why: "a parked container, as the sandbox uses, starts its commands on the host's kernel"}
	case sdnotify.Wanted():
		return "", &policy.Refusal{What: what, Why: "NOTIFY_SOCKET is set, and the workload can reach no Unix socket of the host"}
	}
	program, err := runsc.Find()
	if err != nil {
		return "", &policy.Refusal{What: what, Why: err.Error(), Hint: runsc.Remedy}
	}
	return program, nil
}

// makeWorkingFolder does what libcontainer does for its own process, and runsc cannot once the root is read-only. If it fails, runsc says so.
func makeWorkingFolder(spec *specs.Spec) {
	if !spec.Root.Readonly {
		return
	}
	if root, err := os.OpenRoot(spec.Root.Path); err == nil {
		_, _ = root.MkdirAll("."+spec.Process.Cwd, 0o755), root.Close()
	}
}

func jobOf(plan *policy.Plan, arch syscalls.Arch) (job gvisor.Job, err error) {
	job = gvisor.Job{Process: plan.Spec.Process, Hostname: plan.Spec.Hostname, Mounts: plan.Spec.Mounts, Memory: plan.Limits.Memory}
	for number, name := range arch.All() {
		if syscalls.IsReportedByGvisor(name, plan.Profile.Permit.Syscalls) {
			job.Reported = append(job.Reported, number)
		}
	}
	job.Filter, err = seccomp.Cache(layout.FilterCache).Program(plan.GuestFilter)
	return job, err
}

// spawnVisitor takes the place of spawn for an exec.
func (c *Container) spawnVisitor(planned *specs.Process, options ProcessOptions, how launch) (*child, error) {
	if len(how.subCgroups) > 0 {
		return nil, errors.New("under gVisor a command cannot have a cgroup of its own")
	}
	if err := c.findProgram(planned); err != nil {
		return nil, fmt.Errorf("unable to start container process: %w", err)
	}
	visitor, err := gvisor.NewVisitor(planned, c.dir)
	if err != nil {
		return nil, err
	}
	defer visitor.Close()
	options.ExtraFiles = visitor.Files
	return c.spawn(visitor.Process, options, how)
}

// findProgram fails as libcontainer would for a program that is missing, since engines choose their exit codes by that.
func (c *Container) findProgram(process *specs.Process) error {
	return c.inside(func() error {
		_, err := mountns.Command(process)
		return err
	})
}
