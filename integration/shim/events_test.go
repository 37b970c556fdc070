package shim

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// followEvents returns a function that lists a task's events so far, between < and >. An exit has its code.
func followEvents(t *testing.T) func(k task) string {
	log := check.Must(os.Create(filepath.Join(t.TempDir(), "events")))(t)
	follower := ctrCommand("events")
	follower.Stdout = log
	check.NoError(t, follower.Start())
	t.Cleanup(func() { _, _ = follower.Process.Kill(), follower.Wait() })
	read := func() string { return string(check.Must(os.ReadFile(log.Name()))(t)) }
	check.Eventually(t, "/namespaces/update", func() string {
		ctr("namespaces label k8s.io ready=1")
		return read()
	})
	return func(k task) string {
		var topics []string
		for _, event := range regexp.MustCompile(`/tasks/(\S+) \{"container_id":"`+k.id+`"(.*)`).FindAllStringSubmatch(read(), -1) {
			if code := regexp.MustCompile(`"exit_status":(\d+)`).FindStringSubmatch(event[2]); event[1] == "exit" && code != nil {
				event[1] += "=" + code[1]
			}
			topics = append(topics, event[1])
		}
		return "<" + strings.Join(slices.Compact(topics), " ") + ">"
	}
}

func TestEventsComeInOrder(t *testing.T) {
	events := followEvents(t)
	underBoth(t, func(t *testing.T, runtime string) {
		// On a busy machine runc's shim can be gone before it has sent its last event.
		deletion := map[string]string{"hardened": " delete"}[runtime]
		quick := newTask(t, runtime)
		quick.run("--rm", "false")
		check.Eventually(t, "<create start exit=1"+deletion, func() string { return events(quick) })

		k := newTask(t, runtime)
		check.OK(t, k.run("--detach --null-io", "sh", "-c", "until [ -e /end ]; do sleep 0.1; done; exit 3"))
		k.exec("false")
		check.OK(t, ctr("tasks pause", k.id))
		check.OK(t, ctr("tasks resume", k.id))
		k.exec("sh", "-c", "touch /end; exec sleep 600")
		check.Eventually(t, "STOPPED", k.status)
		k.remove()
		const want = "<create start exec-added exec-started exit=1 paused resumed exec-added exec-started exit=137 exit=3"
		check.Eventually(t, want+deletion, func() string { return events(k) })
	})
}

func TestAKillForMemoryIsReportedBeforeTheExit(t *testing.T) {
	events := followEvents(t)
	k := newTask(t, "hardened")
	k.run("--rm --memory-limit 33554432", "probe", "allocate", "128")
	check.Eventually(t, "<create start oom exit=137 delete", func() string { return events(k) })

	k = newTask(t, "hardened").start("--memory-limit 33554432")
	k.exec("probe", "allocate", "128")
	check.Eventually(t, "exec-started oom exit=137>", func() string { return events(k) })

	k = newTask(t, "hardened").start("")
	k.remove()
	check.Eventually(t, "<create start exit=137 delete", func() string { return events(k) })
}

func TestAnExitCodeOutlivesTheShim(t *testing.T) {
	events, k := followEvents(t), newTask(t, "hardened")
	check.OK(t, k.run("--detach --null-io", "sh", "-c", "until [ -e /end ]; do sleep 0.1; done; exit 3"))
	shim := k.shimPID()
	k.exec("touch", "/end")
	check.Eventually(t, "STOPPED", k.status)
	check.OK(t, rig.Run("kill", "-KILL", shim))
	check.Eventually(t, "exit=3 delete>", func() string { return events(k) })
}
