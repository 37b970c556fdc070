// Package gvisor is the guest kernel that runsc starts. Package guest has the supervisor that drives it.
package gvisor

import (
	"errors"
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/isolation"
	"hardened/internal/jsonfile"
	"hardened/internal/node/runsc"
	"hardened/policy"
	"hardened/runtime/internal/guest"
	"os"
	"syscall"

	"github.com/opencontainers/runc/libcontainer/utils"
	"golang.org/x/sys/unix"
)

// Kernel is a [guest.Kernel]. The zero value is ready.
type Kernel struct {
	job     *guest.Job
	trace   *trace
	process *os.Process
}

// Name is that of the isolation.
func (*Kernel) Name() string { return isolation.Gvisor }

// setupCapabilities are gone before the workload's first instruction.
var setupCapabilities = []string{
	"CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_MKNOD", "CAP_CHOWN", "CAP_DAC_OVERRIDE",
	"CAP_SETUID", "CAP_SETGID", "CAP_SETFCAP", "CAP_SETPCAP",
}

// Prepare finds runsc, and makes the working folder, which runsc cannot do once the root is read-only.
func (*Kernel) Prepare(plan *policy.Plan) (program string, capabilities []string, err error) {
	if program, err = runsc.Find(); err != nil {
		what := fmt.Sprintf(`the profile %s, which has isolation = "gvisor"`, plan.Profile.Name)
		return "", nil, policy.Refuse(codes.Node, what, err.Error(), &policy.Fix{Advice: runsc.Remedy})
	}
	if plan.Spec.Root.Readonly {
		if root, err := os.OpenRoot(plan.Spec.Root.Path); err == nil {
			defer root.Close()
			_ = root.MkdirAll("."+plan.Spec.Process.Cwd, 0o755) // runsc says so if it is missing
		}
	}
	return program, setupCapabilities, nil
}

// Create moves the calling thread to runsc's root, and has runsc create the kernel there.
func (k *Kernel) Create(job *guest.Job) error {
	k.job = job
	mounts, err := enterRoot(job)
	if err != nil {
		return err
	}
	if err := jsonfile.Write(bundleFolder+"/config.json", k.spec(mounts[0], mounts[1:])); err != nil {
		return err
	}
	if k.trace, err = startTrace(job.Permitted); err != nil {
		return err
	}
	k.process, err = runscCreate(mounts[0].flags&unix.ST_RDONLY != 0)
	return err
}

// Start fails unless the kernel reports its calls.
func (k *Kernel) Start() error {
	if err := runscStart(); err != nil {
		return err
	}
	if !k.trace.awaitStart() { // runsc only logs a session that it could not set up
		return errors.New("this runsc does not report the calls that must be watched")
	}
	return nil
}

// Signal is for the workload's first process.
func (k *Kernel) Signal(signal syscall.Signal) {
	passSignal(signal, k.process, 1, k.job.Process.Terminal)
}

// Reaped ends the container when the kernel's own process has ended.
func (k *Kernel) Reaped(pid int, status unix.WaitStatus) {
	if pid == k.process.Pid {
		k.trace.drain()
		if crash := lastCrash(); crash != "" {
			guest.Exit(guest.Killed, errors.New("gVisor's kernel crashed: "+crash))
		}
		guest.Exit(utils.ExitStatus(status), nil)
	}
	// On the systrap platform the host's filter meets a fatal or a 32-bit call first,
	// and gVisor would wait for ever for the caller.
	if status.Signal() == unix.SIGSYS {
		guest.Exit(guest.Killed, nil)
	}
}
