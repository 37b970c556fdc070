//go:build lane

package workspace

import (
	"bufio"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// It waits for a line twice, so that there is surely a look at the processes inside apt and after it.
const installScript = `pause='echo paused; read line'
sudo apt-get update --error-on=any
sudo DEBIAN_FRONTEND=noninteractive apt-get install --yes --option "DPkg::Post-Invoke::=$pause" tcc libc6-dev
sudo sh -c "$pause"`

// steps follow the install, in this order.
var steps = []struct{ name, script, want string }{
	{"compile", `printf '#include <stdio.h>\nint main() { printf("%%d", 6 * 7); }' >a.c; tcc -o a a.c; ./a`, "42"},
	{"sudo", "id -un; sudo id -un; sudo --user nobody id -un; sudo --login pwd", "developer\nroot\nnobody\n/root"},
	{"useradd", "sudo useradd --create-home guest; stat -c %U:%G /home/guest", "guest:guest"},
	{"su", "echo guest:sesame | sudo chpasswd; echo sesame | su --login guest --command 'id -un'", "guest"},
	{"chown", "touch file; sudo chown guest:65534 file; stat -c %U:%G file", "guest:nogroup"},
	{"dpkg", "stat -c %U /usr/bin/tcc; sudo dpkg --purge tcc >&2; command -v tcc || echo purged", "root\npurged"},
	{"port 80", `sudo perl -MIO::Socket -e 'print IO::Socket::INET->new(LocalPort=>80, Listen=>1)->sockport'`, "80"},
	{"stdout by name", "echo user >/dev/stdout; echo root | sudo tee /dev/stdout", "user\nroot\nroot"},
	// With use_pty, which Debian sets, sudo gives its command a second terminal.
	{"a terminal", `script -qec 'tty; sudo tty' /dev/null | grep -o '/dev/pts/[0-9]*'`, "/dev/pts/0\n/dev/pts/1"},
	{
		"gdb", `gdb --batch -ex 'catch syscall exit_group' -ex run -ex continue ./a |
			grep -o 'call to syscall\|exited normally'`,
		"call to syscall\nexited normally",
	},
}

// testWork takes a function that starts a container under a runtime.
func testWork(t *testing.T, start func(runtime string) container) {
	control, private := start("runc"), start(ours)
	check.Fails(t, private.sh("command -v tcc cc"))

	controlUsers, controlWarnings := control.install(t)
	users, warnings := private.install(t)
	check.Equal(t, "apt's warnings", warnings, controlWarnings)
	check.Equal(t, "the control has the node's root", slices.Contains(controlUsers["apt-get"], 0), true)
	first, count := private.idRange(t)
	check.Equal(t, "apt ran as the container's root", slices.Contains(users["apt-get"], first), true)
	for program, ids := range users {
		if slices.Min(ids) < max(first, 1) || slices.Max(ids) >= first+count {
			t.Errorf("%s had the ids %v, and the container has %d from %d", program, ids, count, first)
		}
	}

	for _, step := range steps {
		t.Run(step.name, func(t *testing.T) {
			theirs, result := control.sh(step.script), private.sh(step.script)
			check.Prints(t, theirs, step.want)
			check.Prints(t, result, step.want)
			check.Equal(t, "warnings", result.Stderr, theirs.Stderr)
		})
	}
	report := check.Verdict(t, private.name, record.Running)
	check.Equal(t, "profile", report.Profile, "workspace")
	check.Equal(t, "risk", report.Risk, record.LowRisk)
	check.Equal(t, "indicators", fmt.Sprint(report.Indicators), "[]")
	for _, denial := range report.Denials {
		check.Equal(t, "denial", denial.What, "keyctl") // PAM tries it at a login, and carries on
	}

	const unlisted = "getent hosts other.example"
	check.OK(t, control.sh("sudo "+unlisted))
	check.Fails(t, private.sh("sudo "+unlisted))
}

// install returns the node's user and group ids that each program was seen with, and what was written to stderr.
// It looks at each line of output, by when the runtime's own process, which starts as the node's root, is gone.
func (c container) install(t *testing.T) (users map[string][]int, warnings string) {
	t.Helper()
	var stderr strings.Builder
	cmd := c.command(installScript)
	cmd.Stderr = &stderr
	stdin, stdout := check.Must(cmd.StdinPipe())(t), check.Must(cmd.StdoutPipe())(t)
	check.NoError(t, cmd.Start())
	users = map[string][]int{}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		c.sample(t, users)
		if lines.Text() == "paused" {
			check.Must(fmt.Fprintln(stdin))(t)
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return users, stderr.String()
}

var nameAndIDs = regexp.MustCompile(`(?s)^Name:\t(.*?)\n.*\nUid:(.*?)\nGid:(.*?)\n`)

func (c container) sample(t *testing.T, users map[string][]int) {
	for _, process := range check.Must(filepath.Glob("/proc/[0-9]*"))(t) {
		cgroups, _ := os.ReadFile(process + "/cgroup")
		status, _ := os.ReadFile(process + "/status")
		found := nameAndIDs.FindStringSubmatch(string(status))
		if found == nil || !strings.Contains(string(cgroups), c.cgroup) {
			continue
		}
		for word := range strings.FieldsSeq(found[2] + found[3]) {
			if id := check.Must(strconv.Atoi(word))(t); !slices.Contains(users[found[1]], id) {
				users[found[1]] = append(users[found[1]], id)
			}
		}
	}
}
