package integration

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/containerd/console"
)

// sameAsRunc checks that a scenario leaves the same transcript under both runtimes, and that it is the expected one.
func sameAsRunc(t *testing.T, want string, scenario func(t *testing.T, runtime string) string) {
	t.Helper()
	theirs, ours := scenario(t, "runc"), scenario(t, "hardened")
	check.Equal(t, "transcript", ours, theirs)
	check.Contains(t, ours, want)
}

func transcript(results ...rig.Result) string {
	var lines []string
	for _, r := range results {
		lines = append(lines, fmt.Sprintf("%d|%s|%s", r.Code, r.Stdout, r.Stderr))
	}
	return strings.Join(lines, "\n")
}

func inspect(t *testing.T, name, format string) rig.Result {
	return docker(t, "inspect", "--format", format, name)
}

func TestDockerRunBehavesAsWithRunc(t *testing.T) {
	volume := t.TempDir()
	check.NoError(t, os.WriteFile(filepath.Join(volume, "in"), []byte("from the host"), 0o644))
	for _, c := range []struct{ name, options, script, want string }{
		{"streams and exit code", "", "echo out; echo err >&2; exit 7", "7|out|err"},
		{"environment", "-e A=b -w /tmp -h box", "echo $A $PWD $(hostname) $$", "0|b /tmp box 1|"},
		{"volume", "-v " + volume + ":/v", "cat /v/in; echo x >/v/out", "0|from the host|"},
		{"read-only volume", "-v " + volume + ":/v:ro", "touch /v/new", "Read-only file system"},
		{"named volume and tmpfs", "-v data:/d --tmpfs /t", "touch /d/a /t/a && echo made", "0|made|"},
		{"user", "--user 1000:2000 --group-add 3000", "id -u; id -G; touch /etc/x", "1|1000\n2000 3000|touch: /etc/x: Permission denied"},
		{"init", "--init", "cat /proc/1/comm", "0|docker-init|"},
		{"read-only root", "--read-only", "touch /x", "Read-only file system"},
		{"no network", "--network none", "ls /sys/class/net | grep -c eth", "1|0|"},
		{"limits", "--ulimit nofile=100:200 --cap-drop ALL --user 0", "ulimit -n; ulimit -Hn; grep CapBnd /proc/1/status", "100\n200\nCapBnd:\t0000000000000000"},
		{"no stray descriptors", "", "exec ls /proc/self/fd", "0|0\n1\n2\n3|"},
	} {
		t.Run(c.name, func(t *testing.T) {
			sameAsRunc(t, c.want, func(t *testing.T, runtime string) string {
				return transcript(dockerRun(t, runtime, c.options, "sh", "-c", c.script))
			})
		})
	}
}

func TestDockerReportsABadProgramAsWithRunc(t *testing.T) {
	for program, want := range map[string]string{"nope": "127||", "/etc/passwd": "126||", "/no/such": "127||"} {
		sameAsRunc(t, want, func(t *testing.T, runtime string) string {
			name := dockerStart(t, runtime, "", "sleep", "600")
			text := transcript(dockerRun(t, runtime, "", program), docker(t, "exec", name, program))
			return strings.ReplaceAll(text, runtime+" create failed", "create failed")
		})
	}
}

// atTerminal runs a command at a terminal of 33 rows and 111 columns, and types "hi" once it prompts.
func atTerminal(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	master, path, err := console.NewPty()
	check.NoError(t, err)
	defer master.Close()
	check.NoError(t, master.Resize(console.WinSize{Height: 33, Width: 111}))
	terminal := check.Must(os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY, 0))(t)
	screen := check.Must(os.Create(filepath.Join(t.TempDir(), "screen")))(t)
	shown := func() string { return string(check.Must(os.ReadFile(screen.Name()))(t)) }
	copied := make(chan struct{})
	go func() { _, _ = io.Copy(screen, master); close(copied) }()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	check.NoError(t, cmd.Start())
	check.NoError(t, terminal.Close())
	check.Eventually(t, "ready?", shown)
	check.Must(io.WriteString(master, "hi\r"))(t)
	_ = cmd.Wait()
	<-copied
	return fmt.Sprintf("%d|%s", cmd.ProcessState.ExitCode(), strings.Join(strings.Fields(shown()), " "))
}

const (
	interactiveScript = `until [ "$(stty size 2>&1)" = "33 111" ]; do sleep 0.1; done; echo ready?; read line; tty | cut -c-9; echo got $line; exit 3`
	interactiveScreen = "3|ready? hi /dev/pts/ got hi"
)

