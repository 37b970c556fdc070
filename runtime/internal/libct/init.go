package libct

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/idmap"
	"hardened/runtime/internal/sealed"
	"hardened/runtime/internal/seccomp"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"
)

// InitCommand is the argument with which libcontainer runs our program again, as a container's init.
const InitCommand = "init"

const firstExtraFile = 3

// initJob is what init does before libcontainer's own code runs in it.
type initJob struct {
	Rlimits     []configs.Rlimit
	EarlyFilter seccomp.Program
	// Mounts are descriptors for [idmap.Attach], if there are any.
	Mounts []int
	Root   string
}

// lockedMemory is our limit as we got it. libcontainer lifts it to load a device filter,
// and a later process would inherit that.
var lockedMemory = func() configs.Rlimit {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit)
	return configs.Rlimit{Type: unix.RLIMIT_MEMLOCK, Soft: limit.Cur, Hard: limit.Max}
}()

// PrepareInit gives a process the file from which [Init] takes the early filter. No extra file may be added after it.
// The caller closes the file once the process has started.
func PrepareInit(
	process *libcontainer.Process, config *configs.Config, early seccomp.Program, mappedMounts []*os.File,
) (*os.File, error) {
	if !slices.ContainsFunc(process.Rlimits, func(l configs.Rlimit) bool { return l.Type == lockedMemory.Type }) {
		process.Rlimits = append(process.Rlimits, lockedMemory)
	}
	job := initJob{EarlyFilter: early, Root: config.Rootfs}
	for _, mount := range mappedMounts {
		job.Mounts = append(job.Mounts, firstExtraFile+len(process.ExtraFiles))
		process.ExtraFiles = append(process.ExtraFiles, mount)
	}
	// libcontainer sets limits from outside, which takes CAP_SYS_RESOURCE in init's user namespace. We have it in one
	// that root made, but containerd makes a pod's as another user. Limits can then only fall, which init may do.
	if config.Namespaces.PathOf(configs.NEWUSER) != "" && !host.MayRaiseLimits() {
		job.Rlimits = process.Rlimits
		process.Rlimits = nil
	}
	file, err := sealed.New(job)
	process.ExtraFiles = append(process.ExtraFiles, file)
	return file, err
}

// Init installs the early filter, and hands over to libcontainer, which builds the container around this process,
// installs the late filter and calls execve. It returns only if it fails. The caller has locked its thread.
func Init() error {
	// libcontainer hides init from the container's other processes only if it joins a namespace. execve undoes this.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	file, job, err := readInitJob()
	if err != nil {
		return err
	}
	// The file stays open until execve, so that no other can take its number: libcontainer closes its own
	// before that, but only those above the extra files.
	defer runtime.KeepAlive(file)
	if err := job.attachMounts(file); err != nil {
		return err
	}
	for _, limit := range job.Rlimits {
		// Unlike the bare call, this stops Go from restoring the old limit of descriptors at execve.
		if err := syscall.Setrlimit(limit.Type, &syscall.Rlimit{Cur: limit.Soft, Max: limit.Hard}); err != nil {
			return fmt.Errorf("set the rlimit of type %d: %w", limit.Type, err)
		}
	}
	if err := job.EarlyFilter.Install(); err != nil {
		return err
	}
	libcontainer.Init()
	return errors.New("libcontainer's init returned")
}

// attachMounts leaves no handle on a folder, from which init could reach the host's root.
// Copies of the job's own file keep the numbers taken.
func (job initJob) attachMounts(own *os.File) error {
	if job.Mounts == nil {
		return nil
	}
	err := idmap.Attach(job.Root, job.Mounts)
	for _, mount := range job.Mounts {
		err = errors.Join(err, unix.Dup3(int(own.Fd()), mount, unix.O_CLOEXEC))
	}
	return err
}

// readInitJob finds the last extra file. libcontainer's own descriptors follow it, the console's first if there is one.
func readInitJob() (file *os.File, job initJob, err error) {
	next, err := strconv.Atoi(cmp.Or(os.Getenv("_LIBCONTAINER_CONSOLE"), os.Getenv("_LIBCONTAINER_INITPIPE")))
	if err != nil {
		return nil, job, errors.New("init is for the runtime's own use")
	}
	file = os.NewFile(uintptr(next-1), "job")
	err = sealed.Read(file, &job)
	return file, job, err
}
