package privatehost

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/cgroups"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

var (
	// copiedOnWrite look like the machine's, but changes stay in the private host.
	copiedOnWrite = []string{"/etc", "/var/lib", "/opt"}
	// emptied start with nothing in them.
	emptied = []string{
		"/etc/hardened", "/etc/docker", "/etc/containerd", "/etc/cni", "/var/log",
		"/var/lib/hardened", "/var/lib/hardened-sandbox",
		"/var/lib/docker", "/var/lib/containerd", "/var/lib/containers", "/var/lib/kubelet", "/var/lib/cni",
	}
)

// builder takes steps until one fails.
type builder struct{ err error }

func (b *builder) do(what string, step func() error) {
	if b.err == nil {
		if err := step(); err != nil {
			b.err = fmt.Errorf("%s: %w", what, err)
		}
	}
}

func (b *builder) mkdir(dir string) string {
	b.do("make "+dir, func() error { return os.MkdirAll(dir, 0o755) })
	return dir
}

func (b *builder) mount(source, target, kind string, flags uintptr, data string) {
	b.mkdir(target)
	b.do("mount "+target, func() error { return unix.Mount(source, target, kind, flags, data) })
}

func furnish(state string, ownCgroups []string) error {
	unix.Umask(0o022)
	var b builder
	b.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	b.mount("proc", "/proc", "proc", 0, "")
	for _, dir := range copiedOnWrite {
		upper, work := b.mkdir(filepath.Join(state, "changes", dir)), b.mkdir(filepath.Join(state, "work", dir))
		b.mount("overlay", dir, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", dir, upper, work))
	}
	for _, dir := range emptied {
		b.mount(b.mkdir(filepath.Join(state, "own", dir)), dir, "", unix.MS_BIND, "")
	}
	b.mount("tmpfs", "/run", "tmpfs", 0, "mode=755")
	b.do("hide the machine's system log", func() error {
		if _, err := os.Stat("/dev/log"); err != nil {
			return nil // it led into /run, or there is none
		}
		return unix.Mount("/dev/null", "/dev/log", "", unix.MS_BIND, "")
	})
	b.do("set TMPDIR", func() error {
		return errors.Join(os.Chmod(state, 0o755), os.Setenv("TMPDIR", b.mkdir(filepath.Join(state, "tmp"))))
	})
	b.remountCgroups(ownCgroups)
	b.mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "") // as on a real host; engines count on it

	b.do("name the host", func() error {
		_, _ = os.Remove("/etc/hosts"), os.Remove("/etc/resolv.conf") // they may be links
		return errors.Join(unix.Sethostname([]byte("private")),
			os.WriteFile("/etc/hosts", []byte("127.0.0.1 localhost private\n"), 0o644), os.WriteFile("/etc/resolv.conf", nil, 0o644))
	})
	b.do("bring up loopback", func() error { return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}) })
	return b.err
}

// remountCgroups makes our cgroups the roots of a new /sys.
func (b *builder) remountCgroups(own []string) {
	isUnified := cgroups.IsCgroup2UnifiedMode()
	mounts, err := hierarchies()
	b.do("find the cgroup hierarchies", func() error { return err })
	for _, dir := range own {
		b.do("join "+dir, func() error { return join(dir) })
	}
	b.do("leave the machine's cgroups", func() error {
		return errors.Join(unix.Unshare(unix.CLONE_NEWCGROUP), unix.Unmount("/sys", unix.MNT_DETACH))
	})
	b.mount("sysfs", "/sys", "sysfs", 0, "")
	if isUnified {
		b.mount("cgroup2", cgroupRoot, "cgroup2", 0, "")
		leaf := b.mkdir(cgroupRoot + "/init")
		b.do("join "+leaf, func() error { return join(leaf) })
		delegateControllers(cgroupRoot)
		return
	}
	b.mount("tmpfs", cgroupRoot, "tmpfs", 0, "mode=755")
	for _, mount := range mounts {
		b.mount(mount.FSType, mount.Mountpoint, mount.FSType, 0, mount.VFSOptions)
		if name := filepath.Base(mount.Mountpoint); strings.Contains(name, ",") {
			for controller := range strings.SplitSeq(name, ",") {
				b.do("link "+controller, func() error { return os.Symlink(name, filepath.Join(cgroupRoot, controller)) })
			}
		}
	}
}
