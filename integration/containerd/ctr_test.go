//go:build lane

// Package containerd tests the runtime under containerd 2's own client. The Kubernetes lane and critest cover its CRI.
package containerd

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var (
	fixture rig.Fixture
	daemon  *rig.Containerd
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp("containerd")
	var err error
	daemon, err = rig.StartContainerd(fixture.Root, "")
	rig.OrExit(err)
	os.Exit(m.Run())
}

func ctr(words string, more ...string) rig.Result {
	return rig.Run("ctr", append(strings.Fields(words), more...)...)
}

func run(runtime, options, name string, command ...string) rig.Result {
	binary := map[string]string{"runc": rig.Runc, "hardened": rig.Hardened}[runtime]
	return ctr("run --runc-binary "+binary+" "+options, slices.Concat([]string{rig.CRIImage, name}, command)...)
}

func TestFourProtections(t *testing.T) {
	options := "--rm --with-ns network:" + fixture.LAN.Path + " --mount type=bind,src=/etc/resolv.conf,dst=/etc/resolv.conf,options=rbind:ro"
	check.FourProtections(t, fixture.Outside, func(_ *testing.T, runtime, script string) (string, string) {
		name := check.UniqueName("ctr")
		result := run(runtime, options, name, "sh", "-c", script)
		return name, result.Stdout + result.Stderr
	})
}

func TestLifecycle(t *testing.T) {
	for _, runtime := range []string{"runc", "hardened"} {
		t.Run(runtime, func(t *testing.T) {
			result := run(runtime, "--rm", check.UniqueName("ctr"), "sh", "-c", "echo out; exit 7")
			check.Equal(t, "result", [2]any{result.Stdout, result.Code}, [2]any{"out", 7})
			check.Fails(t, run(runtime, "--rm", check.UniqueName("ctr"), "nope"), "executable file not found")

			name := check.UniqueName("ctr")
			status := func() string {
				return strings.Join(strings.Fields(rig.Run("sh", "-c", "ctr tasks list | grep "+name).Stdout), " ")
			}
			check.OK(t, run(runtime, "--detach --null-io --memory-limit 67108864", name, "probe", "wait"))
			piped := exec.Command("ctr", "tasks", "exec", "--exec-id", "one", name, "head", "-n1")
			piped.Stdin = strings.NewReader("piped\n")
			check.Prints(t, rig.RunCmd(piped), "piped")
			check.Equal(t, "processes", strings.Count(check.OK(t, ctr("tasks ps", name)), "\n"), 1)
			check.Contains(t, check.OK(t, ctr("tasks metrics --format json", name)), "67108864")
			check.OK(t, ctr("tasks pause", name))
			check.Contains(t, status(), "PAUSED")
			check.OK(t, ctr("tasks resume", name))
			check.NoError(t, daemon.Restart())
			check.Contains(t, status(), "RUNNING")
			check.OK(t, ctr("tasks kill", name))
			check.Eventually(t, "STOPPED", status)
			check.OK(t, ctr("tasks delete", name))
			check.OK(t, ctr("containers delete", name))
			if runtime == "hardened" {
				check.Verdict(t, name, record.Exited)
			}
		})
	}
}

func TestRefusalsReachTheUser(t *testing.T) {
	for options, want := range map[string]string{
		"--privileged": "a privileged container", "--net-host": "the host's network namespace",
		"--mount type=bind,src=" + rig.ContainerdSocket + ",dst=/s,options=rbind": "the engine's socket",
		"--annotation hardened.profile=debug":                                     "not selectable",
	} {
		check.Fails(t, run("hardened", "--rm "+options, check.UniqueName("ctr"), "true"), want)
	}
}
