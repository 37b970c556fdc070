package host

import (
	"errors"
	"fmt"
	"hardened/policy"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// VerifyMounts checks that what was mounted for a waiting init is what was surveyed. Between
// the two, another container that shares a folder could have swapped a part of the path for a link.
func (s *Survey) VerifyMounts(initPID int, spec *specs.Spec) error {
	root, err := os.OpenFile(fmt.Sprintf("/proc/%d/root", initPID), unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer root.Close()
	for i, mount := range spec.Mounts {
		if !policy.IsBind(mount) {
			continue
		}
		place, found := lookInside(root, mount.Destination)
		if found.id == s.lookup(mount.Source).id {
			continue
		}
		covers := func(destination string) bool {
			cover, _ := lookInside(root, destination)
			return cover != "" && (place == cover || strings.HasPrefix(place, cover+"/") || strings.HasPrefix(mount.Destination, destination+"/"))
		}
		isHidden := slices.ContainsFunc(spec.Mounts[i+1:], func(later specs.Mount) bool { return covers(later.Destination) }) ||
			slices.ContainsFunc(spec.Linux.MaskedPaths, covers) || spec.Process.Terminal && covers("/dev/console")
		if !isHidden {
			return &policy.Refusal{What: "a mount of " + mount.Source, Why: "the path changed while the container was being created"}
		}
	}
	return nil
}

// lookInside resolves a path as the container would. It returns zero values if there is nothing there.
func lookInside(root *os.File, path string) (string, fileInfo) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	fd, err := unix.Openat2(int(root.Fd()), path, how)
	// The kernel gives up on ".." whenever anything on the node is mounted or renamed meanwhile.
	for tries := 0; errors.Is(err, unix.EAGAIN) && tries < 64; tries++ {
		fd, err = unix.Openat2(int(root.Fd()), path, how)
	}
	if err != nil {
		return "", fileInfo{}
	}
	defer unix.Close(fd)
	resolved, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	info, _ := stat(fd, "")
	return resolved, info
}
