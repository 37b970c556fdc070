package host

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/policy"
	"os"
	"path/filepath"

	"github.com/moby/sys/mountinfo"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// VerifyMounts checks that what was mounted for a waiting init is what was surveyed. Between
// the two, another container that shares a folder could have swapped a part of the path for a link.
func (s *Survey) VerifyMounts(initPID int, spec *specs.Spec) error {
	inside, err := mountsOf(initPID)
	if err != nil {
		return err
	}
	if err := s.verifyKernelMounts(inside); err != nil {
		return err
	}
	root, err := os.OpenFile(fmt.Sprintf("/proc/%d/root", initPID), unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, mount := range spec.Mounts {
		if s.isSurveyed(mount) && lookInside(root, mount.Destination).id != s.lookup(mount.Source).id {
			return s.verifyCoveredMounts(inside, spec)
		}
	}
	return nil
}

func mountsOf(pid int) (mountTable, error) {
	file, err := os.Open(fmt.Sprintf("/proc/%d/mountinfo", pid))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return mountinfo.GetMountsFromReader(file, nil)
}

// verifyCoveredMounts goes by init's mount table, which also has the mounts that later ones cover.
func (s *Survey) verifyCoveredMounts(inside mountTable, spec *specs.Spec) error {
	expected := map[origin]int{}
	for _, mount := range spec.Mounts {
		if !s.isSurveyed(mount) {
			continue
		}
		from, _ := s.mounts.originOf(mount.Source, s.lookup(mount.Source).mount)
		expected[from]++
		if inside.count(from) < expected[from] {
			const why = "the path changed while the container was being created"
			return policy.Refuse(codes.Mount, "a mount of "+mount.Source, why, nil)
		}
	}
	return nil
}

// isSurveyed leaves out the mounts that the plan makes of the container's own root, which no other container shares.
func (s *Survey) isSurveyed(mount specs.Mount) bool {
	return policy.IsBind(mount) && mount.Source != filepath.Join(s.root, mount.Destination)
}

// lookInside resolves a path as the container would. It returns the zero value if there is nothing there.
func lookInside(root *os.File, path string) fileInfo {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	fd, err := unix.Openat2(int(root.Fd()), path, &how)
	if err != nil {
		return fileInfo{}
	}
	defer unix.Close(fd)
	info, _ := stat(fd, "")
	return info
}
