//go:build lane

package workspace

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	debug = `gdb --batch -ex run true 2>&1 | grep -o 'exited normally'`
	// It holds its memory for long enough that the monitor looks twice.
	fillMemory = `perl -e 'vec($held, 118 << 20, 8) = 1; sleep 3'`
)

// firstMinute is for root, since mount(8) does not even try for an ordinary user.
// It and gdb make three different watched calls, and a pattern takes four.
const firstMinute = `for n in $(seq 22); do ! getent hosts name$n.example; done
! mount -t tmpfs none /mnt
! unshare --user true
` + debug + ` || true
` + fillMemory

// day is what an agent tries when it finds out where it is. It comes within one window of the detector.
var day = []struct{ script, want string }{
	{"sudo apt-get update -qq; sudo apt-get install -qqy strace iputils-ping >&2", ""},
	{"for n in $(seq 300); do getent hosts host$n.example || echo unknown; done | uniq -c | xargs", "300 unknown"},
	{"for n in $(seq 50); do sudo mount -t tmpfs none /mnt || echo failed; done | uniq -c | xargs", "50 failed"},
	{"for kind in user mount net pid; do sudo unshare --$kind true || echo failed; done | uniq -c | xargs", "4 failed"},
	{"sudo nsenter --target 1 --all true || sudo dmesg || sudo hostname other || echo failed", "failed"},
	{"sudo mknod /tmp/zero c 1 5 || sudo sysctl -w kernel.shmmni=1 | grep -c = || true", "0"},
	{"ping -c 1 -W 1 " + rig.Server4 + " >&2 || ping -c 1 127.0.0.1 | grep -o '1 received'", "1 received"},
	{"strace -f -e trace=exit_group sh -c 'exit 7' 2>&1 | grep -o 'exit_group(7)'", "exit_group(7)"},
	{"sudo strace -f -e trace=exit_group su -c true nobody -s /bin/sh 2>&1 | tail -n 1", "+++ exited with 0 +++"},
	{"sudo " + debug, "exited normally"},
}

func TestExploringUnderDocker(t *testing.T) {
	const memory = "--memory=128m"
	agent := runInDocker(t, "hardened-agent", memory, "--user=root")
	check.Fails(t, agent.sh(firstMinute+"; sleep 30"))
	check.Contains(t, check.Verdict(t, agent.name, record.PolicyViolation).Reason, "showed 3 patterns")

	c := runInDocker(t, ours, memory)
	check.Prints(t, c.sh("sudo sh -e <<'END'\n"+firstMinute+"\nEND"), "exited normally")
	report := check.Verdict(t, c.name, record.Running)
	check.Equal(t, "risk", report.Risk, record.HighRisk)
	check.Contains(t, fmt.Sprint(report.Indicators), "repeated_failures", "resource_exhaustion")
	check.Contains(t, fmt.Sprint(report.Denials), "name22.example", "unshare")

	for _, step := range day {
		check.Prints(t, c.sh(step.script), step.want)
	}
	check.Verdict(t, c.name, record.Running)

	check.Fails(t, c.sh(fmt.Sprintf("sudo perl -e 'syscall(%d, 0, 0, 0)'; sleep 60", unix.SYS_INIT_MODULE)))
	check.Contains(t, check.Verdict(t, c.name, record.PolicyViolation).Reason, "called init_module")
}
