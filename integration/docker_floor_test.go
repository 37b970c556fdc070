package integration

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const unconfined = "--security-opt seccomp=unconfined --security-opt apparmor=unconfined "

// noNewPrivs is the flag as /proc shows it. The profile workspace permits new privileges.
var noNewPrivs = rig.ByProfile("1", "0")

// withOneRefusal evens out how gVisor refuses a socket for ICMP, which differs between its releases.
func withOneRefusal(result rig.Result) rig.Result {
	if check.IsUnderGvisor() {
		result.Stdout = strings.ReplaceAll(result.Stdout, "EAFNOSUPPORT", "EPERM")
	}
	return result
}

func TestDockerCannotSwitchTheFloorOff(t *testing.T) {
	const script = `probe call unshare 0; grep -h 'NoNewPrivs\|Seccomp:' /proc/self/status | cut -f2; probe ping 127.0.0.1 raw`
	check.Prints(t, dockerRun(t, "runc", unconfined, "sh", "-c", script), "ok\n0\n0\nok")
	confined := withOneRefusal(dockerRun(t, "hardened", unconfined, "sh", "-c", script))
	check.Prints(t, confined, check.ByIsolation("EPERM\n"+noNewPrivs+"\n2\nEPERM", "EPERM\n2\nEPERM"))
	check.Prints(t, limitsOf(t, dockerStart(t, "hardened", unconfined, "probe", "wait")), "536870912 536870912 200000 1024")
}

