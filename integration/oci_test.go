package integration

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/fdpass"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

type ociState struct {
	PID    int
	Status string
	Bundle string
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	check.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func stateOf(t *testing.T, id string) ociState {
	t.Helper()
	return decode[ociState](t, check.OK(t, hardened("state", id)))
}

// Engines act on the exit code, and on certain words of the log's last error.
func TestCommandsAnswerAsRuncsDo(t *testing.T) {
	bundle, stateDir := bundleOf(t, rig.NewSpec(root, "sleep", "600")), t.TempDir()
	steps := []string{
		"list -q", "state c", "start c", "kill c", "delete c", "delete --force c", "exec c true", "create --bundle /nowhere/ a/b extra",
		"create --bundle " + bundle + " c", "create --bundle " + bundle + " c", "state c", "start c", "start c", "state c", "list -q", "delete c",
		"exec c sh -c exit\u00a05", "exec --cwd /tmp -e A=b,c -u 7:8 -g 9 c sh -c echo\u00a0$A\u00a0$PWD\u00a0$(id\u00a0-G)", "exec c nope", "exec c",
		"resume c", "pause c", "state c", "exec c true", "resume c", "kill c NOSUCH", "update --pids-limit 77 --memory 80m --memory-swap 80m --cpu-quota 30000 c",
		"exec c sh -c " + strings.ReplaceAll(readLimits, " ", "\u00a0"), "events --interval 0s c", "kill c kill", "await stopped",
		"kill c 9", "kill --all c 9", "start c", "exec c true", "pause c", "events c", "delete c", "delete --force c", "list -q",
	}
	play := func(runtime string) (lines []string) {
		t.Cleanup(func() { rig.Run(runtime, "--root", stateDir, "delete", "--force", "c") })
		for _, step := range steps {
			log := filepath.Join(t.TempDir(), "log.json")
			args := []string{"--root", stateDir, "--log", log, "--log-format", "json"}
			if step == "await stopped" {
				check.Eventually(t, "stopped", func() string { return rig.Run(runtime, append(args, "state", "c")...).Stdout })
				continue
			}
			for word := range strings.SplitSeq(step, " ") {
				args = append(args, strings.ReplaceAll(word, "\u00a0", " "))
			}
			result, lastError := rig.Run(runtime, args...), ""
			for line := range strings.Lines(string(check.Must(os.ReadFile(log))(t))) {
				if entry := decode[struct{ Level, Msg string }](t, line); entry.Level == "error" {
					lastError = strings.TrimPrefix(entry.Msg, filepath.Base(runtime))
				}
			}
			if strings.HasSuffix(step, "extra") { // the wording of usage is our own
				result.Stdout, lastError = "", ""
			} else if step == "state c" && result.Code == 0 {
				state := decode[map[string]any](t, result.Stdout)
				result.Stdout = fmt.Sprint(slices.Sorted(maps.Keys(state)), state["status"], state["bundle"], state["rootfs"])
			}
			lines = append(lines, fmt.Sprintf("%s: %d|%s|%s", step, result.Code, result.Stdout, lastError))
		}
		return lines
	}
	theirs := play(rig.Runc)
	for i, ours := range play(rig.Hardened) {
		check.Equal(t, "step", ours, theirs[i])
	}
}

func TestInspectionCommands(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	id, bundle := newID(t, rig.Hardened), bundleOf(t, rig.NewSpec(root, "sleep", "600"))
	before := string(check.Must(os.ReadFile(bundle + "/config.json"))(t))
	check.OK(t, hardened("run", id, "-d", "--pid-file", pidFile, "-b", bundle))
	pid := strconv.Itoa(stateOf(t, id).PID)
	check.Equal(t, "pid file", string(check.Must(os.ReadFile(pidFile))(t)), pid)
	check.Equal(t, "config.json", string(check.Must(os.ReadFile(bundle+"/config.json"))(t)), before)
	check.Prints(t, hardened("ps", "--format", "json", id), "["+pid+"]")
	check.Eventually(t, "sleep 600", func() string { return hardened("ps", id, "-o", "pid,args", "-e").Stdout })
	check.Contains(t, check.OK(t, hardened("list")), "ID", "OWNER", id, "running", bundle)
	check.Equal(t, "listed", decode[[]ociState](t, check.OK(t, hardened("list", "-f", "json")))[0].Status, "running")
	check.Contains(t, check.OK(t, hardened("events", "--stats", id)), `"type":"stats"`, `"limit":1024`, `"limit":536870912`)
	check.Contains(t, check.OK(t, hardened("features")), `"ociVersionMax"`, `"SCMP_ACT_ERRNO"`)
}

func TestEventsReportsAnOOMKillAndEndsWithTheContainer(t *testing.T) {
	id := start(t, probe("wait"), config(t, "profiles.default.limits.memory = '32m'")...)
	events := exec.Command(rig.Hardened, "events", "--interval", "50ms", id)
	lines := bufio.NewScanner(check.Must(events.StdoutPipe())(t))
	check.NoError(t, events.Start())
	lines.Scan()
	check.Contains(t, lines.Text(), `"stats"`)
	check.Equal(t, "exit code", hardened("exec", id, "probe", "allocate", "100").Code, 137)
	for lines.Scan() && !strings.Contains(lines.Text(), `"oom"`) {
		check.Contains(t, lines.Text(), `"stats"`)
	}
	check.OK(t, hardened("delete", "--force", id))
	for lines.Scan() {
		check.Contains(t, lines.Text(), id)
	}
	check.NoError(t, events.Wait())
}

func TestExampleSpecRunsAtATerminal(t *testing.T) {
	dir := t.TempDir()
	check.OK(t, hardened("spec", "--bundle", dir))
	check.Fails(t, hardened("spec", "--bundle", dir), "exists")
	spec := decode[specs.Spec](t, string(check.Must(os.ReadFile(dir+"/config.json"))(t)))
	spec.Root.Path, spec.Process.Args = root, []string{"sh", "-c", interactiveScript}
	check.Equal(t, "screen", atTerminal(t, exec.Command(rig.Hardened, "run", "-b", bundleOf(t, &spec), newID(t, rig.Hardened))), interactiveScreen)
	check.Equal(t, "screen", atTerminal(t, exec.Command(rig.Hardened, "exec", "-t", start(t, probe("wait")), "sh", "-c", interactiveScript)), interactiveScreen)
	check.Fails(t, hardened("create", "-b", bundleOf(t, &spec), newID(t, rig.Hardened)), "console socket")
}

func TestSignalsReachAForegroundContainer(t *testing.T) {
	cmd := exec.Command(rig.Hardened, "run", "-b", bundleOf(t, probe("wait")), newID(t, rig.Hardened))
	output := bufio.NewScanner(check.Must(cmd.StdoutPipe())(t))
	check.NoError(t, cmd.Start())
	output.Scan()
	check.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	output.Scan()
	check.Equal(t, "last line", output.Text(), "ok")
	check.NoError(t, cmd.Wait())
}

func TestPreservedDescriptorsAndNoOthersArePassedOn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	file := check.Must(os.Create(path))(t)
	defer file.Close()
	cmd := exec.Command(rig.Hardened, "run", "--preserve-fds", "1", "-b", bundleOf(t, shell("echo kept >&3; exec ls /proc/self/fd")), newID(t, rig.Hardened))
	cmd.ExtraFiles = []*os.File{file, file, file}
	check.Prints(t, rig.RunCmd(cmd), "0\n1\n2\n3\n4") // the last is the listing's own
	check.Equal(t, "content", string(check.Must(os.ReadFile(path))(t)), "kept\n")
	check.Fails(t, hardened("--log", path, "run", "--preserve-fds", "1", "-b", bundleOf(t, shell("true")), "none"), "cannot preserve descriptor 3")
}

