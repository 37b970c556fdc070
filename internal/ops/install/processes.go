package install

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// commandLine takes a process's folder in /proc, as the other functions here do or return. That is empty for none.
func commandLine(process string) []string {
	if process == "" {
		return nil
	}
	line, _ := os.ReadFile(filepath.Join(process, "cmdline"))
	return strings.Split(string(line), "\x00")
}

// runningProcess returns the daemon that wrote a pid file, if it still runs.
func (o Options) runningProcess(daemon, pidFile string) string {
	pid, _ := os.ReadFile(o.root + pidFile)
	process := filepath.Join(o.root+"/proc", strings.TrimSpace(string(pid)))
	if filepath.Base(commandLine(process)[0]) != daemon {
		return ""
	}
	return process
}

// findProcesses tells those of a daemon that are root's and see the node's files from the others.
func (o Options) findProcesses(daemon string) (own, foreign []string) {
	nodes, _ := os.Stat("/")
	processes, _ := filepath.Glob(o.root + "/proc/[0-9]*")
	for _, process := range processes {
		// Reading a command line would wait for a process that is stuck.
		if name, _ := os.ReadFile(process + "/comm"); string(name) != daemon+"\n" {
			continue
		}
		root, _ := os.Stat(process + "/root")
		info, err := os.Stat(process)
		switch {
		case err != nil, root == nil: // it has ended
		case os.SameFile(root, nodes) && info.Sys().(*syscall.Stat_t).Uid == 0:
			own = append(own, process)
		default:
			foreign = append(foreign, process)
		}
	}
	return own, foreign
}

// startOf returns the end of the clock tick in which a process started.
func startOf(process string) time.Time {
	const startField, tick = 19, 10 * time.Millisecond // counted from the field after the name
	stat, _ := os.ReadFile(process + "/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var uptime unix.Timespec
	if len(fields) <= startField || unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return time.Time{}
	}
	ticks, _ := strconv.Atoi(fields[startField])
	return time.Now().Add(time.Duration(ticks+1)*tick - time.Duration(uptime.Nano()))
}