func TestDockerTerminalsAndStdinBehaveAsWithRunc(t *testing.T) {
	sameAsRunc(t, interactiveScreen+interactiveScreen+"0|piped|", func(t *testing.T, runtime string) string {
		name := dockerStart(t, runtime, "", "sleep", "600")
		script := check.ByIsolation(interactiveScript, strings.Replace(interactiveScript, "tty | cut", "test -t 0 && echo /dev/pts/ | cut", 1)) // under gVisor it has no name
		piped := exec.Command("docker", "run", "--rm", "-i", "--runtime", runtime, rig.Image, "cat")
		piped.Stdin = strings.NewReader("piped")
		return atTerminal(t, exec.Command("docker", "run", "--rm", "-it", "--runtime", runtime, rig.Image, "sh", "-c", script)) +
			atTerminal(t, exec.Command("docker", "exec", "-it", name, "sh", "-c", script)) + transcript(rig.RunCmd(piped))
	})
}

func TestDockerPublishedPortsAnswer(t *testing.T) {
	sameAsRunc(t, "0|ok|\n0|ok|\n0|ok|\n0|ok|", func(t *testing.T, runtime string) string {
		port := map[string]string{"runc": "7001", "hardened": "7002"}[runtime]
		dockerStart(t, runtime, fmt.Sprintf("-p %[1]s:7/tcp -p %[1]s:7/udp", port), "probe", "serve", "7")
		var results []rig.Result
		for _, protocol := range []string{"tcp", "udp"} {
			results = append(results, rig.Run(rig.Probe, "connect", protocol, net.JoinHostPort("127.0.0.1", port)))
			check.NoError(t, outside.Do(func() error {
				results = append(results, rig.Run(rig.Probe, "connect", protocol, net.JoinHostPort("203.0.113.1", port)))
				return nil
			}))
		}
		return transcript(results...)
	})
}

// readLimits prints the caps in force, on either version of cgroups: memory, memory with swap, CPU quota and tasks.
const readLimits = `cd /sys/fs/cgroup; if [ -f memory.max ]; then
	echo $(cat memory.max) $(($(cat memory.max) + $(cat memory.swap.max))) $(cut -d' ' -f1 cpu.max) $(cat pids.max)
else echo $(cat memory/memory.limit_in_bytes memory/memory.memsw.limit_in_bytes cpu/cpu.cfs_quota_us pids/pids.max); fi`

// limitsOf reads them among the container's mounts on the host if gVisor, which shows no cgroups, is in between.
func limitsOf(t *testing.T, name string) rig.Result {
	if check.IsUnderGvisor() {
		pid := check.OK(t, inspect(t, name, "{{.State.Pid}}"))
		return rig.Run("nsenter", "--mount", "--target", pid, "/bin/sh", "-c", "PATH=/bin; "+readLimits)
	}
	return docker(t, "exec", name, "sh", "-c", readLimits)
}