func TestPidfdIsHandedOver(t *testing.T) {
	path := "/run/pidfd.sock"
	listener := check.Must(net.ListenUnix("unix", &net.UnixAddr{Name: path}))(t)
	defer listener.Close()
	id := newID(t, rig.Hardened)
	check.OK(t, hardened("create", "--pidfd-socket", path, "-b", bundleOf(t, probe("wait")), id))
	_, fds, err := fdpass.Receive(check.Must(listener.AcceptUnix())(t), make([]byte, 64))
	check.NoError(t, err)
	defer fdpass.CloseAll(fds)
	check.Contains(t, string(check.Must(os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", fds[0])))(t)), fmt.Sprintf("Pid:\t%d\n", stateOf(t, id).PID))
}

func TestRequestsHooksRunInOrder(t *testing.T) {
	dir := openDir(t)
	check.NoError(t, errors.Join(os.WriteFile(dir+"/order", nil, 0), os.Chmod(dir+"/order", 0o666)))
	hook := func(name, dir string) []specs.Hook {
		return []specs.Hook{{Path: "/bin/sh", Args: []string{"sh", "-c", fmt.Sprintf(`grep -q '"id"' && echo %s >>%s/order`, name, dir)}}}
	}
	spec := binding(shell("true"), dir, "/root")
	spec.Hooks = &specs.Hooks{
		Prestart: hook("prestart", dir), CreateRuntime: hook("createRuntime", dir), CreateContainer: hook("createContainer", dir), //nolint:staticcheck // Docker sends it
		StartContainer: hook("startContainer", "/root"), Poststart: hook("poststart", dir), Poststop: hook("poststop", dir),
	}
	result, _ := run(t, spec)
	check.OK(t, result)
	order := strings.Fields(string(check.Must(os.ReadFile(dir + "/order"))(t)))
	slices.Sort(order[3:5]) // these two run side by side
	check.Equal(t, "order", strings.Join(order, " "), "prestart createRuntime createContainer poststart startContainer poststop")
}

func TestReadinessReachesTheServiceManager(t *testing.T) {
	manager := check.Must(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "/run/manager.sock"}))(t)
	defer manager.Close()
	defer os.Remove("/run/manager.sock")
	heard := make(chan string, 2)
	go func() {
		for buffer := make([]byte, 256); ; {
			size, err := manager.Read(buffer)
			if err != nil {
				return
			}
			heard <- string(buffer[:size])
		}
	}()
	id, spec := newID(t, rig.Hardened), probe("notify")
	spec.Mounts = append(spec.Mounts, specs.Mount{Destination: "/run", Type: "tmpfs"})
	spec.Root.Readonly = false
	cmd := exec.Command(rig.Hardened, "run", "-d", "-b", bundleOf(t, spec), id)
	cmd.Env = append(os.Environ(), "NOTIFY_SOCKET=/run/manager.sock")
	check.OK(t, rig.RunCmd(cmd))
	select {
	case message := <-heard:
		check.Equal(t, "message", message, fmt.Sprintf("MAINPID=%d\nREADY=1\n", stateOf(t, id).PID))
	case <-time.After(rig.Patience()):
		t.Error("nothing was heard")
	}
}

func TestUserNamespaceWorksAndCanBeRequired(t *testing.T) {
	spec := rig.WithoutSudo(shell("cat /proc/self/uid_map | xargs; probe mount; probe survive call init_module"))
	spec.Linux.Namespaces = append(spec.Linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace})
	spec.Linux.UIDMappings = []specs.LinuxIDMapping{{HostID: 100000, Size: 65536}}
	spec.Linux.GIDMappings = spec.Linux.UIDMappings
	required := config(t, "profiles.default.require.user_namespace = true")
	result, id := run(t, spec, required...)
	check.Equal(t, "output", result.Stdout, "0 100000 65536\nEPERM")
	check.Verdict(t, id, record.PolicyViolation)

	spec.Linux.UIDMappings = []specs.LinuxIDMapping{{HostID: 0, Size: 65536}}
	result, _ = run(t, spec, required...)
	check.Fails(t, result, "refused a container whose users include the host's root")
	if result, _ = run(t, shell("true"), required...); rig.IsUnderWorkspace {
		check.OK(t, result) // a private one will do
	} else {
		check.Fails(t, result, "requires a user namespace")
	}
}

func TestUnsupportedUsesSaySo(t *testing.T) {
	for _, args := range [][]string{{"checkpoint", "--image-path", "x", "c"}, {"restore", "c"}, {"--rootless", "true", "list"}, {"spec", "--rootless"}} {
		check.Fails(t, hardened(args...), "not supported")
	}
	program := filepath.Join(root, "hardened") // somewhere that any user can reach
	check.NoError(t, rig.CopyProgram(rig.Hardened, program))
	defer os.Remove(program)
	check.OK(t, hardened("why", start(t, probe("wait"))))
	for args, want := range map[string]string{"run c": "rootless containers are not supported", "why c": "as root"} {
		cmd := exec.Command(program, strings.Fields(args)...)
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534}}
		check.Fails(t, rig.RunCmd(cmd), want)
	}
}
