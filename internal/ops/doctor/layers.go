package doctor

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/jsonfile"
	"hardened/internal/layout"
	"hardened/runtime"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// ProbeCommand is the hidden command by which a copy of the runtime runs a probe inside a container.
const ProbeCommand = "doctor-probe"

// layer is a protection, a harmless probe of it, and what must come of that.
type layer struct {
	name, proof string
	probe       func() error
	output      string
	verdict     record.Verdict
}

var layers = []layer{
	{
		"system calls", "unshare was denied and recorded",
		func() error { return unix.Unshare(0) }, // needs no privilege, and does nothing
		unix.EPERM.Error(), record.Exited,
	},
	{
		"resource caps", "a container was killed at its memory limit",
		func() error { return outgrow(128 << 20) },
		"", record.MemoryExceeded,
	},
	{
		"egress", "a connection was denied and recorded",
		connectNowhere, unix.EPERM.Error(), record.Exited,
	},
	{
		"escape detection", "a fatal call killed the container",
		func() error { return unix.InitModule(nil, "") },
		"", record.PolicyViolation,
	},
	{privateUsers, "a container's root was not the node's", chmodNull, unix.EPERM.Error(), record.Exited},
}

// privateUsers is the layer that only some profiles have. The others work without it.
const privateUsers = "private users"

// chmodNull changes nothing. Only the file's owner, who is the node's root, may call it.
func chmodNull() error { return unix.Chmod("/dev/null", 0o666) }

func outgrow(bytes int) error {
	_, err := unix.Mmap(-1, 0, bytes, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE)
	return err
}

// connectNowhere can send nothing: the container has no interface but loopback. Without the filter it gets ENETUNREACH.
func connectNowhere() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return unix.Connect(socket, &unix.SockaddrInet4{Addr: [4]byte{192, 0, 2, 1}, Port: 9})
}

// Probe runs the probe of a layer, and prints its error.
func Probe(name string) error {
	for _, l := range layers {
		if l.name == name && os.Getpid() == 1 {
			_, err := fmt.Print(l.probe())
			return err
		}
	}
	return errors.New("this command is for doctor's own containers")
}

func layerChecks(program string) ([]Check, error) {
	// Not in /tmp, which may forbid running programs.
	bundle, err := os.MkdirTemp(filepath.Dir(layout.RecordsDir), "hardened-doctor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(bundle)
	copied, err := os.ReadFile(program)
	err = errors.Join(err,
		os.Mkdir(bundle+"/rootfs", 0o755),
		os.WriteFile(bundle+"/rootfs/probe", copied, 0o755),
	)
	if err != nil {
		return nil, err
	}
	var checks []Check
	for _, l := range layers {
		switch problem := l.try(program, bundle); {
		case problem == nil:
			checks = append(checks, passed(l.name, l.proof))
		case l.name == privateUsers:
			const remedy = `workspace, and any profile with user_namespace = "private", needs that mended`
			checks = append(checks, Check{l.name, Warning, problem.Error(), remedy})
		default:
			const remedy = "see " + layout.MonitorLog + ", and run no untrusted code until this passes"
			checks = append(checks, failed(l.name, problem.Error(), remedy))
		}
	}
	return checks, nil
}

func (l layer) try(program, bundle string) error {
	spec := runtime.ExampleSpec()
	spec.Process.Terminal = false
	spec.Process.Args = []string{"/probe", ProbeCommand, l.name}
	// A config of its own, so that the node's permits do not get in the way.
	config := "[profiles.default]\nlimits.memory = '64MiB'\n"
	if l.name == privateUsers {
		config += "user_namespace = 'private'\n"
	}
	err := errors.Join(
		jsonfile.Write(bundle+"/config.json", spec),
		os.WriteFile(bundle+"/config.toml", []byte(config), 0o644),
	)
	if err != nil {
		return err
	}
	id := "doctor-" + strings.ToLower(rand.Text()[:8])
	var stderr bytes.Buffer
	run := exec.Command(program, "--config", bundle+"/config.toml", "run", "--bundle", bundle, id)
	run.Stderr = &stderr
	stdout, _ := run.Output()
	report, err := hooks.Why(id)
	switch {
	case err != nil || report.Verdict == record.Refused:
		return fmt.Errorf("its container did not run: %s", cmp.Or(strings.TrimSpace(stderr.String()), fmt.Sprint(err)))
	case string(stdout) != l.output || report.Verdict != l.verdict:
		return fmt.Errorf("the probe printed %q and ended as %s, not %q and %s",
			stdout, report.Verdict, l.output, l.verdict)
	case l.output != "" && l.name != privateUsers && len(report.Denials) == 0:
		return errors.New("the probe was denied, but that was not recorded")
	}
	return nil
}
