package gvisor

import (
	"encoding/json"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/node/runsc"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func TestGvisorItselfIsConfined(t *testing.T) {
	check.UnderGvisor(t)
	id := start(t, shell(t, "exec sleep 600"))
	var pids []int
	check.NoError(t, json.Unmarshal([]byte(check.OK(t, hardened("ps", "--format", "json", id))), &pids))
	namespace := func(process, kind string) string { link, _ := os.Readlink(process + "/ns/" + kind); return link }
	var commands string
	for _, pid := range pids {
		process := fmt.Sprint("/proc/", pid)
		commands += read(process + "/cmdline")
		threads, _ := filepath.Glob(process + "/task/*")
		for _, thread := range threads {
			status, cgroups, network := read(thread+"/status"), read(thread+"/cgroup"), namespace(thread, "net")
			users := namespace(thread, "user")
			if network == "" || users == "" {
				continue // it has ended
			}
			check.Contains(t, status, "NoNewPrivs:\t1", "Seccomp:\t2")
			check.Contains(t, cgroups[strings.LastIndex(cgroups, "0::"):], id)
			check.Equal(t, thread+" is in the host's network", network == namespace("/proc/self", "net"), false)
			if users == namespace("/proc/self", "user") {
				check.Contains(t, status, "CapPrm:\t0000000000000000")
			}
		}
		if strings.HasPrefix(read(process+"/cmdline"), "runsc-sandbox") {
			check.Prints(t, rig.Run("ls", process+"/root"), "etc\nproc")
			if mounts := read(process + "/mountinfo"); strings.Contains(mounts, " /proc ") { // newer ones keep none
				check.Contains(t, mounts, " /proc/sys ro,")
			}
			check.Equal(t, "its control socket is in the container's network", strings.Contains(read(process+"/net/unix"), "runsc-sandbox"), false)
		}
	}
	check.Contains(t, commands, "runsc-sandbox", "runsc-gofer")
	check.Equal(t, "the workload is a process of the host", strings.Contains(commands, "sleep"), false)
}

func TestARequestCannotSteerRunsc(t *testing.T) {
	check.UnderGvisor(t)
	spec := shell(t, "probe connect tcp "+rig.Server4+":7; ls /link/")
	rig.JoinNamespace(spec, specs.NetworkNamespace, fixture.LAN.Path)
	spec.Process.Env = append(spec.Process.Env, "GOMAXPROCS=nonsense", "TMPDIR=/missing")
	spec.Annotations["dev.gvisor.flag.network"], spec.Annotations["io.kubernetes.cri.container-type"] = "sandbox", "container"
	// Outside the image, this link would lead to runsc's own files.
	volume := t.TempDir()
	check.NoError(t, os.WriteFile(volume+"/mine", nil, 0o644))
	check.NoError(t, os.Symlink("/bundle", spec.Root.Path+"/link"))
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: volume, Destination: "/link", Options: []string{"rbind"}})
	check.Prints(t, control(t, spec), "ok\nmine")
	_, result := run(t, spec)
	check.Prints(t, result, "EPERM\nmine")
}

func TestNoProgramOfTheImageRunsOnTheHost(t *testing.T) {
	check.UnderGvisor(t)
	for want, change := range map[string]func(*specs.Spec){
		"a container without /proc": func(s *specs.Spec) { s.Mounts = s.Mounts[1:] },
		"a startContainer hook":     func(s *specs.Spec) { s.Hooks = &specs.Hooks{StartContainer: []specs.Hook{{Path: "/bin/true"}}} },
		"self/exe":                  func(s *specs.Spec) { s.Linux.MaskedPaths = []string{"/proc"} },
		"would cover /dev/.hardened": func(s *specs.Spec) {
			s.Mounts = append(s.Mounts, specs.Mount{Source: t.TempDir(), Destination: "/dev/.hardened", Options: []string{"rbind"}})
		},
	} {
		spec := shell(t, "echo ran")
		change(spec)
		check.Prints(t, control(t, spec), "ran")
		_, result := run(t, spec)
		check.Fails(t, result, want)
		check.Equal(t, "output", result.Stdout, "")
	}
}

func TestAProfileThatCannotBeEnforcedIsRefusedByName(t *testing.T) {
	check.UnderGvisor(t)
	check.NodeConfig(t, "selectable = ['judge']")
	spec := shell(t, "echo ran")
	spec.Annotations["hardened.profile"], spec.Process.Rlimits = "judge", nil
	id, result := run(t, spec)
	check.Fails(t, result, `refused require.one_program under isolation = "gvisor"`, `set isolation = "namespaces" under [profiles.judge]`)
	check.Verdict(t, id, record.Refused)
}

