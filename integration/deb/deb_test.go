//go:build guest

// Package deb tests the package and its unit in a guest, with systemd as pid 1 and Debian's own Docker service.
// Its two tests are one story, with a reboot between them.
package deb

import (
	"encoding/json"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const (
	releasedDeb = "released/hardened_0.1.0_amd64.deb"
	newDeb      = "new/hardened_99.0.0_amd64.deb"
	unit        = "hardenedd.service"
	// service is the container that lives through the whole story.
	service = "service"
	// headFile carries the audit log's head across the reboot.
	headFile = "head"
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	code := m.Run()
	if code != 0 {
		fmt.Println(run("journalctl --boot --lines=80 --unit=" + unit).Stdout)
		fmt.Println(run("hardened audit --last=40").Stdout)
	}
	os.Exit(code)
}

// run splits a command at spaces, and then adds more arguments.
func run(command string, more ...string) rig.Result {
	words := append(strings.Fields(command), more...)
	return rig.Run(words[0], words[1:]...)
}

func property(unit, name string) string {
	return run("systemctl show --value --property", name, unit).Stdout
}

// attempts tries a watched call and a connection, and prints the cap on memory.
const attempts = "echo $(probe call unshare 0) $(probe connect tcp " + rig.Server4 + ":7)" +
	" $(cat /sys/fs/cgroup/memory.max)"

func checkServiceIsConfined(t *testing.T) {
	t.Helper()
	check.Prints(t, run("docker exec", service, "sh", "-c", attempts), "EPERM EPERM 536870912")
	check.Equal(t, "kinds of denial", len(check.Verdict(t, service, record.Running).Denials), 2)
}

func checkUnitRunsTheMonitor(t *testing.T) {
	t.Helper()
	check.Equal(t, "the unit's state", property(unit, "ActiveState"), "active")
	check.Equal(t, "its main process", property(unit, "MainPID"), strconv.Itoa(rig.KeeperPID()))
	program := check.Must(os.Readlink(fmt.Sprintf("/proc/%d/exe", rig.MonitorPID())))(t)
	check.Equal(t, "the monitor's program", program, "/usr/bin/hardenedd")
}

func servicePID(t *testing.T) string {
	t.Helper()
	return check.OK(t, run("docker inspect --format {{.State.Pid}}", service))
}

// killKeeper checks that another takes its place, and that the unit and the container go on.
func killKeeper(t *testing.T) {
	pid, keeper := servicePID(t), rig.KeeperPID()
	if keeper <= 1 {
		t.Fatal("there is no keeper")
	}
	check.NoError(t, syscall.Kill(keeper, syscall.SIGKILL))
	check.NoError(t, rig.Await(func() error {
		if next := rig.KeeperPID(); next <= 1 || next == keeper {
			return fmt.Errorf("the monitor's parent is %d", next)
		}
		return nil
	}))
	check.Eventually(t, "running", func() string { return property(unit, "SubState") })
	check.OK(t, run("systemctl reload", unit))
	checkServiceIsConfined(t)
	check.Equal(t, "the container's process", servicePID(t), pid)
}

func TestBeforeTheReboot(t *testing.T) {
	check.OK(t, run("systemctl start docker"))
	check.NoError(t, rig.ImportImage(fixture.Root, rig.Image))
	control := run("docker run --rm --security-opt seccomp=unconfined", rig.Image, "sh", "-c", attempts)
	check.Prints(t, control, "ok ok max")

	t.Run("install the release", func(t *testing.T) {
		check.Contains(t, check.OK(t, run("dpkg --install", releasedDeb)), "hardened install docker")
		check.Prints(t, run("systemctl is-enabled", unit), "enabled")
		checkUnitRunsTheMonitor(t)
		check.OK(t, run("hardened install docker"))
		check.OK(t, run("systemctl reload docker"))
		check.Eventually(t, "hardened", func() string { return run("docker info --format {{.Runtimes}}").Stdout })
		const start = "docker run --detach --restart=always --runtime=hardened --name"
		check.OK(t, run(start, service, rig.Image, "probe", "wait"))
		checkServiceIsConfined(t)
	})
	pid := servicePID(t)

	t.Run("upgrade", func(t *testing.T) {
		monitor := rig.MonitorPID()
		check.OK(t, run("dpkg --install", newDeb))
		check.Equal(t, "the monitor was replaced", rig.MonitorPID() != monitor, true)
		checkUnitRunsTheMonitor(t)
		checkServiceIsConfined(t)
		check.Equal(t, "the container's process", servicePID(t), pid)
	})

	// The release's unit gave its processes no way to name a new main process, so until it restarts it has none.
	t.Run("the release's keeper is killed", killKeeper)

	var chain hooks.Chain
	check.NoError(t, json.Unmarshal([]byte(check.OK(t, run("hardened audit verify --json"))), &chain))
	check.NoError(t, os.WriteFile(headFile, fmt.Appendf(nil, "%d:%s", chain.Sequence, chain.Head), 0o644))
}

func TestAfterTheReboot(t *testing.T) {
	t.Run("the unit starts before the engines", func(t *testing.T) {
		checkUnitRunsTheMonitor(t)
		moment := func(unit, name string) int {
			return check.Must(strconv.Atoi(property(unit, name+"TimestampMonotonic")))(t)
		}
		for _, engine := range []string{"containerd", "docker"} {
			check.Equal(t, engine+" waited", moment(unit, "ActiveEnter") <= moment(engine, "InactiveExit"), true)
		}
	})

	t.Run("the container is back", func(t *testing.T) {
		check.Eventually(t, "Up", func() string { return run("docker ps --format {{.Status}}").Stdout })
		checkServiceIsConfined(t)
	})

	t.Run("the log goes on", func(t *testing.T) {
		head := string(check.Must(os.ReadFile(headFile))(t))
		check.Contains(t, check.OK(t, run("hardened audit verify --head", head)), "1 found")
		// The monitor stopped after the engine, and so saw the engine end the container.
		ends := check.OK(t, run("hardened audit --json --event end --container", service))
		check.Equal(t, "ends in "+ends, strings.Count(ends, `"verdict"`), 1)
		check.Equal(t, "a lost monitor in "+ends, strings.Contains(ends, string(record.MonitorLost)), false)
		check.OK(t, run("sh -c", "journalctl -t hardenedd _UID=0 | hardened audit verify --heads -"))
	})

	t.Run("a killed keeper", func(t *testing.T) {
		killKeeper(t)
		checkUnitRunsTheMonitor(t)
	})

	t.Run("an escape attempt", func(t *testing.T) {
		run("docker run --rm --runtime=hardened --name escape", rig.Image, "probe", "survive", "call", "init_module")
		check.Verdict(t, "escape", record.PolicyViolation)
	})

	t.Run("remove", func(t *testing.T) {
		check.Fails(t, run("dpkg --remove hardened"), "Containers still run under hardened")
		checkUnitRunsTheMonitor(t)
		check.OK(t, run("docker rm --force", service))
		check.OK(t, run("dpkg --remove hardened"))
		checkNothingRuns(t)
		check.OK(t, run("systemctl reload docker"))
		check.Fails(t, run("grep -s hardened /etc/docker/daemon.json"))
	})

	t.Run("install again and purge", func(t *testing.T) {
		check.OK(t, run("dpkg --install", newDeb))
		check.Prints(t, run("systemctl is-enabled", unit), "enabled")
		checkUnitRunsTheMonitor(t)
		check.OK(t, run("dpkg --purge hardened"))
		checkNothingRuns(t)
		check.Prints(t, run("find /etc/systemd /var/lib/systemd /usr/bin -name *hardened*"), "")
		check.OK(t, run("grep --quiet", service, "/var/lib/hardened/audit.jsonl"))
	})
}

func checkNothingRuns(t *testing.T) {
	t.Helper()
	check.Equal(t, "the unit's state", property(unit, "ActiveState"), "inactive")
	check.Equal(t, "the unit's file", property(unit, "LoadState"), "not-found")
	check.Equal(t, "processes", run("pgrep --list-name hardened").Stdout, "")
}
