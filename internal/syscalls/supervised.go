package syscalls

import (
	"maps"
	"slices"
)

// Supervision names the allowed calls that wait for the monitor's word. The zero value names none.
// A supervised call that finds no monitor fails, and one that a signal interrupts may fail with EINTR.
type Supervision struct {
	// Forks are new processes, and not new threads.
	Forks bool
	Execs bool
	// Sockets supervises internet sockets, and makes Unix sockets fail.
	Sockets bool
	// Allocations take disk space without writing it.
	Allocations bool
	// Opens are those for writing, and Changes every other way to alter a file by its name.
	Opens, Changes bool
	// Folders are the changes that make one.
	Folders bool
	// Binds are a further way, for a socket with a path.
	Binds bool
	// NoProgramMemory takes away the files in memory that can be executed, which Landlock does not govern.
	NoProgramMemory bool
	// NoListeners fails the request for one as a kernel without them does. gVisor then does without.
	NoListeners bool
}

// supervise notifies as watch does. It differs from it in yielding to a request's own denial.
var supervise = action{kind: watch.kind, errno: 1}

// PathArguments says where a call that alters a file has that file's name. Folder is -1 if it takes no descriptor.
type PathArguments struct{ Folder, Name int }

// Changes are the calls, other than opens, that alter a file by its name.
var Changes = map[string]PathArguments{
	"mkdir": {-1, 0}, "mkdirat": {0, 1}, "mknod": {-1, 0}, "mknodat": {0, 1}, "symlink": {-1, 1}, "symlinkat": {1, 2},
	"link": {-1, 1}, "linkat": {2, 3}, "rename": {-1, 1}, "renameat": {2, 3}, "renameat2": {2, 3},
	"unlink": {-1, 0}, "unlinkat": {0, 1}, "rmdir": {-1, 0}, "truncate": {-1, 0},
	"chmod": {-1, 0}, "fchmodat": {0, 1}, "fchmodat2": {0, 1}, "chown": {-1, 0}, "lchown": {-1, 0}, "fchownat": {0, 1},
	"utime": {-1, 0}, "utimes": {-1, 0}, "futimesat": {0, 1}, "utimensat": {0, 1},
	"setxattr": {-1, 0}, "lsetxattr": {-1, 0}, "removexattr": {-1, 0}, "lremovexattr": {-1, 0},
}

// WritingFlags are those of which an open needs one to alter a file.
const WritingFlags = oWronly | oRdwr | oCreat | oTrunc

// These reserve space as fallocate does: FS_IOC_RESVSP, FS_IOC_RESVSP64 and FS_IOC_ZERO_RANGE.
var allocatingRequests = []uint32{0x40305828, 0x4030582a, 0x40305839}

// apply narrows what the table allows of a call, and reports whether it did.
func (s Supervision) apply(name string, table ruleSet) (ruleSet, bool) {
	switch _, isChange := Changes[name]; {
	case s.Forks && name == "clone":
		return table.before(when(supervise, hasBits(0, cloneThread|namespaceFlags, 0))).withPermittedForks(), true
	case s.Forks && name == "clone3":
		return ruleSet{otherwise: absent}, table.otherwise != absent
	case s.Sockets && name == "socket":
		internet := []rule{when(supervise, is(0, afInet)), when(supervise, is(0, afInet6))}
		return ruleSet{internet, fail(eafnosupport)}, true
	case s.Allocations && name == "ioctl":
		for _, request := range allocatingRequests {
			table = table.before(when(fail(enotty), intIs(1, request)))
		}
		return table, true
	case s.NoProgramMemory && name == "memfd_create":
		return ruleSet{[]rule{when(allow, hasBits(1, mfdNoexecSeal, mfdNoexecSeal))}, absent}, true
	case s.NoListeners && name == "seccomp":
		return table.before(when(fail(einval), table.rules[0].conditions...)), true
	case s.Opens && name == "open":
		return ruleSet{[]rule{when(allow, hasBits(1, WritingFlags, 0))}, supervise}, true
	case s.Opens && name == "openat":
		return ruleSet{[]rule{when(allow, hasBits(2, WritingFlags, 0))}, supervise}, true
	case s.Forks && (name == "fork" || name == "vfork"), s.Execs && (name == "execve" || name == "execveat"),
		s.Allocations && name == "fallocate", s.Opens && (name == "creat" || name == "openat2"), s.Changes && isChange,
		s.Folders && (name == "mkdir" || name == "mkdirat"), s.Binds && name == "bind":
		return ruleSet{otherwise: supervise}, true
	}
	return table, false
}

func (s ruleSet) before(first rule) ruleSet {
	return ruleSet{slices.Concat([]rule{first}, s.rules), s.otherwise}
}

// withPermittedForks covers a profile that permits clone whole, and so with the flags for namespaces too.
func (s ruleSet) withPermittedForks() ruleSet {
	if s.otherwise != allow {
		return s
	}
	return ruleSet{[]rule{when(supervise, hasBits(0, cloneThread, 0))}, allow}
}

// IsSupervised reports whether a call that the monitor was told of is one that the table allows.
// If not, it is a watched one.
func IsSupervised(name string, args [6]uint64, permitted []string) bool {
	if name == "clone" {
		return args[0]&namespaceFlags == 0 || slices.Contains(permitted, name)
	}
	if _, isAbsent := ReportedError(name, args); isAbsent {
		return false
	}
	_, isChange := Changes[name]
	return isChange || slices.Contains(otherSupervised, name)
}

var otherSupervised = []string{
	"fork", "vfork", "execve", "execveat", "socket", "fallocate", "open", "openat", "openat2", "creat", "bind",
}

// Notifiable lists the allowed calls that the monitor can be told of, where a profile has no list of its own.
func Notifiable() []string {
	return slices.Concat(otherSupervised, slices.Collect(maps.Keys(Changes)), slices.Collect(maps.Keys(narrowed)))
}
