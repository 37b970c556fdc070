package rig

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Image is the name of the image that has busybox and the probe.
const Image = "probe"

// UseDocker chooses the Docker that is unpacked in the folder that HARDENED_TEST_DOCKER names, or else the one on PATH.
func UseDocker() error {
	if root := os.Getenv("HARDENED_TEST_DOCKER"); root != "" {
		if err := linkPrograms(filepath.Join(root, "usr"), "docker", "dockerd", "docker-init", "docker-proxy", "containerd", "containerd-shim-runc-v2"); err != nil {
			return err
		}
	}
	return os.Setenv("DOCKER_CONFIG", "/run/docker-client")
}

// UnitVariables returns those that systemd would give a service from its drop-ins.
func UnitVariables(service string) (variables []string) {
	dropIns, _ := filepath.Glob("/etc/systemd/system/" + service + ".service.d/*.conf")
	for _, dropIn := range dropIns {
		content, _ := os.ReadFile(dropIn)
		for line := range strings.Lines(string(content)) {
			if list, ok := strings.CutPrefix(line, "Environment="); ok {
				variables = append(variables, strings.Fields(list)...)
			}
		}
	}
	return variables
}

// StartDocker registers the runtime as a user would, and starts the dockerd that UseDocker chooses.
func StartDocker() (*Daemon, error) {
	if err := errors.Join(UseDocker(), register("docker")); err != nil {
		return nil, err
	}
	daemon := &Daemon{}
	return daemon, RestartDocker(daemon)
}

// register leaves the choice between the shim and the plain runtime to install, unless HARDENED_TEST_SHIM is true or false.
func register(engine string) error {
	if shim := os.Getenv("HARDENED_TEST_SHIM"); shim != "" {
		return Run(Hardened, "install", "--shim="+shim, engine).Err()
	}
	return Run(Hardened, "install", engine).Err()
}

// RestartDocker starts a new dockerd, after stopping the old one if there is one. Containers go on.
func RestartDocker(daemon *Daemon) error {
	if daemon.cmd != nil {
		daemon.Stop()
	}
	var err error
	// dockerd gives its containerd 15 seconds, which an emulated machine may need twice.
	for range 3 {
		var started *Daemon
		if started, err = StartDaemon(exec.Command("dockerd", "--live-restore"), func() error { return Run("docker", "version").Err() }); err == nil {
			*daemon = *started
			break
		}
	}
	return err
}

// linkPrograms puts some of the programs in a folder's bin and sbin on PATH.
func linkPrograms(root string, names ...string) error {
	dir, err := os.MkdirTemp("", "bin")
	if err != nil {
		return err
	}
	PrependPath(dir)
	for _, name := range names {
		found, _ := filepath.Glob(filepath.Join(root, "*bin", name))
		if len(found) == 0 {
			return errors.New(root + " has no " + name)
		}
		if err := os.Symlink(found[0], filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// ImportImage makes a Docker image of a folder. It leaves empty the large folders that the caller will mount.
func ImportImage(root, name string, mounted ...string) error {
	script := `tar --xattrs --xattrs-include='*' "$@" -c . | docker import - "$0"`
	if IsAfterSudo {
		script += " --change 'USER sudoer'"
	}
	args := []string{"-c", script, name, "-C", root}
	for _, dir := range mounted {
		args = append(args, "--anchored", "--exclude", "."+dir+"/*")
	}
	return Run("sh", args...).Err()
}