func TestAMissingRunscIsRefusedAndDoctorSaysSo(t *testing.T) {
	check.NodeConfig(t, "selectable = ['agent-gvisor']")
	spec := shell(t, "echo ran")
	spec.Annotations["hardened.profile"] = "agent-gvisor"
	_, result := run(t, spec)
	check.Prints(t, result, "ran")

	for program, err := runsc.Find(); err == nil; program, err = runsc.Find() {
		check.NoError(t, unix.Mount(os.DevNull, program, "", unix.MS_BIND, "")) // in the private host alone
		t.Cleanup(func() { check.NoError(t, unix.Unmount(program, unix.MNT_DETACH)) })
	}
	id, result := run(t, spec)
	check.Fails(t, result, "refused the profile agent-gvisor", "runsc is neither", "apt install runsc")
	check.Equal(t, "output", result.Stdout, "")
	check.Verdict(t, id, record.Refused)
	check.Contains(t, hardened("doctor").Stdout, "every container of agent-gvisor is refused", "apt install runsc")
}

func TestSetuidProgramsGainNothing(t *testing.T) {
	check.UnderGvisor(t)
	spec := shell(t, "probe call setuid 0")
	spec.Process.User.UID = 1000
	check.NoError(t, os.Chmod(spec.Root.Path+"/bin/probe", 0o755|os.ModeSetuid))
	check.Prints(t, control(t, spec), "ok")
	_, result := run(t, spec)
	check.Prints(t, result, "EPERM")
}

func TestTheLifeOfAContainerWithNoEngine(t *testing.T) {
	check.UnderGvisor(t)
	spec, id := shell(t, "exec probe serve 80"), check.UniqueName("life")
	spec.Process.User.Umask, spec.Process.Cwd, spec.Root.Readonly = new(uint32(0o027)), "/not/yet", true
	status := func() string { return hardened("state", id).Stdout }
	t.Cleanup(func() { hardened("delete", "--force", id) })
	check.OK(t, hardened("create", "--bundle", check.Must(rig.WriteBundle(spec))(t), id))
	check.Contains(t, status(), `"created"`)
	check.Fails(t, hardened("exec", id, "true"), "refused an exec before the start")
	check.OK(t, hardened("start", id))
	check.Eventually(t, "ok", func() string { return hardened("exec", id, "probe", "connect", "tcp", "127.0.0.1:80").Stdout })
	check.Prints(t, hardened("exec", id, "sh", "-c", "umask; pwd"), "0027\n/not/yet")
	check.Contains(t, check.OK(t, hardened("list")), id)
	check.Contains(t, check.OK(t, hardened("events", "--stats", id)), `"limit":536870912`)
	check.OK(t, hardened("pause", id))
	check.Contains(t, status(), `"paused"`)
	check.OK(t, hardened("resume", id))
	check.Fails(t, hardened("update", "--pids-limit", "20", id), "refused limits.tasks below 128")

	// What is sent to an exec's process on the host reaches its command.
	commands := func() string {
		return check.OK(t, hardened("exec", id, "sh", "-c", "echo running $(pidof sleep | wc -w)"))
	}
	for _, signal := range []string{"TERM", "KILL"} {
		pidFile := filepath.Join(t.TempDir(), "pid")
		check.OK(t, hardened("exec", "--detach", "--pid-file", pidFile, id, "sleep", "600"))
		check.Eventually(t, "running 1", commands)
		check.OK(t, rig.Run("kill", "-s", signal, read(pidFile)))
		check.Eventually(t, "running 0", commands)
	}
	preserving := exec.Command(rig.Hardened, "exec", "--preserve-fds", "1", id, "true")
	preserving.ExtraFiles = []*os.File{os.Stdin}
	check.Fails(t, rig.RunCmd(preserving), "refused the further descriptor 3")

	check.OK(t, hardened("kill", id))
	check.Equal(t, "exit code", *check.Verdict(t, id, record.Exited).ExitCode, 0)
	check.OK(t, hardened("delete", id))
	check.Equal(t, "gVisor's processes that are left", rig.Run("pgrep", "-f", "^runsc-").Stdout, "")
}

// A pod's shim goes on creating containers after its file has been replaced.
func TestAProgramThatWasUpgradedStillStartsGvisor(t *testing.T) {
	check.UnderGvisor(t)
	start(t, shell(t, "sleep 600")) // and so the monitor
	const upgrade = `cp "$1" "$0" && exec 9<"$0" && rm "$0" && cp "$1" "$0" && exec /proc/self/fd/9 run --bundle "$2" "$3"`
	bundle := check.Must(rig.WriteBundle(shell(t, "echo ran")))(t)
	check.Prints(t, rig.Run("sh", "-c", upgrade, t.TempDir()+"/hardened", rig.Hardened, bundle, check.UniqueName("upgraded")), "ran")
}
