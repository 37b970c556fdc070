//go:build lane

package upgrade

import (
	"encoding/json"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// job is a container with what is particular to its profile. Each also goes through the checks of the floor.
type job struct {
	runtime       string
	before, after func(*testing.T, container)
	// end stops the container in a way that only a monitor that watches it can.
	end     string
	verdict record.Verdict
	reason  string
}

const fatalCall = "probe call init_module"

var jobs = map[string]job{
	"allowlist": {
		runtime: "hardened",
		before: func(t *testing.T, c container) {
			check.OK(t, hardened("allow", string(c), "granted.example:7"))
			check.OK(t, c.sh(`nslookup -type=a allowed.example | sed -n 's/^Address: //p' >/tmp/address`))
		},
		after: func(t *testing.T, c container) {
			check.Prints(t, c.sh("probe connect tcp granted.example:7; probe connect tcp $(cat /tmp/address):7"), "ok\nok")
			check.OK(t, rig.Run("docker", "update", "--memory", "128m", "--memory-swap", "128m", string(c)))
			check.Equal(t, "memory", check.Verdict(t, string(c), record.Running).Limits.Memory, 128<<20)
		},
		end: fatalCall, verdict: record.PolicyViolation, reason: "init_module",
	},
	"credential": {
		runtime: "hardened-brokered", before: useKey, after: useKey,
		end: fatalCall, verdict: record.PolicyViolation, reason: "init_module",
	},
	// Neither half is over the budget by itself.
	"disk budget": {
		runtime: "hardened-written",
		before:  func(t *testing.T, c container) { check.Prints(t, c.sh("probe fill buffered /root/first 10"), "ok") },
		after:   func(t *testing.T, c container) { check.Contains(t, c.sh("probe breed 50").Stdout, "EAGAIN") },
		end:     "probe fill buffered /root/second 10", verdict: record.DiskExceeded, reason: "limits.disk_write is 16MiB",
	},
	"output budget": {
		runtime: "hardened-printed",
		before:  func(t *testing.T, c container) { check.OK(t, c.sh("head -c 600000 /dev/zero >/proc/1/fd/1")) },
		end:     "head -c 600000 /dev/zero", verdict: record.OutputExceeded, reason: "limits.output is 1MiB",
	},
	"programs": {
		runtime: "hardened-listed",
		after:   func(t *testing.T, c container) { check.Fails(t, c.sh("fetch"), "Permission denied") },
		end:     fatalCall, verdict: record.PolicyViolation, reason: "init_module",
	},
	"gvisor": {
		runtime: "hardened-gvisor",
		after: func(t *testing.T, c container) {
			check.Equal(t, "it is on the node's kernel", check.OK(t, c.sh("uname -r")) == rig.Run("uname", "-r").Stdout, false)
		},
		end: fatalCall, verdict: record.PolicyViolation, reason: "init_module",
	},
}

func useKey(t *testing.T, c container) {
	check.Prints(t, c.sh(`fetch https://api.example/ "Bearer $API_TOKEN"`), "the key is right: true")
	check.Equal(t, "the container has the key", strings.Contains(check.OK(t, c.sh("env")), secret), false)
}

// tryTheFloor asks for an unlisted address with the given port.
func tryTheFloor(c container, port string) rig.Result {
	return c.sh(`probe connect tcp allowed.example:7; probe connect tcp 203.0.113.10:77
		probe connect tcp 203.0.113.11:` + port + `; probe lookup denied.example; probe call unshare`)
}

const confined = "ok\nok\nEPERM\nNXDOMAIN\nEPERM"

func TestContainersOfTheReleaseSurviveAnUpgrade(t *testing.T) {
	check.Prints(t, tryTheFloor(start(t, "runc"), "7"), "ok\nok\nok\nok\nok")
	running := map[string]container{}
	for name, job := range jobs {
		running[name] = start(t, job.runtime)
		check.Prints(t, tryTheFloor(running[name], "7"), confined)
		// The kernel counts denied addresses, but only the keeper can carry a denied name over.
		check.Prints(t, running[name].sh("probe lookup earlier.example"), "NXDOMAIN")
		if job.before != nil {
			job.before(t, running[name])
		}
	}
	ended, paused := start(t, "hardened"), start(t, "hardened")
	ended.sh(fatalCall)
	check.Verdict(t, string(ended), record.PolicyViolation)
	check.OK(t, paused.docker("pause"))
	checkShims(t, len(jobs)+1)
	oldLog := check.OK(t, hardened("audit", "--json"))
	var oldChain hooks.Chain
	check.NoError(t, json.Unmarshal([]byte(check.OK(t, hardened("audit", "verify", "--json"))), &oldChain))

	check.NoError(t, install(current))
	t.Run("the new runtime under the released monitor", func(t *testing.T) {
		check.Prints(t, tryTheFloor(start(t, "hardened"), "7"), confined)
		check.Verdict(t, string(running["allowlist"]), record.Running)
	})
	check.OK(t, rig.Run(filepath.Join(installed, layout.MonitorProgram), "--replace"))
	t.Run("the new monitor crashes", crashMonitor)

	for name, job := range jobs {
		t.Run(name, func(t *testing.T) { checkJob(t, job, running[name]) })
	}
	t.Run("paused", func(t *testing.T) {
		check.OK(t, paused.docker("unpause"))
		check.Prints(t, tryTheFloor(paused, "7"), confined)
	})
	t.Run("records", func(t *testing.T) {
		check.Contains(t, check.Verdict(t, string(ended), record.PolicyViolation).Reason, "init_module")
		check.Equal(t, "the old entries are whole", strings.HasPrefix(check.OK(t, hardened("audit", "--json")), oldLog), true)
		check.OK(t, hardened("audit", "verify", "--head", fmt.Sprintf("%d:%s", oldChain.Sequence, oldChain.Head)))
	})
}

func checkJob(t *testing.T, job job, c container) {
	check.Prints(t, tryTheFloor(c, "77"), confined)
	if job.after != nil {
		job.after(t, c)
	}
	c.sh(job.end)
	report := check.Verdict(t, string(c), job.verdict)
	check.Contains(t, report.Reason, job.reason)
	check.Contains(t, fmt.Sprint(report.Denials),
		"203.0.113.11:7 (tcp)", "203.0.113.11:77 (tcp)", "earlier.example", "denied.example")
	check.Prints(t, c.docker("wait"), "137")

	check.OK(t, c.docker("start"))
	check.Prints(t, tryTheFloor(c, "7"), confined)
	check.OK(t, rig.Run("docker", "rm", "--force", string(c)))
}

// checkShims makes sure that the run goes the way that HARDENED_TEST_SHIM asks for.
func checkShims(t *testing.T, containers int) {
	shims := len(strings.Fields(rig.Run("pgrep", "--full", "^[^ ]*containerd-shim-hardened").Stdout))
	check.Equal(t, "our shims serve the containers", shims >= containers, os.Getenv("HARDENED_TEST_SHIM") == "true")
}

// crashMonitor has the released keeper hand on what the new monitor has stored.
func crashMonitor(t *testing.T) {
	check.CrashMonitor(t)
	serving := check.Must(os.ReadFile(fmt.Sprintf("/proc/%d/exe", rig.MonitorPID())))(t)
	built := check.Must(os.ReadFile(filepath.Join(current, layout.MonitorProgram)))(t)
	check.Equal(t, "today's monitor serves", string(serving) == string(built), true)
}