func TestDockerManagesARunningContainerAsWithRunc(t *testing.T) {
	const state = "{{.State.Status}} {{.State.ExitCode}}"
	for name, c := range map[string]struct {
		want string
		do   func(t *testing.T, name string) []rig.Result
	}{
		"exec": {"0|1000 b /tmp|\n9||e", func(t *testing.T, name string) []rig.Result {
			return []rig.Result{
				docker(t, "exec", "-u", "1000", "-e", "A=b", "-w", "/tmp", name, "sh", "-c", "echo $(id -u) $A $PWD"),
				docker(t, "exec", name, "sh", "-c", "echo e >&2; exit 9"), docker(t, "exec", name, "ls", "/proc/self/fd"),
			}
		}},
		"logs and top": {"0|waiting|\n0|probe wait|", func(t *testing.T, name string) []rig.Result {
			top := docker(t, "top", name, "-o", "pid,args")
			if check.IsUnderGvisor() { // the host has only gVisor's own processes
				check.OK(t, top)
				top = docker(t, "exec", name, "sh", "-c", "ps -o pid,args | head -2")
			}
			top.Stdout = strings.Join(strings.Fields(top.Stdout)[3:], " ")
			return []rig.Result{docker(t, "logs", name), top}
		}},
		"pause": {"0|paused 0|\n0|running 0|", func(t *testing.T, name string) []rig.Result {
			check.OK(t, docker(t, "pause", name))
			paused := inspect(t, name, state)
			check.OK(t, docker(t, "unpause", name))
			return []rig.Result{paused, inspect(t, name, state), docker(t, "exec", name, "true")}
		}},
		"update and stats": {"0|67108864 67108864 50000 200|\n0|67108864 67108864 150000 200|\n0|64MiB|", func(t *testing.T, name string) []rig.Result {
			check.OK(t, docker(t, "update", "--memory", "64m", "--memory-swap", "64m", "--cpus", "0.5", "--pids-limit", "200", name))
			first := limitsOf(t, name)
			second := []string{"update", "--cpus", "1.5", name}
			if strings.HasPrefix(name, "runc") { // under Docker 20.10 on cgroup v2, it fails unless it is told the memory again
				second = append(second, "--memory", "64m", "--memory-swap", "64m")
			}
			check.OK(t, docker(t, second...))
			stats := docker(t, "stats", "--no-stream", "--format", "{{.MemUsage}}", name)
			_, stats.Stdout, _ = strings.Cut(stats.Stdout, " / ")
			return []rig.Result{first, limitsOf(t, name), stats}
		}},
		"cp, diff and commit": {"0|copied|\n0|A /file|\n0|copied|", func(t *testing.T, name string) []rig.Result {
			dir := t.TempDir()
			check.NoError(t, os.WriteFile(dir+"/in", []byte("copied"), 0o644))
			check.OK(t, docker(t, "cp", dir+"/in", name+":/file"))
			check.OK(t, docker(t, "cp", name+":/file", dir+"/out"))
			check.OK(t, docker(t, "commit", name, name))
			return []rig.Result{rig.Run("cat", dir+"/out"), docker(t, "diff", name), docker(t, "run", "--rm", "--runtime", "hardened", name, "cat", "/file")}
		}},
		"restart and stop": {"0|waiting\nok\nwaiting\nok|\n0|exited 0|", func(t *testing.T, name string) []rig.Result {
			check.OK(t, docker(t, "restart", name))
			check.Eventually(t, "ok\nwaiting", func() string { return docker(t, "logs", name).Stdout })
			check.OK(t, docker(t, "stop", name))
			return []rig.Result{docker(t, "logs", name), inspect(t, name, state)}
		}},
		"kill": {"0|137|\n0|exited 137|", func(t *testing.T, name string) []rig.Result {
			check.OK(t, docker(t, "kill", name))
			return []rig.Result{docker(t, "wait", name), inspect(t, name, state)}
		}},
		"rm while paused": {"0||", func(t *testing.T, name string) []rig.Result {
			check.OK(t, docker(t, "pause", name))
			check.OK(t, docker(t, "rm", "--force", name))
			return []rig.Result{docker(t, "ps", "--all", "--quiet", "--filter", "name="+name)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			sameAsRunc(t, c.want, func(t *testing.T, runtime string) string {
				return transcript(c.do(t, dockerStart(t, runtime, "", "probe", "wait"))...)
			})
		})
	}
}

func TestWhyFollowsADockerContainerThroughItsLife(t *testing.T) {
	name := dockerStart(t, "hardened", "", "probe", "wait")
	id := check.OK(t, inspect(t, name, "{{.Id}}"))
	for _, query := range []string{name, id, id[:12]} {
		check.Equal(t, "id", check.Verdict(t, query, record.Running).ID, id)
	}
	check.OK(t, docker(t, "stop", name))
	check.Equal(t, "exit code", *check.Verdict(t, name, record.Exited).ExitCode, 0)
	check.OK(t, docker(t, "start", name))
	check.Verdict(t, name, record.Running)
	check.OK(t, docker(t, "rm", "--force", name))
	check.Equal(t, "exit code", *check.Verdict(t, name, record.Signaled).ExitCode, 137)
	check.Contains(t, check.OK(t, hardened("why")), name, "SIGKILL")
}

func TestDockerRestartKeepsContainersAndTheirFloor(t *testing.T) {
	name := dockerStart(t, "hardened", "", "probe", "wait")
	before := check.OK(t, inspect(t, name, "{{.State.Pid}}"))
	check.NoError(t, rig.RestartDocker(check.Must(dockerd())(t)))
	check.Prints(t, inspect(t, name, "{{.State.Pid}}"), before)
	check.Prints(t, docker(t, "exec", name, "sh", "-c", "probe mount; probe connect tcp "+server4), "EPERM\nEPERM")
	docker(t, "exec", name, "probe", "call", "init_module")
	check.Verdict(t, name, record.PolicyViolation)
}
