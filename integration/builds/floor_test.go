//go:build lane

package builds

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const echo = rig.Server4 + ":" + rig.EchoPort

func TestAStepReachesOnlyWhatIsAllowed(t *testing.T) {
	const dockerfile = start + "RUN probe connect tcp " + echo + " && probe lookup other.example.com\n"
	withEach(t, func(t *testing.T, b *builder) {
		check.Equal(t, "under runc", b.control(t, dockerfile).succeeded(t), "ok\nok")
		fixture.Outside.Asked()
		check.Contains(t, b.build(t, dockerfile).succeeded(t), "EPERM\nNXDOMAIN\n",
			"hardened: denied dns: other.example.com", "hardened: denied network: ")
		lacks(t, strings.Join(fixture.Outside.Asked(), " "), "other.example.com")
		applyFix(t)
		check.Equal(t, "after the fix", b.build(t, dockerfile).succeeded(t), "ok\nok")
	})
}

func TestAStepThatReplacesBuildKitsMountsIsStillAStep(t *testing.T) {
	const dockerfile = start + "RUN --mount=type=secret,id=key,target=/etc/hosts " +
		"--mount=type=secret,id=key,target=/etc/resolv.conf cat /etc/hosts\n"
	withEach(t, func(t *testing.T, b *builder) {
		check.Equal(t, "the output", b.build(t, dockerfile, secret(t)).succeeded(t), "the key")
		check.Equal(t, "the step", check.Must(rig.Why("build"))(t).Step, "cat ...")
	})
}

// The docs say so.
func TestWhatBuildKitFetchesItselfIsNotFiltered(t *testing.T) {
	withEach(t, func(t *testing.T, b *builder) {
		printed := b.build(t, start+"ADD http://other.example.com/hello /\nRUN cat /hello\n").succeeded(t)
		check.Equal(t, "the output", printed, "hello from the mock")
	})
}

func TestAStepWithoutANetworkHasNone(t *testing.T) {
	const dockerfile = start + "RUN --network=none ! wget -q http://packages.example.com/hello 2>/dev/null && " +
		"ls /sys/class/net | grep -e lo -e eth\n"
	withEach(t, func(t *testing.T, b *builder) {
		check.Equal(t, "the output", b.checkSameImage(t, dockerfile), "lo")
	})
}

func TestAStepIsKilledAtItsLimitsAndSaysSo(t *testing.T) {
	const dockerfile = start + `RUN ["probe", "allocate", "96"]` + "\n"
	check.NodeConfig(t, config+`limits.memory = "64MiB"`)
	withEach(t, func(t *testing.T, b *builder) {
		b.control(t, dockerfile).succeeded(t)
		killed := b.build(t, dockerfile)
		check.Fails(t, killed.Result)
		check.Contains(t, killed.printed(), "hardened: killed (memory_exceeded)", "run: hardened why ")
		lacks(t, check.Verdict(t, "build", record.MemoryExceeded).Hint, "--memory")
		applyFix(t)
		b.build(t, dockerfile).succeeded(t)
	})
}

func TestAStepHasTheFilterAndGainsNoPrivileges(t *testing.T) {
	const dockerfile = start + "RUN grep NoNewPrivs /proc/self/status; probe call ptrace\n"
	withEach(t, func(t *testing.T, b *builder) {
		control := b.control(t, dockerfile).succeeded(t)
		check.Contains(t, control, "NoNewPrivs:\t0")
		lacks(t, control, "EPERM")
		check.Contains(t, b.build(t, dockerfile).succeeded(t), "NoNewPrivs:\t1", "denied syscall: ptrace")
		applyFix(t)
		lacks(t, b.build(t, dockerfile).succeeded(t), "denied")
	})
}

func TestWhatBuildKitItselfDeniesHasNoFix(t *testing.T) {
	withEach(t, func(t *testing.T, b *builder) {
		b.build(t, start+"RUN probe call keyctl; probe call unshare; probe mount\n")
		why := check.OK(t, hardened("why"))
		check.Contains(t, why, "no profile can permit it")
		lacks(t, why, "--cap-add", "--security-opt")
	})
}

