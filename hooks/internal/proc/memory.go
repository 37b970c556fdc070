package proc

import "golang.org/x/sys/unix"

// SharesMemoryWith reports whether a thread runs in the process's address space. A kernel that cannot tell says no.
func (p *Process) SharesMemoryWith(thread int) bool {
	const addressSpace = 1 // KCMP_VM
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(p.PID), uintptr(thread), addressSpace, 0, 0, 0)
	return errno == 0 && order == 0
}
