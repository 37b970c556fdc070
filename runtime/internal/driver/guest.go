package driver

import (
	"fmt"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"hardened/runtime/internal/guest"
	"hardened/runtime/internal/mountns"
	"os"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// guestKernel starts a supervisor in place of the first process, and an exec proxy in place of each exec.
// Its errors have libcontainer's words, since engines choose their exit codes by those.
type guestKernel struct {
	kernel    guest.Kernel
	container Container
}

func (d guestKernel) First(plan *policy.Plan) (Spawn, error) {
	spawn, err := newSpawn(guest.NewSupervisor(d.kernel, plan, d.container.StateDir))
	if err != nil {
		return Spawn{}, err
	}
	spawn.ForMonitor = monitorapi.Files{monitorapi.GuestReportFile: spawn.Files[guest.ReportFD-guest.FirstFD]}
	spawn.Verify = func(pid int) error {
		err := guest.VerifySupervisor(pid)
		if err == nil {
			err = d.findProgram(plan.Spec.Process)
		}
		if err != nil {
			return fmt.Errorf("unable to start container process: error during container init: %w", err)
		}
		return nil
	}
	return spawn, nil
}

func (d guestKernel) Exec(process *specs.Process) (Spawn, error) {
	if err := d.findProgram(process); err != nil {
		return Spawn{}, fmt.Errorf("unable to start container process: %w", err)
	}
	return newSpawn(guest.NewExecProxy(d.kernel, process, d.container.StateDir))
}

func (d guestKernel) ExecWithControl(process *specs.Process) (Spawn, error) {
	spawn, err := d.Exec(process)
	if err != nil {
		return Spawn{}, err
	}
	ours, proxys, err := guest.AddControl(spawn.Process)
	if err != nil {
		spawn.Close()
		return Spawn{}, err
	}
	spawn.Files = append(spawn.Files, proxys)
	spawn.Control = ours
	return spawn, nil
}

// newSpawn closes the files after an error.
func newSpawn(process *specs.Process, files []*os.File, err error) (Spawn, error) {
	spawn := Spawn{Process: process, Files: files}
	if err != nil {
		spawn.Close()
		return Spawn{}, err
	}
	return spawn, nil
}

// findProgram fails for a program that is missing. libcontainer looks only for ours.
func (d guestKernel) findProgram(process *specs.Process) error {
	return d.container.InMounts(func() error {
		_, err := mountns.Command(process)
		return err
	})
}
