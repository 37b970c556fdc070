package roots

import (
	"context"
	"errors"
	"fmt"
	"hardened/internal/environ"
	"hardened/internal/linux"
	"hardened/sandbox/internal/rootfs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/platforms"
	"golang.org/x/sys/unix"
)

// archive is an image in a file.
func (s *Store) archive(path string, bounds rootfs.Bounds) (source, error) {
	from := source{name: "archive " + path}
	file, stamp, err := rootfs.OpenArchive(path)
	if err != nil {
		return from, fmt.Errorf("the image %s: %w", path, err)
	}
	file.Close()
	from.stamp = stamp
	from.make = func(ctx context.Context) (Base, error) {
		file, key, err := rootfs.OpenArchive(path)
		if err != nil {
			return Base{}, err
		}
		defer file.Close()
		return s.image(path, key, func(dir string) error { return rootfs.UnpackArchive(ctx, dir, file, bounds) })
	}
	return from, nil
}

// image returns the one layer of an image, which is unpacked unless the store has it under that key.
func (s *Store) image(name, key string, unpack func(dir string) error) (Base, error) {
	files, err := s.layer("image "+key, func(dir string) error {
		if err := unpack(dir); err != nil {
			return err
		}
		return completeImage(dir)
	})
	var env []string
	if err == nil {
		env, err = readEnv(filepath.Dir(files))
	}
	if err != nil {
		return Base{}, fmt.Errorf("the image %s: %w", name, err)
	}
	return Base{Layers: []string{files}, Env: env}, nil
}

// readEnv also refuses an image for another kind of machine, which has come with no index to say so.
func readEnv(dir string) ([]string, error) {
	config, err := rootfs.ReadConfig(dir)
	if err != nil {
		return nil, err
	}
	if !platforms.Default().Match(config.Platform) {
		return nil, fmt.Errorf("it is for %.64q, and this machine is %s",
			platforms.Format(config.Platform), platforms.DefaultString())
	}
	isMalformed := func(entry string) bool { return strings.Index(entry, "=") < 1 || strings.Contains(entry, "\x00") }
	return environ.Compact(append([]string{standardPath}, slices.DeleteFunc(config.Config.Env, isMalformed)...)), nil
}

func completeImage(dir string) error {
	env, err := readEnv(dir)
	if err != nil {
		return err
	}
	t, machine := &tree{dir: filepath.Join(dir, filesName)}, &tree{dir: "/"}
	complete(t, t, machine, env)
	// Most images' profile sets a PATH of its own, which lacks what the image and the caller have added.
	t.write("etc/profile", "sandbox_path=$PATH\n"+t.read("etc/profile"), 0o644)
	t.write("etc/profile.d/00-sandbox.sh", "PATH=${sandbox_path:-$PATH}\nunset sandbox_path\n", 0o644)
	if err := errors.Join(machine.err, t.err); err != nil {
		return err
	}
	// The layer is kept across a crash, so it must be whole before it has its name.
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return linux.Control(folder, unix.Syncfs)
}
