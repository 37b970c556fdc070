package shim

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"strings"
	"sync"
	"testing"
)

func TestFourProtections(t *testing.T) {
	options := "--rm --with-ns network:" + fixture.LAN.Path + " --mount type=bind,src=/etc/resolv.conf,dst=/etc/resolv.conf,options=rbind:ro"
	check.FourProtections(t, fixture.Outside, func(t *testing.T, runtime, script string) (string, string) {
		k := newTask(t, runtime)
		result := k.run(options, "sh", "-c", script)
		return k.id, result.Stdout + result.Stderr
	})
}

func TestLifecycle(t *testing.T) {
	underBoth(t, func(t *testing.T, runtime string) {
		result := newTask(t, runtime).run("--rm", "sh", "-c", "echo out; echo err >/dev/stderr; exit 7")
		check.Equal(t, "result", [3]any{result.Stdout, result.Stderr, result.Code}, [3]any{"out", "err", 7})
		check.Fails(t, newTask(t, runtime).run("--rm", "nope"), "executable file not found")

		k := newTask(t, runtime).start("--memory-limit 67108864")
		check.Equal(t, "an exec's exit code", k.exec("sh", "-c", "kill -TERM $$").Code, 143)
		check.Fails(t, k.exec("nope"), "executable file not found")
		check.Equal(t, "processes", strings.Count(check.OK(t, ctr("tasks ps", k.id)), "\n"), 1)
		check.Contains(t, check.OK(t, ctr("tasks metrics --format json", k.id)), "67108864")
		check.Fails(t, ctr("tasks delete", k.id), "failed precondition")
		check.OK(t, ctr("tasks pause", k.id))
		check.Contains(t, k.status(), "PAUSED")
		check.Fails(t, k.exec("true"), "paused")
		check.OK(t, ctr("tasks resume", k.id))
		check.NoError(t, daemon.Restart())
		check.Contains(t, k.status(), "RUNNING")
		check.OK(t, ctr("tasks pause", k.id))
		check.OK(t, ctr("tasks kill -s KILL", k.id))
		check.Eventually(t, "STOPPED", k.status)
		check.Fails(t, ctr("tasks kill", k.id), "not found")
		check.Fails(t, k.exec("true"), "stopped")
		check.Contains(t, ctr("tasks delete", k.id).Stderr, "137")
	})
}

func TestRefusalsReachTheUser(t *testing.T) {
	for options, want := range map[string]string{
		"--privileged": "a privileged container", "--annotation hardened.profile=debug": "not selectable",
		"--mount type=bind,src=" + rig.Shim + ",dst=/s,options=rbind": "hardened's own", "--runtime-config-path /mine.toml": "takes no runtime options",
	} {
		k := newTask(t, "hardened")
		check.Fails(t, k.run("--rm "+options, "true"), want)
		checkNothingIsLeft(t, k)
	}
	check.Fails(t, ctr("tasks checkpoint", newTask(t, "hardened").start("").id), "would not be under the monitor")
}

func TestTheShimsNamePinsAProfile(t *testing.T) {
	k := newTask(t, pin(t, "compile")).start("--annotation hardened.profile=default")
	check.Equal(t, "profile", check.Verdict(t, k.id, record.Running).Profile, "compile")
}

func TestTheLastWordComesBeforeTheExit(t *testing.T) {
	check.NodeConfig(t, "profiles.default.limits.wall_time = '100ms'")
	for range 3 {
		check.Contains(t, onTerminal(t, newTask(t, "hardened").command("--rm --tty", "sleep", "600"), ""), "hardened: killed (timeout)")
	}
}

// libcontainer lifts the limit of the process that loads a device filter, under cgroup v2.
func TestAnExecInheritsNoLimitThatTheShimHasLifted(t *testing.T) {
	limit := func(runtime string) string {
		return check.OK(t, newTask(t, runtime).start("").exec("sh", "-c", "ulimit -l"))
	}
	check.Equal(t, "locked memory", limit("hardened"), limit("runc"))
}

func TestAPodHasOneShimAndNoClaimLeadsToAnothersShim(t *testing.T) {
	const pod = "--annotation io.kubernetes.cri.sandbox-id=pod"
	others := []task{newTask(t, "runc").start(pod), newTask(t, pin(t, "compile")).start(pod), newTask(t, "hardened").start("")}
	first, second := newTask(t, "hardened").start(pod), newTask(t, "hardened").start(pod)
	shim := first.shimPID()
	check.Equal(t, "the second's shim", second.shimPID(), shim)
	for _, other := range others {
		if other.shimPID() == shim {
			t.Errorf("it shares a shim with %+v", other)
		}
	}
	first.remove()
	check.Prints(t, second.exec("echo", "alive"), "alive")
	third := newTask(t, "hardened").start(pod)
	check.Equal(t, "the third's shim", third.shimPID(), shim)
	second.remove()
	third.remove()
	check.Eventually(t, "<>", func() string { return "<" + rig.Run("ps", "-o", "args=", shim).Stdout + ">" })
}

func checkNothingIsLeft(t *testing.T, k task) {
	t.Helper()
	check.Eventually(t, "<>", func() string {
		const find = `grep "$0" /proc/mounts; find /sys/fs/cgroup "$1" -name "$0"; pgrep -af -- "-id $0"; true`
		return "<" + rig.Run("sh", "-c", find, k.id, layout.Tasks).Stdout + ">"
	})
}

func TestAShimsCrashLeavesNothing(t *testing.T) {
	k := newTask(t, "hardened").start("")
	socket := strings.Split(check.OK(t, rig.Run("ps", "-ww", "-o", "args=", k.shimPID())), "unix://")[1]
	check.OK(t, rig.Run("test", "-S", socket))
	check.OK(t, rig.Run("kill", "-KILL", k.shimPID()))
	check.Eventually(t, "<>", k.status)
	check.Equal(t, "exit code", *check.Verdict(t, k.id, record.Signaled).ExitCode, 137)
	checkNothingIsLeft(t, k)
	check.Eventually(t, "<>", func() string { return "<" + rig.Run("ls", socket).Stdout + ">" })
}

func TestExecsLeaveNothingInTheShim(t *testing.T) {
	k := newTask(t, "hardened").start("")
	shim := k.shimPID()
	held := func() (files, children int) {
		count := func(script string) int { return len(strings.Fields(rig.Run("sh", "-c", script, shim).Stdout)) }
		return count("ls /proc/$0/fd"), count("cat /proc/$0/task/*/children")
	}
	check.OK(t, k.exec("true"))
	before, _ := held()
	var execs sync.WaitGroup
	for i := range 4 {
		execs.Go(func() {
			for range 2 {
				check.Equal(t, "exit code", k.exec("sh", "-c", fmt.Sprint("exit ", i)).Code, i)
				check.Fails(t, k.exec("nope"), "not found")
			}
		})
	}
	execs.Wait()
	check.NoError(t, rig.Await(func() error {
		if files, children := held(); files > before || children != 1 {
			return fmt.Errorf("the shim has %d children, and %d files after %d", children, files, before)
		}
		return nil
	}))
}
