package main

import (
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const usersConfig = `selectable = ["private"]
profiles.private.user_namespace = "private"`

const (
	largeFolders, filesPerFolder = 1000, 100
	largeFileSize                = 20 << 10
)

// benchUsers times what a private user namespace adds to a start, and whether that grows with the image.
func benchUsers(small string, rounds int) error {
	dir, err := os.MkdirTemp("", "users")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config, large := filepath.Join(dir, "config.toml"), filepath.Join(dir, "large")
	if err := errors.Join(os.WriteFile(config, []byte(usersConfig), 0o644), makeLargeRoot(large)); err != nil {
		return err
	}
	start := func(name, profile, image string) *runner {
		under := runtime{program: rig.Hardened, flags: []string{"--config", config, "--profile", profile}}
		return &runner{name: name, run: func(id string) (time.Duration, error) { return runOnOverlay(under, image, id) }}
	}
	plain, private := start("busybox", "default", small), start("busybox, private", "private", small)
	largePlain, largePrivate := start("2 GB", "default", large), start("2 GB, private", "private", large)
	r := race{"run of /bin/true from a new overlay", []*runner{plain, largePlain, largePrivate, private}}
	if err := r.hold(rounds); err != nil {
		return err
	}
	r.judge("at most 1.15", 1.15)
	growth := largePrivate.times.percentile(50) - private.times.percentile(50)
	noise := noiseBetween(largePrivate.times, private.times)
	fmt.Printf("  2 GB adds %s, and the noise is %s; the target of no more than that is %s\n",
		milliseconds(growth), milliseconds(noise), verdict(growth <= noise))
	return nil
}

// makeLargeRoot adds 100,000 files to busybox. They take 2 GB of the disk, with no time spent on writing it.
func makeLargeRoot(root string) error {
	if err := rig.MakeRoot(root, true); err != nil {
		return err
	}
	for folder := range largeFolders {
		dir := filepath.Join(root, "usr", strconv.Itoa(folder))
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		for name := range filesPerFolder {
			file, err := os.Create(filepath.Join(dir, strconv.Itoa(name)))
			if err != nil {
				return err
			}
			if err := errors.Join(unix.Fallocate(int(file.Fd()), 0, 0, largeFileSize), file.Close()); err != nil {
				return err
			}
		}
	}
	unix.Sync() // or the first rounds would compete with the write-back
	return nil
}

// runOnOverlay does first, and outside the time, what Docker does: it mounts a new overlay, and binds three files.
func runOnOverlay(r runtime, image, id string) (_ time.Duration, err error) {
	dir, err := os.MkdirTemp("", "container")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	in := func(name string) string { return filepath.Join(dir, name) }
	spec, err := equalSpec(in("merged"), "/bin/true")
	if err != nil {
		return 0, err
	}
	spec.Root.Readonly = false
	var problems []error
	for _, name := range []string{"upper/etc", "work", "merged"} {
		problems = append(problems, os.MkdirAll(in(name), 0o755))
	}
	for _, name := range []string{"resolv.conf", "hostname", "hosts"} {
		problems = append(problems, os.WriteFile(in(name), nil, 0o644), os.WriteFile(in("upper/etc/"+name), nil, 0o644))
		bind := specs.Mount{Source: in(name), Destination: "/etc/" + name, Options: []string{"rbind", "rprivate"}}
		spec.Mounts = append(spec.Mounts, bind)
	}
	bundle, err := rig.WriteBundle(spec)
	if err = errors.Join(append(problems, err)...); err != nil {
		return 0, err
	}
	layers := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", image, in("upper"), in("work"))
	if err := unix.Mount("overlay", in("merged"), "overlay", 0, layers); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, unix.Unmount(in("merged"), 0)) }()
	return r.run(bundle, id)
}