func TestWhyFindsTheStepThatFailed(t *testing.T) {
	const dockerfile = `FROM scratch AS slow
COPY --from=root / /
RUN sleep 600
FROM scratch AS failing
COPY --from=root / /
RUN sleep 3; KEY="hunter two" wget --header "Key: swordfish" http://other.example.com/ && true
FROM scratch
COPY --from=slow /bin/sh /one
COPY --from=failing /bin/sh /other
`
	withEach(t, func(t *testing.T, b *builder) {
		failed := b.build(t, dockerfile)
		check.Fails(t, failed.Result)
		id := regexp.MustCompile(`run: hardened why (\w+)`).FindStringSubmatch(failed.printed())
		if id == nil {
			t.Fatalf("the output names no step: %v", failed)
		}
		awaitNothingLeft(t)
		for _, args := range [][]string{{"why"}, {"why", "build"}, {"why", id[1]}} {
			check.Contains(t, check.OK(t, hardened(args...)), "Step       sleep ... ; ... wget ... && true\n",
				"dns: other.example.com", "hardened why --fix "+id[1])
		}
		check.Fails(t, rig.Run("grep", "-r", "-e", "hunter", "-e", "swordfish", layout.RecordsDir))
	})
}

func awaitNothingLeft(t *testing.T) {
	t.Helper()
	check.Eventually(t, "containers: []", func() string {
		return "containers: [" + check.OK(t, hardened("list", "--quiet")) + "]"
	})
}

func TestCancellingABuildEndsItsStep(t *testing.T) {
	withEach(t, func(t *testing.T, b *builder) {
		cmd, _ := b.command(t, start+"RUN sleep 601 & sleep 602\n")
		check.NoError(t, cmd.Start())
		sleeping := func() string { return "sleeping: " + rig.Run("pgrep", "-c", "-f", "^sleep 60[12]").Stdout }
		check.Eventually(t, "sleeping: 2", sleeping)
		id := check.Verdict(t, "build", record.Running).ID
		check.NoError(t, cmd.Process.Signal(os.Interrupt))
		_ = cmd.Wait()
		check.Eventually(t, "sleeping: 0", sleeping)
		awaitNothingLeft(t)
		check.Equal(t, "the step that why means", check.Verdict(t, "build", record.Signaled).ID, id)
	})
}

func TestARunningStepCanBeAllowedAHost(t *testing.T) {
	withEach(t, func(t *testing.T, b *builder) {
		cmd, _ := b.command(t, start+"RUN until probe connect tcp "+echo+" | grep ok; do sleep 2; done\n")
		check.NoError(t, cmd.Start())
		check.Eventually(t, "for this container, run", func() string { return hardened("why", "build").Stdout })
		check.OK(t, hardened("allow", "build", echo))
		check.NoError(t, cmd.Wait())
	})
}

func TestAStepGoesUnderItsCgroupParent(t *testing.T) {
	const dockerfile = start + "RUN sleep 603\n"
	for _, parent := range []string{"runners", "runners.slice:docker:"} { // the second is Docker's under systemd
		cmd, _ := docker.command(t, dockerfile, "--cgroup-parent", parent)
		check.NoError(t, cmd.Start())
		check.NoError(t, rig.Await(func() error { return rig.Run("pgrep", "-f", "^sleep 603").Err() }))
		pid := check.OK(t, rig.Run("pgrep", "-f", "^sleep 603"))
		check.Contains(t, check.OK(t, rig.Run("grep", "^0::", filepath.Join("/proc", pid, "cgroup"))), "/"+parent)
		check.Verdict(t, "build", record.Running)
		check.NoError(t, cmd.Process.Signal(os.Interrupt))
		_ = cmd.Wait()
		awaitNothingLeft(t)
	}
}

// A Dockerfile's first line can name an image that BuildKit runs to read it, and talks to over its stdio.
func TestAFrontendRunsUnderTheFloorToo(t *testing.T) {
	root := t.TempDir()
	check.NoError(t, rig.CopyProgram(rig.Built("buildkit/dockerfile-frontend"), root+"/frontend"))
	const script = `tar -C "$0" -c . | docker import --change 'ENTRYPOINT ["/frontend"]' ` +
		`--change 'LABEL moby.buildkit.frontend.caps=moby.buildkit.frontend.contexts' - frontend`
	check.OK(t, rig.RunCmd(exec.Command("sh", "-c", script, root)))
	check.Fails(t, docker.build(t, "# syntax=frontend\n"+start+"RUN wget http://other.example.com/\n").Result,
		"hardened: denied dns: other.example.com")
	check.Contains(t, check.OK(t, hardened("why")), "Step       wget ...")
	check.Contains(t, check.OK(t, hardened("audit", "--json")), `"step":"frontend"`)
}
