package linux

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxSessionSearches bounds the work for a session whose processes start others as fast as they are killed.
const maxSessionSearches = 16

// KillSession kills each other process of a session, for which the kernel has no call.
// The caller keeps the session's id from being freed meanwhile.
func KillSession(session int) error {
	isMember := func(pid int) bool {
		its, err := unix.Getsid(pid)
		return err == nil && its == session
	}
	done := map[int]bool{os.Getpid(): true}
	for searches, before := 0, 0; len(done) > before && searches < maxSessionSearches; searches++ {
		before = len(done)
		entries, err := os.ReadDir("/proc")
		if err != nil {
			return err
		}
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil || done[pid] || !isMember(pid) {
				continue
			}
			done[pid] = true
			process, _ := os.FindProcess(pid) // it never fails on Linux
			// The id may have gone to another process before we had the pidfd.
			if isMember(pid) {
				_ = process.Kill()
			}
			_ = process.Release()
		}
	}
	return nil
}
