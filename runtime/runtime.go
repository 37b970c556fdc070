// Package runtime makes a [policy.Plan] real on libcontainer, and drives a container through its life.
//
// A program that uses it must call [Init] first thing, must be built with the tag "seccomp",
// and needs the monitor, hardenedd, beside it or already running.
package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"hardened/internal/node/rootfile"
	"hardened/internal/plaintext"
	"hardened/policy"
	"hardened/runtime/internal/allowlist"
	"hardened/runtime/internal/gvisor"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/libct"
	"hardened/runtime/internal/seccomp"
	"os"
	"path/filepath"
	goruntime "runtime"

	_ "github.com/opencontainers/cgroups/devices" // lets the cgroup managers restrict devices
	"github.com/opencontainers/runc/libcontainer"
	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts its threads
	"golang.org/x/sys/unix"
)

// Init returns at once, unless this process is the copy that libcontainer starts inside
// a container. That one goes on to become the workload. Call it from an init function.
func Init() {
	gvisor.Init()
	if len(os.Args) < 2 || os.Args[1] != "init" && os.Args[1] != allowlist.Command {
		return
	}
	goruntime.LockOSThread() // a filter or a ruleset binds one thread: the one that will call execve
	if os.Args[1] == allowlist.Command {
		const cannotExecute = 126
		fmt.Fprintln(os.Stderr, "hardened:", plaintext.Line(allowlist.Run(os.Args[2:]).Error()))
		os.Exit(cannotExecute)
	}
	// libcontainer hides init from the container's other processes only if it joins a namespace. execve undoes this.
	err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), libct.SetInherited())
	if err == nil {
		err = seccomp.InstallInherited()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "hardened:", err)
		os.Exit(255)
	}
	libcontainer.Init()
}

// Runtime manages the containers of one state folder. The zero value uses the node's defaults.
type Runtime struct {
	// Root is the state folder.
	Root string
	// ConfigFile must exist if it is set. Without it the node's config applies, if there is one.
	// The drop-ins in the folder conf.d beside it are read after it.
	ConfigFile string
	// Profile, if set, is the profile of every new container, whatever its annotations say.
	Profile string
	// Systemd has systemd make the cgroups of new containers.
	Systemd bool
}

// ErrRootless is the error of an attempt to manage containers without being root.
var ErrRootless = errors.New("rootless containers are not supported: the floor needs root for its cgroups and BPF programs")

func (r *Runtime) root() string {
	root, _ := filepath.Abs(cmp.Or(r.Root, layout.Containers))
	return root
}

// Config reads the config as the next container would, with [policy.LoadConfig].
func (r *Runtime) Config() (*policy.Config, error) {
	node, err := host.Node()
	if err != nil {
		return nil, err
	}
	config, err := r.config(node)
	if err != nil {
		return nil, err
	}
	return config.Config, nil
}

func (r *Runtime) config(node policy.Node) (*rootfile.Config, error) {
	files, err := rootfile.ReadConfig(cmp.Or(r.ConfigFile, layout.ConfigFile), r.ConfigFile == "")
	if err != nil {
		return nil, err
	}
	return rootfile.ParseConfig(files, node)
}

func ownProgram() string {
	program, _ := os.Executable()
	return program
}

func besideUs(name string) string { return filepath.Join(filepath.Dir(ownProgram()), name) }

func ensureMonitor() error { return monitorapi.EnsureRunning(besideUs(layout.MonitorProgram)) }
