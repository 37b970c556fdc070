//go:build lane

// Package podman tests the runtime under Podman, as root.
package podman

import (
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	engineConfig = `[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file" # the default is in /dev/shm, which the whole machine shares
[engine.runtimes]
hardened = [%q]
`
	// Podman's own limits are requests: 2,048 tasks, and rlimits that runc cannot set without CAP_SYS_RESOURCE.
	modestLimits = `[containers]
pids_limit = 0
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
`
	configFile = "/etc/containers/containers.conf"
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	archive, err := rig.SaveImage(fixture.Root, rig.CRIImage, "sh")
	rig.OrExit(errors.Join(err, os.MkdirAll("/etc/containers", 0o755), configure(modestLimits)))
	rig.OrExit(os.Chdir(os.TempDir())) // conmon leaves a file in its working folder after an OOM kill
	rig.OrExit(podman("runc", "load --input", archive).Err())
	os.Exit(m.Run())
}

func configure(more string) error {
	return os.WriteFile(configFile, fmt.Appendf(nil, engineConfig+more, rig.Hardened), 0o644)
}

func podman(runtime, words string, more ...string) rig.Result {
	binary := map[string]string{"runc": rig.Runc, "hardened": rig.Hardened}[runtime]
	return rig.Run("podman", slices.Concat([]string{"--runtime", binary}, strings.Fields(words), more)...)
}

// conmon does not wait for the end of the output, so the line that follows a kill may be lost.
func TestFourProtections(t *testing.T) {
	check.FourProtectionsWithoutLastWord(t, fixture.Outside, func(t *testing.T, runtime, script string) (string, string) {
		idFile := t.TempDir() + "/id"
		result := podman(runtime, "run --pull never --security-opt seccomp=unconfined --cidfile", idFile, rig.CRIImage, "sh", "-c", script)
		return string(check.Must(os.ReadFile(idFile))(t)), result.Stdout + result.Stderr
	})
}

func TestLifecycle(t *testing.T) {
	for _, runtime := range []string{"runc", "hardened"} {
		t.Run(runtime, func(t *testing.T) {
			do := func(words string, more ...string) rig.Result { return podman(runtime, words, more...) }
			check.Equal(t, "exit code", do("run --rm --pull never", rig.CRIImage, "nope").Code, 127)
			check.Prints(t, do("run --rm --pull never --tty --uidmap 0:100000:65536", rig.CRIImage, "sh", "-c", "test -t 1 && xargs </proc/self/uid_map"), "0 100000 65536")

			id := check.OK(t, do("run --detach --pull never --publish 7007:7", rig.CRIImage, "probe", "serve", "7"))
			check.Eventually(t, "waiting", func() string { return do("logs", id).Stdout })
			check.Prints(t, rig.Run(rig.Probe, "connect", "tcp", "203.0.113.1:7007"), "ok")
			check.Prints(t, do("exec --user 1000", id, "id", "-u"), "1000")
			check.Contains(t, check.OK(t, do("top", id)), "probe serve")
			for _, verb := range []string{"pause", "unpause", "update --memory 64m", "stop"} {
				check.OK(t, do(verb, id))
			}
			check.Prints(t, do("wait", id), "0")
			check.OK(t, do("rm", id))
			if runtime == "hardened" {
				check.Equal(t, "memory", check.Verdict(t, id, record.Exited).Limits.Memory, 64<<20)
			}
		})
	}
}

func TestRefusalsReachTheUser(t *testing.T) {
	for options, want := range map[string]string{"--privileged": "a privileged container", "--network host": "the host's network namespace"} {
		check.Fails(t, podman("hardened", "run --rm --pull never "+options, rig.CRIImage, "true"), want)
	}
}

func TestByNameWithPodmansOwnLimits(t *testing.T) {
	check.NoError(t, configure(""))
	t.Cleanup(func() { check.NoError(t, configure(modestLimits)) })
	check.NodeConfig(t, `selectable = ["debug"]`)
	id := check.OK(t, rig.Run("podman", "run", "--runtime=hardened", "--annotation=hardened.profile=debug", "--detach", "--pull=never", rig.CRIImage, "probe", "wait"))
	report := check.Verdict(t, id, record.Running)
	check.Equal(t, "profile", report.Profile, "debug")
	check.Equal(t, "tasks", report.Limits.Tasks, 2048)
	// Podman remembers a container's runtime.
	check.Prints(t, rig.Run("podman", "exec", id, "probe", "connect", "tcp", rig.Server4+":7"), "EPERM")
	check.OK(t, rig.Run("podman", "rm", "--force", id))
}

func TestARequiredUserNamespace(t *testing.T) {
	check.NodeConfig(t, "profiles.default.require.user_namespace = true")
	for _, file := range []string{"/etc/subuid", "/etc/subgid"} {
		check.NoError(t, os.WriteFile(file, []byte("containers:200000:65536\n"), 0o644))
	}
	check.Prints(t, podman("hardened", "run --rm --pull never --userns auto", rig.CRIImage, "awk", "{ print $2 }", "/proc/self/uid_map"), "200000")
	check.Fails(t, podman("hardened", "run --rm --pull never", rig.CRIImage, "true"), "requires a user namespace")
}