func TestDockerRequestsAreRefusedByName(t *testing.T) {
	check.OK(t, docker(t, "version"))
	dir := t.TempDir()
	for link, target := range map[string]string{"root": "/", "socket": "/var/run/docker.sock"} {
		check.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	alias := filepath.Join(t.TempDir(), "alias")
	check.NoError(t, os.Mkdir(alias, 0o755))
	check.NoError(t, unix.Mount("/run", alias, "", unix.MS_BIND, ""))
	check.NoError(t, unix.Mount("", alias, "", unix.MS_PRIVATE, "")) // or unmounting it would take Docker's namespaces along
	t.Cleanup(func() { check.NoError(t, unix.Unmount(alias, unix.MNT_DETACH)) })

	const never = "no profile can permit it"
	exception := "[[exceptions." + rig.DefaultProfile + `."image:probe"]] with `
	for options, want := range map[string][]string{
		"--privileged":                           {"--privileged", never},
		"--cap-add ALL":                          {"every capability", never},
		"--network host":                         {"--network host", `host_namespaces = ["network"]`},
		"--pid host":                             {"--pid host", `host_namespaces = ["pid"]`},
		"--ipc host":                             {"--ipc host", `host_namespaces = ["ipc"]`},
		"--cap-add SYS_ADMIN":                    {"CAP_SYS_ADMIN", exception + `permit.capabilities = ["CAP_SYS_ADMIN"]`},
		"--device /dev/kmsg:/dev/innocent":       {"device /dev/innocent (c 1:11)", "devices = "},
		"--memory 4t":                            {"memory of 4TiB", exception + `ceilings.memory = "4TiB"`},
		"-v /:/host:ro":                          {"a mount of /:", "the host's root", never},
		"-v " + dir + "/root:/host":              {"the host's root", never},
		"-v /var/run/docker.sock:/s":             {"the engine's socket", "docker.sock", never},
		"-v " + dir + "/socket:/s":               {"the engine's socket", "docker.sock", never},
		"-v /var/run:/r:ro":                      {"the engine's socket", "docker.sock", never},
		"-v " + alias + ":/r":                    {"the engine's socket", "docker.sock", never},
		"-v " + filepath.Dir(alias) + ":/r":      {"the engine's socket", "docker.sock", never},
		"-v /var/lib/hardened:/r:ro":             {"hardened's own files", never},
		"-v /sys/fs/cgroup:/c":                   {"cgroup", "read-only"},
		"-v /usr/share:/u":                       {"change the host's /usr", `mounts = ["/usr/share"]`},
		"--device-cgroup-rule=b\u00a08:*\u00a0r": {`device rule "b 8:* r"`, never},
	} {
		t.Run(strings.ReplaceAll(options, os.TempDir(), ""), func(t *testing.T) {
			name := check.UniqueName("refused")
			args := []string{"run", "--rm", "--name", name, "--runtime", "hardened"}
			for option := range strings.SplitSeq(options, " ") {
				args = append(args, strings.ReplaceAll(option, "\u00a0", " "))
			}
			result := docker(t, append(args, rig.Image, "true")...)
			check.Fails(t, result, append(want, "refused")...)
			check.Equal(t, "exit code", result.Code, 125)
			check.Verdict(t, name, record.Refused)
			check.Contains(t, check.OK(t, hardened("why", name)), want...)
		})
	}
	check.Prints(t, dockerRun(t, "runc", "--network host --pid host --cap-add SYS_ADMIN -v /:/host -v /var/run/docker.sock:/s", "ls", "/s"), "/s")
}

func TestDockerExecAndUpdateStayUnderTheFloor(t *testing.T) {
	check.NodeConfig(t, "[profiles.default.ceilings]\nmemory = '1GiB'\ncpus = 1\ntasks = 2000")
	name := dockerStart(t, "hardened", "", "probe", "wait")
	check.NodeConfig(t, "") // it keeps the terms that it was created under
	check.Fails(t, docker(t, "exec", "--privileged", name, "true"), "refused a privileged exec")
	check.Fails(t, docker(t, "update", "--memory", "2g", "--memory-swap", "2g", name), "refused memory of 2GiB", "ceilings.memory is 1GiB")
	check.Fails(t, docker(t, "update", "--cpus", "1.5", name), "refused cpus of 1.5")
	check.Fails(t, docker(t, "update", "--pids-limit", "2001", name), "refused tasks of 2001")
	check.Prints(t, limitsOf(t, name), "536870912 536870912 100000 1024")
	check.OK(t, docker(t, "update", "--memory", "1g", "--memory-swap", "2g", name))
	check.Prints(t, limitsOf(t, name), "1073741824 1073741824 100000 1024")
	check.Prints(t, docker(t, "exec", name, "sh", "-c", "probe mount; probe call unshare 0; grep -c 'NoNewPrivs:.1' /proc/self/status; true"), "EPERM\nEPERM\n"+check.ByIsolation(noNewPrivs, "0"))

	report := check.Verdict(t, name, record.Running)
	check.Equal(t, "kind", denial(t, report, "privileged").Kind, record.ExecDenial)
	check.Equal(t, "count", denial(t, report, "mount").Count, 1)
	check.Equal(t, "memory limit", report.Limits.Memory, 1<<30)
}

func TestDockerEgressIsDenied(t *testing.T) {
	check.OK(t, docker(t, "network", "create", "--ipv6", "--subnet", "fd00:d0c::/64", "own"))
	t.Cleanup(func() { docker(t, "network", "rm", "own") })
	attempts := []string{"connect tcp " + rig.Server4 + ":7", "send " + rig.Server4 + ":7", "ping " + rig.Server4, "lookup secret.example"}
	// A network of one's own has Docker's resolver at 127.0.0.11.
	for network, attempts := range map[string][]string{"bridge": attempts, "own": append(attempts, "connect tcp ["+rig.Server6+"]:7")} {
		script := "probe " + strings.Join(attempts, "; probe ")
		all := func(outcome func(string) string) (words string) {
			for _, attempt := range attempts {
				words += outcome(attempt) + "\n"
			}
			return strings.TrimSpace(words)
		}
		check.Prints(t, dockerRun(t, "runc", "--network "+network, "sh", "-c", script), all(func(string) string { return "ok" }))
		if outside.Packets() == 0 || outside.Queries() == 0 {
			t.Fatal("the control left no trace on the servers")
		}
		name := dockerStart(t, "hardened", "--network "+network, "probe", "wait")
		outside.Packets()
		check.Prints(t, withOneRefusal(docker(t, "exec", name, "sh", "-c", script)), all(denied))
		check.Prints(t, withOneRefusal(dockerRun(t, "hardened", "--network "+network, "sh", "-c", script)), all(denied))
		check.Equal(t, "packets", outside.Packets(), 0)
		check.Equal(t, "queries", outside.Queries(), 0)
		check.OK(t, docker(t, "rm", "--force", name))
		report := check.Verdict(t, name, record.Signaled)
		check.Equal(t, "kind", denial(t, report, "secret.example").Kind, record.DNSDenial)
		check.Contains(t, denial(t, report, ":7 (tcp)").Hint, `allow = ["`+rig.Server4+`:7"]`)
	}
}

// The resolver really listens on random ports, and a socket bound to its address reaches it through 0.0.0.0.
func TestDockersResolverCannotBeReachedByABackDoor(t *testing.T) {
	check.OK(t, docker(t, "network", "create", "back"))
	t.Cleanup(func() { docker(t, "network", "rm", "back") })
	name := dockerStart(t, "hardened", "--network back", "probe", "wait")
	port := func(protocol string) string { // gVisor does not list the host's sockets
		table := "/proc/" + check.OK(t, inspect(t, name, "{{.State.Pid}}")) + "/net/" + protocol
		return "$((0x" + check.OK(t, rig.Run("awk", "$2 ~ /^0B00007F:/ { print substr($2, 10) }", table)) + "))"
	}
	script := fmt.Sprintf("probe connect tcp 127.0.0.11:%s; probe send [::ffff:127.0.0.11]:%[2]s; probe send 0.0.0.0:%[2]s 127.0.0.11", port("tcp"), port("udp"))
	check.Prints(t, docker(t, "exec", name, "sh", "-c", script), "EPERM\nEPERM\nEPERM")
	check.Prints(t, dockerRun(t, "runc", "--network back", "sh", "-c", `nc 127.0.0.11 $((0x$(awk '$2 ~ /^0B00007F:/ { print substr($2, 10) }' /proc/net/tcp))) -e true && echo open`), "open")
}

func TestDockerContainerReachesItsOwnAddresses(t *testing.T) {
	check.OK(t, docker(t, "network", "create", "--subnet", "10.77.0.0/24", "later"))
	t.Cleanup(func() { docker(t, "network", "rm", "later") })
	name := dockerStart(t, "hardened", "", "probe", "serve", "7")
	check.OK(t, docker(t, "network", "connect", "--ip", "10.77.0.9", "later", name))
	check.Prints(t, docker(t, "exec", name, "sh", "-c", "for host in localhost $(hostname) 10.77.0.9 10.77.0.1; do probe connect tcp $host:7; done"), "ok\nok\nok\nEPERM")
}

func TestDockerStoriesAreToldAfterRemoval(t *testing.T) {
	const lastWord = "hardened: killed (policy_violation): called init_module"
	t.Run("a fatal call by the first process", func(t *testing.T) {
		check.Contains(t, "ENOSYS EPERM", check.OK(t, dockerRun(t, "runc", unconfined, "probe", "call", "init_module")))
		name := check.UniqueName("first")
		result := dockerRun(t, "hardened", "--name "+name, "probe", "call", "init_module")
		check.Fails(t, result, lastWord)
		check.Equal(t, "lines on stderr", strings.Count(result.Stderr, "\n")+1, 1)
		report := check.Verdict(t, name, record.PolicyViolation)
		check.Equal(t, "exit code", *report.ExitCode, result.Code)
		check.Equal(t, "risk", report.Risk, record.HighRisk)
		check.Equal(t, "pattern", report.Indicators[0].Pattern, "privilege_escalation")
	})
	t.Run("a fatal call by an exec", func(t *testing.T) {
		for _, options := range []string{"", "--tty"} {
			name := dockerStart(t, "hardened", options, "probe", "wait")
			check.Fails(t, docker(t, "exec", name, "probe", "call", "init_module"))
			check.Prints(t, docker(t, "wait", name), "137")
			// Under gVisor the first process ends before the line is written, and runc's shim then leaves a terminal.
			mayBeLost := options == "--tty" && check.IsUnderGvisor() && os.Getenv("HARDENED_TEST_SHIM") != "true"
			if !mayBeLost {
				check.Eventually(t, lastWord, func() string { return transcript(docker(t, "logs", name)) })
			}
			check.OK(t, docker(t, "rm", name))
			check.Contains(t, check.Verdict(t, name, record.PolicyViolation).Reason, "init_module")
		}
	})
	t.Run("a watched call", func(t *testing.T) {
		check.Prints(t, dockerRun(t, "runc", unconfined+"--cap-add SYS_ADMIN", "probe", "mount"), "ok")
		name := check.UniqueName("mount")
		check.Prints(t, dockerRun(t, "hardened", "--name "+name, "sh", "-c", "probe mount; echo alive"), "EPERM\nalive")
		check.Equal(t, "risk", check.Verdict(t, name, record.Exited).Risk, record.LowRisk)
		check.Contains(t, check.OK(t, hardened("why", name)), "syscall: mount, once", `syscalls = ["mount"]`)
	})
	t.Run("too much memory", func(t *testing.T) {
		check.Prints(t, dockerRun(t, "runc", "", "probe", "allocate", "600"), "ok")
		name := check.UniqueName("hog")
		result := dockerRun(t, "hardened", "--name "+name, "probe", "allocate", "600")
		check.Fails(t, result, "hardened: killed (memory_exceeded)", "512MiB")
		report := check.Verdict(t, name, record.MemoryExceeded)
		check.Equal(t, "exit code", *report.ExitCode, 137)
		check.Equal(t, "peak, to the nearest 16 MiB", (report.Usage.MemoryPeakBytes+8<<20)>>24, 32)
	})
}

func TestDockerRuntimeNameChoosesAProfile(t *testing.T) {
	check.OK(t, docker(t, "version"))
	check.NodeConfig(t, `selectable = ["debug"]`)
	check.Contains(t, check.OK(t, hardened("install", "docker", "--json")), "hardened-debug")
	check.NoError(t, check.Must(dockerd())(t).Signal(syscall.SIGHUP))
	check.Eventually(t, "hardened-debug", func() string { return docker(t, "info").Stdout })
	check.Prints(t, dockerRun(t, "hardened-debug", "", "probe", "call", "ptrace", "-1"), "ESRCH")
	const claims = "--name claimant --label hardened.profile=debug -e hardened.profile=debug"
	check.Prints(t, dockerRun(t, "hardened", claims, "probe", "call", "ptrace", "-1"), rig.ByProfile("EPERM", "ESRCH"))
	check.Equal(t, "profile", check.Verdict(t, "claimant", record.Exited).Profile, rig.DefaultProfile)
	check.NodeConfig(t, "")
	check.Fails(t, dockerRun(t, "hardened-debug", "", "true"), `refused the profile "debug"`, `[[exceptions.debug."image:probe"]] with selectable = true`)
}
