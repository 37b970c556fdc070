package runtime

import (
	"errors"
	"fmt"
	"hardened/internal/atomicfile"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"hardened/runtime/internal/allowlist"
	"hardened/runtime/internal/driver"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/libct"
	"hardened/runtime/internal/stdio"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// ProcessOptions say how a container's process is connected to its caller.
type ProcessOptions struct {
	// Detach returns once the process runs, and leaves it our own stdio. Otherwise
	// stdio and signals are relayed until it ends.
	Detach bool
	// ConsoleSocket is a Unix socket that receives the terminal of a detached process.
	ConsoleSocket string
	// PidfdSocket is a Unix socket that receives a pidfd of the process.
	PidfdSocket string
	// PidFile receives the process's id.
	PidFile string
	// ExtraFiles become its descriptors from 3 on.
	ExtraFiles []*os.File
	// Subreaper adopts the orphans of a process that is not detached. All our children are then reaped.
	Subreaper bool

	files *[3]*os.File // for a caller that stays the parent
}

func (o ProcessOptions) stdio(process *specs.Process) stdio.Options {
	return stdio.Options{
		Terminal: process.Terminal, Detach: o.Detach, Files: o.files,
		ConsoleSocket: o.ConsoleSocket, PidfdSocket: o.PidfdSocket,
	}
}

// inherited checks the options, and describes the descriptors that the process would be given.
func (o ProcessOptions) inherited(process *specs.Process) ([]policy.Descriptor, error) {
	if err := o.stdio(process).Check(); err != nil {
		return nil, err
	}
	return host.Descriptors(slices.Concat(o.stdio(process).Inherited(), o.ExtraFiles))
}

// child is a process that we have put into a container.
type child struct {
	process    *libcontainer.Process
	pid        int
	connection *stdio.Connection
	foreground *stdio.Foreground // nil if detached
	output     monitorapi.Files  // for the relay, if there is one
	control    *os.File
}

// spawnOptions say how one process enters its container.
type spawnOptions struct {
	ProcessOptions
	inner        *libcontainer.Container
	isFirst      bool
	subCgroups   map[string]string
	relaysOutput bool
	// rulesets, if there are any, are taken on before the program runs. That is empty if it is yet to be looked up.
	rulesets []*os.File
	program  string
	// mappedMounts are for the first process of a container with private users to attach.
	mappedMounts []*os.File
}

// spawn has libcontainer start a driver's process, under both filters. A first process then waits for the start.
func (c *Container) spawn(spawn driver.Spawn, options spawnOptions) (_ *child, err error) {
	process, err := libct.Process(spawn.Process)
	if err != nil {
		return nil, err
	}
	process.Init = options.isFirst
	process.SubCgroupPaths = options.subCgroups
	process.ExtraFiles = slices.Concat(spawn.Files, options.ExtraFiles)
	if options.rulesets != nil {
		stageJob, err := allowlist.AddStage(process, options.program, options.rulesets)
		if err != nil {
			return nil, err
		}
		defer stageJob.Close()
	}
	initJob, err := libct.PrepareInit(process, new(c.inner.Config()), c.saved.EarlyFilter, options.mappedMounts)
	if err != nil {
		return nil, err
	}
	defer initJob.Close()

	uid, gid, err := c.hostIDs(specs.User{})
	if err != nil {
		return nil, err
	}
	ch := &child{process: process}
	if ch.connection, err = stdio.Connect(process, options.stdio(spawn.Process), uid, gid); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			ch.abort()
		}
	}()
	if options.relaysOutput {
		if ch.output, err = ch.connection.Divert(process, uid, gid); err != nil {
			return nil, err
		}
	}
	if !options.Detach {
		if ch.foreground, err = stdio.NewForeground(options.Subreaper); err != nil {
			return nil, err
		}
	}
	if err := options.inner.Start(process); err != nil {
		if status, _ := options.inner.Status(); status == libcontainer.Stopped {
			return nil, ch.explainFilterKill(err)
		}
		return nil, err
	}
	if ch.pid, err = process.Pid(); err != nil {
		return nil, err
	}
	if err := ch.connection.Started(); err != nil {
		return nil, err
	}
	if spawn.Verify != nil {
		if err := spawn.Verify(ch.pid); err != nil {
			return nil, err
		}
	}
	return ch, nil
}

// hostIDs returns what the host calls a user of the container.
func (c *Container) hostIDs(user specs.User) (uid, gid int, err error) {
	config := c.inner.Config()
	uid, uidErr := config.HostUID(int(user.UID))
	gid, gidErr := config.HostGID(int(user.GID))
	return uid, gid, errors.Join(uidErr, gidErr)
}

// relayOutput hands a process's output to the monitor's relay. Until then it waits in its pipes.
func (c *Container) relayOutput(ch *child) error {
	if ch.output == nil {
		return nil
	}
	defer ch.output.Close()
	request := c.request(monitorapi.Relay)
	request.Files = ch.output
	request.IsFirst = ch.process.Init
	_, err := monitorapi.Call(request)
	return err
}

func (ch *child) writePidFile(path string) error {
	if path == "" {
		return nil
	}
	return atomicfile.Write(path, []byte(strconv.Itoa(ch.pid)), 0o644)
}

// wait returns the exit code, or at once if the process is detached.
func (ch *child) wait() (int, error) {
	if ch.foreground == nil {
		return 0, nil
	}
	return ch.foreground.Wait(ch.process, ch.connection)
}

func (ch *child) abort() {
	if ch.pid != 0 {
		_ = ch.process.Signal(unix.SIGKILL)
		_, _ = ch.process.Wait()
	}
	ch.close()
}

// explainFilterKill adds to an error if a system call filter has killed the process, which must have ended.
func (ch *child) explainFilterKill(cause error) error {
	if state, _ := ch.process.Wait(); state != nil && state.Sys().(syscall.WaitStatus).Signal() == unix.SIGSYS {
		return fmt.Errorf("the request's seccomp filter killed the runtime's init, for a call that it needs: %w", cause)
	}
	return cause
}

func (ch *child) close() {
	_ = ch.control.Close()
	ch.output.Close()
	ch.connection.Close()
	if ch.foreground != nil {
		ch.foreground.Close()
	}
}
