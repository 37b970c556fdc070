package rig

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/runc/libcontainer/specconv"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// DockerCapabilities are those that Docker gives a container unasked.
var DockerCapabilities = strings.Fields(`CAP_CHOWN CAP_DAC_OVERRIDE CAP_FSETID CAP_FOWNER CAP_MKNOD CAP_NET_RAW CAP_SETGID
	CAP_SETUID CAP_SETFCAP CAP_SETPCAP CAP_NET_BIND_SERVICE CAP_SYS_CHROOT CAP_KILL CAP_AUDIT_WRITE`)

// MakeRoot fills a folder with a root filesystem that has the probe, and busybox if asked.
func MakeRoot(dir string, withBusybox bool) error {
	var problems []error
	for _, name := range []string{"bin", "etc", "tmp", "root", "proc", "sys", "dev"} {
		problems = append(problems, os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	problems = append(problems,
		os.Chmod(dir, 0o755), os.Chmod(filepath.Join(dir, "tmp"), 0o777|os.ModeSticky), CopyProgram(Probe, filepath.Join(dir, "bin/probe")),
		os.WriteFile(filepath.Join(dir, "etc/passwd"), []byte("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"), 0o644),
		os.WriteFile(filepath.Join(dir, "etc/group"), []byte("root:x:0:\nnogroup:x:65534:\n"), 0o644))
	if withBusybox {
		applets := Run("/bin/busybox", "--list")
		problems = append(problems, applets.Err(), CopyProgram("/bin/busybox", filepath.Join(dir, "bin/busybox")))
		for name := range strings.FieldsSeq(applets.Stdout) {
			if name != "busybox" {
				problems = append(problems, os.Symlink("busybox", filepath.Join(dir, "bin", name)))
			}
		}
	}
	if IsAfterSudo {
		problems = append(problems, installSudo(dir))
	}
	return errors.Join(problems...)
}

// CopyProgram copies an executable file.
func CopyProgram(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}

// NewSpec returns a request like an engine's, with no limits and no filter.
func NewSpec(root string, command ...string) *specs.Spec {
	spec := specconv.Example()
	spec.Root = &specs.Root{Path: root, Readonly: true}
	spec.Process = &specs.Process{
		Args: command, Cwd: "/", Env: []string{"PATH=/bin"},
		Capabilities: &specs.LinuxCapabilities{Bounding: DockerCapabilities, Effective: DockerCapabilities, Permitted: DockerCapabilities},
		// Within what any node can grant, so that there is nothing to warn of.
		Rlimits: []specs.POSIXRlimit{{Type: "RLIMIT_NOFILE", Soft: 1024, Hard: 1024}},
	}
	if IsAfterSudo {
		spec.Process.User = specs.User{UID: sudoer, GID: sudoer}
	}
	spec.Mounts = append(spec.Mounts, specs.Mount{Destination: "/tmp", Type: "tmpfs", Source: "tmpfs"})
	spec.Linux.Sysctl = map[string]string{}
	return spec
}

// JoinNamespace makes a request join a namespace by its path.
func JoinNamespace(spec *specs.Spec, kind specs.LinuxNamespaceType, path string) {
	for i := range spec.Linux.Namespaces {
		if spec.Linux.Namespaces[i].Type == kind {
			spec.Linux.Namespaces[i].Path = path
		}
	}
}

// WriteBundle writes a request to a new folder, and returns the folder.
func WriteBundle(spec *specs.Spec) (string, error) {
	content, jsonErr := json.Marshal(spec)
	dir, dirErr := os.MkdirTemp("", "bundle")
	if err := errors.Join(jsonErr, dirErr); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, "config.json"), content, 0o644)
}
