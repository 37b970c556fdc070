package allowlist

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/policy"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// One process makes a ruleset and others take it on, which libraries for Landlock do not offer.

const (
	// Without REFER, which came with version 2, no file could be moved to another folder.
	leastVersion    = 2
	truncateVersion = 3

	execute    = unix.LANDLOCK_ACCESS_FS_EXECUTE
	refer      = unix.LANDLOCK_ACCESS_FS_REFER
	fileWrites = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	writes     = fileWrites | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_SYM
)

// ruleset denies what it governs, except where a rule grants it. Rules count until a process takes it on.
type ruleset struct {
	*os.File
	governs uint64
}

// newRuleset returns a ruleset with no rules. It always governs moves between folders.
func newRuleset(governsPrograms, governsWrites bool) (*ruleset, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < leastVersion {
		const why = "the profile lists programs, which needs Landlock 2: " +
			"Linux 5.19 or later, with landlock in the boot option lsm="
		return nil, policy.Refuse(codes.Node, "a container on this node", why, nil)
	}
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: refer}
	if governsPrograms {
		attributes.Handled_access_fs |= execute
	}
	if governsWrites {
		attributes.Handled_access_fs |= writes
	}
	if version < truncateVersion {
		attributes.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET,
		uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes.Handled_access_fs), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	return &ruleset{os.NewFile(fd, "ruleset"), attributes.Handled_access_fs}, nil
}

// grantPath is grant for a path that has no link in it.
func (r *ruleset) grantPath(path string, access uint64) error {
	return withHandle(path, func(handle int) error { return r.grant(handle, access) })
}

// grant allows some access to an open file, or to all that is in an open folder.
func (r *ruleset) grant(handle int, access uint64) error {
	var info unix.Stat_t
	if err := unix.Fstat(handle, &info); err != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= execute | fileWrites // the kernel refuses the others for a file
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.governs, Parent_fd: int32(handle)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE,
		r.Fd(), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("add a Landlock rule: %w", errno)
	}
	return nil
}

// restrictSelf puts the calling thread, and all that it becomes or starts, under a ruleset for good.
func restrictSelf(ruleset int) error {
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}
