package rootfs

import (
	"context"
	"errors"
	"fmt"
	"hardened/internal/jsonfile"
	"hardened/sandbox/internal/cache"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sys/unix"
)

// What an unpacked image's folder has.
const (
	FilesName  = "files"
	configName = "config.json"
)

// Image makes a root, in an empty folder, of an archive or of an image that containerd has. Nothing is downloaded.
func Image(ctx context.Context, dir, name string, bounds Bounds) (Root, error) {
	unpack := unpackFromContainerd
	if _, err := os.Stat(name); err == nil || looksLikePath(name) {
		unpack = unpackArchive
	}
	unpacked, err := unpack(ctx, name, bounds)
	var config oci.Image
	if err == nil {
		config, err = ReadConfig(unpacked)
	}
	if err != nil {
		return Root{}, fmt.Errorf("the image %s: %w", name, err)
	}
	if err := mountWorkspace(dir); err != nil {
		return Root{}, err
	}
	root, skeleton := filepath.Join(dir, "root"), filepath.Join(dir, "skeleton")
	// A sandbox's scratch would start as a copy of the image's /tmp.
	err = errors.Join(makeSkeleton(skeleton), unix.Setxattr(skeleton+"/tmp", "trusted.overlay.opaque", []byte("y"), 0))
	if err == nil {
		err = mountOverlay(root, skeleton, filepath.Join(unpacked, FilesName))
	}
	env := append([]string{standardPath}, config.Config.Env...)
	return Root{Path: root, Env: env, Origin: unpacked}, err
}

func looksLikePath(name string) bool {
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, ".") || strings.Contains(filepath.Base(name), ".tar")
}

func unpackArchive(ctx context.Context, path string, bounds Bounds) (string, error) {
	file, key, err := OpenArchive(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return cache.Folder(ctx, "images", key, func(dir string) error {
		return UnpackArchive(ctx, dir, file, bounds)
	})
}

// OpenArchive also returns a key that knows the archive again by its inode and times, since reading it would take as
// long as unpacking it.
func OpenArchive(path string) (file *os.File, key string, err error) {
	if file, err = os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0); err != nil {
		return nil, "", err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, "", errors.New("it is not a file; give an archive, as from `docker save` or `ctr image export`")
	}
	id := info.Sys().(*syscall.Stat_t)
	return file, fmt.Sprint(id.Dev, id.Ino, id.Size, id.Ctim), nil
}

// ReadConfig returns the settings of the image that was unpacked in a folder.
func ReadConfig(dir string) (config oci.Image, err error) {
	err = jsonfile.Read(filepath.Join(dir, configName), &config)
	return config, err
}
