package rig

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"os"
	"os/exec"
	"path/filepath"
)

// What a started containerd has.
const (
	ContainerdSocket = "/run/containerd/containerd.sock"
	// CRIImage has busybox and the probe. The host in its name is never asked for it.
	CRIImage   = "localhost/probe:test"
	pauseImage = "localhost/pause:test"
)

const containerdConfig = `version = 3
[plugins.'io.containerd.cri.v1.images']
  pinned_images = { sandbox = %q }
[plugins.'io.containerd.cri.v1.runtime']
  restrict_oom_score_adj = true # lowering the score takes CAP_SYS_RESOURCE, which a test machine may lack
  cni = { bin_dirs = ['/usr/lib/cni'] }
[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc]
  runtime_type = 'io.containerd.runc.v2'
  options = { BinaryName = %q }
%s
`

const podNetwork = `{"cniVersion": "1.0.0", "name": "pods", "plugins": [
	{"type": "bridge", "bridge": "pods0", "isDefaultGateway": true, "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.88.0.0/16"}]]}},
	{"type": "portmap", "capabilities": {"portMappings": true}}]}`

// Containerd is a containerd 2 with CRI. It needs the make target "containerd".
type Containerd struct{ *Daemon }

// StartContainerd starts one that has only the handler runc, and CRIImage made of root. Extra is added to its config.
func StartContainerd(root, extra string) (*Containerd, error) {
	PrependPath(Built("containerd"))
	c := &Containerd{}
	if err := errors.Join(
		os.Setenv("CONTAINERD_NAMESPACE", "k8s.io"), os.Setenv("CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS", "1"),
		os.MkdirAll("/etc/cni/net.d", 0o755), os.WriteFile("/etc/cni/net.d/pods.conflist", []byte(podNetwork), 0o644),
		os.WriteFile("/etc/containerd/config.toml", fmt.Appendf(nil, containerdConfig, pauseImage, Runc, extra), 0o644),
	); err != nil {
		return nil, err
	}
	if err := c.Restart(); err != nil {
		return nil, err
	}
	return c, errors.Join(ImportCRIImage(root, CRIImage, "sh"), ImportCRIImage(root, pauseImage, "probe", "wait"))
}

// ShimLinks is on a bare containerd's PATH, and has a link to the shim.
const ShimLinks = "/run/shims"

// StartBareContainerd starts the one on PATH, of any version, without CRI. It has CRIImage made of root.
func StartBareContainerd(root string) (*Containerd, error) {
	const config = "version = 2\ndisabled_plugins = ['io.containerd.grpc.v1.cri']\n"
	PrependPath(ShimLinks)
	c := &Containerd{}
	if err := errors.Join(
		os.Setenv("CONTAINERD_NAMESPACE", "k8s.io"), os.Setenv("CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS", "1"),
		os.Mkdir(ShimLinks, 0o755), os.Symlink(Shim, filepath.Join(ShimLinks, layout.ShimProgram)),
		os.MkdirAll("/etc/containerd", 0o755), os.WriteFile("/etc/containerd/config.toml", []byte(config), 0o644),
	); err != nil {
		return nil, err
	}
	if err := c.Restart(); err != nil {
		return nil, err
	}
	return c, ImportCRIImage(root, CRIImage, "sh")
}

// Register adds our handlers as a user would: one for each profile that the node's config makes selectable.
func (c *Containerd) Register() error {
	if err := register("containerd"); err != nil {
		return err
	}
	return c.Restart()
}

// Restart makes containerd read its config again. Its containers go on.
func (c *Containerd) Restart() (err error) {
	if c.Daemon != nil {
		c.Stop()
	}
	c.Daemon, err = StartDaemon(exec.Command("containerd"), func() error {
		if _, err := os.Stat(ContainerdSocket); err != nil {
			return err // ctr would wait for ten seconds
		}
		return Run("ctr", "version").Err()
	})
	return err
}

// ImportCRIImage gives containerd an image of a folder.
func ImportCRIImage(root, name string, command ...string) error {
	archive, err := SaveImage(root, name, command...)
	if err != nil {
		return err
	}
	return Run("ctr", "images", "import", archive).Err()
}
