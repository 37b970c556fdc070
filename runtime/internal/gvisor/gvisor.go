// Package gvisor runs a workload on a gVisor kernel, inside a container that libcontainer has built from the same plan.
// So gVisor has that container's cgroups, network and mounts from its first instruction, and reaches no more than they give.
//
// Our own program plays three parts in that:
//
//   - The warden is the container's first process. It starts runsc, gives up its privileges, and stands in for the workload.
//   - A visitor is what an exec starts. It hands its stdio to the warden, and stands in for the command.
//   - The doorway, in doorway.c, begins each process on the guest kernel, and puts it under the guest's filter.
package gvisor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/runtime/internal/sealed"
	"io"
	"math"
	"os"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// The arguments with which our program plays a part.
const (
	command     = "gvisor"
	wardenPart  = "warden"
	visitorPart = "visitor"
)

// The descriptors that follow stdio. A visitor has only the first two.
const (
	jobFD = 3 + iota
	socketFD
	tallyFD
	runscFD
	doorwayFD
)

// Exit codes, as a shell and Docker give them.
const (
	failed = 125
	killed = 128 + int(unix.SIGKILL)
)

// Init returns at once, unless this process is a warden or a visitor. Call it from an init function, which has the main thread.
func Init() {
	if len(os.Args) < 2 || os.Args[1] != command {
		return
	}
	code, err := play(os.Args[2:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "hardened:", plaintext.Line(err.Error()))
		code = cmp.Or(code, failed)
	}
	os.Exit(code)
}

func play(args []string) (int, error) {
	if err := unix.CloseRange(jobFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return 0, os.NewSyscallError("close_range", err)
	}
	switch {
	case slices.Equal(args, []string{wardenPart}) && os.Getpid() == 1:
		return runWarden()
	case slices.Equal(args, []string{visitorPart}):
		return runVisitor()
	}
	return 0, errors.New("this command is for the runtime's own use")
}

// StandIn is the process that libcontainer starts in place of the workload's. The caller closes it once that has started.
type StandIn struct {
	Process *specs.Process
	// Files are its descriptors from 3 on.
	Files []*os.File
}

// newStandIn keeps of the workload only its terminal and its place with the schedulers. Its variables could steer our program.
func newStandIn(part string, workload *specs.Process, job any, capabilities []string, openFiles uint64) (*StandIn, error) {
	content, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	file, err := sealed.New(content)
	if err != nil {
		return nil, err
	}
	return &StandIn{Files: []*os.File{file}, Process: &specs.Process{
		// libcontainer enters the folder at create, so what [CheckWarden] has seen there cannot be swapped before the start.
		Cwd: "/proc", Args: []string{"self/exe", command, part}, Env: []string{"HOME=/", "GOMAXPROCS=1"}, NoNewPrivileges: true,
		Capabilities: &specs.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
		Rlimits:      []specs.POSIXRlimit{{Type: "RLIMIT_NOFILE", Soft: openFiles, Hard: openFiles}, {Type: "RLIMIT_RTPRIO"}, {Type: "RLIMIT_CORE"}},
		Terminal:     workload.Terminal, ConsoleSize: workload.ConsoleSize, Scheduler: workload.Scheduler, IOPriority: workload.IOPriority,
	}}, nil
}

// add takes over a file that has just been opened.
func (s *StandIn) add(file *os.File, err error) error {
	if err == nil {
		s.Files = append(s.Files, file)
	}
	return err
}

// Close closes our copies of the files.
func (s *StandIn) Close() {
	for _, file := range s.Files {
		_ = file.Close()
	}
}

func readJob(file *os.File, job any) error {
	defer file.Close()
	return json.NewDecoder(io.NewSectionReader(file, 0, math.MaxInt64)).Decode(job)
}
