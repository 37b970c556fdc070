package roots

import (
	"context"
	"fmt"
	"hardened/sandbox/internal/rootfs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	standardPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/go/bin"
	// maskLife is how long a search of /usr for private files holds.
	maskLife = 10 * time.Minute
)

// packageFiles change when a system's packages do, or where it gets them.
var packageFiles = append([]string{
	"var/lib/dpkg/status", "etc/ld.so.cache", "etc/alternatives", "etc/ssl/certs", "etc/apt/keyrings",
	"etc/apt/trusted.gpg.d",
}, aptSources...)

// toolchain is a system's own /usr, under a mask, under a skeleton with all else that a system needs.
func (s *Store) toolchain(dir string, private []string) (source, error) {
	from := source{name: "toolchain " + dir, life: maskLife}
	resolved, err := filepath.EvalSymlinks(dir)
	var usr string
	if err == nil {
		usr, err = filepath.EvalSymlinks(filepath.Join(resolved, "usr"))
	}
	if err != nil {
		return from, fmt.Errorf("the toolchain %s is no root filesystem: %w", dir, err)
	}
	system := &tree{dir: resolved}
	hidden := slices.Concat(rootfs.DataFolders, rootfs.ShownOf(resolved, private))
	// A skeleton is not synced, so one from before a crash is not trusted.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	packages := hash(resolved, boot, hidden, missingShortNames(system), changeTimes(system, packageFiles...))
	from.stamp = hash(packages, changeTimes(system, "usr", "usr/*", "usr/local/*"))
	from.make = func(context.Context) (Base, error) {
		env := []string{standardPath, "LANG=C.UTF-8"}
		// Sandboxes of every age share the mask, as they share /usr.
		mask, err := s.layer("mask "+usr, func(dir string) error {
			return os.Mkdir(filepath.Join(dir, filesName), 0o755)
		})
		if err == nil {
			err = updateMask(mask, usr, hidden)
		}
		if err != nil {
			return Base{}, err
		}
		skeleton, err := s.layer("skeleton "+packages, func(dir string) error {
			return makeSkeleton(&tree{dir: filepath.Join(dir, filesName)}, system, hidden, env)
		})
		return Base{Layers: []string{skeleton, mask, usr}, Env: env}, err
	}
	return from, nil
}

func changeTimes(system *tree, patterns ...string) (times []int64) {
	for _, name := range system.glob(patterns...) {
		var info unix.Stat_t
		_ = unix.Lstat(filepath.Join(system.dir, name), &info) // one that has gone counts as zero
		times = append(times, info.Ctim.Nano())
	}
	return times
}
