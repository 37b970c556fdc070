//go:build lane

// Package podman tests the runtime under Podman, as root.
package podman

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
)

// The limits are within what a machine without CAP_SYS_RESOURCE can grant, which Podman's own are not.
const podmanConfig = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
`

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	archive, err := rig.SaveImage(fixture.Root, rig.CRIImage, "sh")
	rig.OrExit(errors.Join(err, os.MkdirAll("/etc/containers", 0o755), os.WriteFile("/etc/containers/containers.conf", []byte(podmanConfig), 0o644)))
	rig.OrExit(podman("runc", "load --input", archive).Err())
	os.Exit(m.Run())
}

func podman(runtime, words string, more ...string) rig.Result {
	binary := map[string]string{"runc": rig.Runc, "hardened": rig.Hardened}[runtime]
	return rig.Run("podman", slices.Concat([]string{"--runtime", binary}, strings.Fields(words), more)...)
}

func TestFourProtections(t *testing.T) {
	check.FourProtections(t, fixture.Outside, func(t *testing.T, runtime, script string) (string, string) {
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
