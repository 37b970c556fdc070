//go:build lane

package software

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strconv"
	"testing"
)

// start leaves server.sh running, and returns the container's name.
func (w workload) start(t *testing.T, runtime string) string {
	t.Helper()
	name, args := w.container(t, runtime, "server.sh")
	check.OK(t, rig.Run("docker", append([]string{"run", "--detach"}, args...)...))
	return name
}

func logs(name string) string {
	result := rig.Run("docker", "logs", name)
	return result.Stdout + "\n" + result.Stderr
}

func stop(t *testing.T, name string) {
	t.Helper()
	check.OK(t, rig.Run("docker", "stop", "-t", strconv.Itoa(int(rig.Patience().Seconds())), name))
}

// serve runs client.sh beside the server, and then stops the server as an engine does.
func (w workload) serve(t *testing.T, runtime string) (string, rig.Result) {
	t.Helper()
	name := w.start(t, runtime)
	result := rig.Run("docker", "exec", name, "sh", "-eu", "/case/client.sh")
	stop(t, name)
	result.Stderr += "\nthe server: " + logs(name)
	return name, result
}

var services = []workload{
	{"nginx", "", "sent intact\nproxied intact\nworkers www-data\nreloaded"},
	{"postgresql", "--user postgres", "processed: 200/200\nbalanced t\nWorkers Launched: 2\nrestored 100000"},
	{"redis", "--user redis", "counter 2000\nscript 2001\nsaved ok\nrewritten ok\nreloaded 2001"},
	{"ssh", "", "guest\n/dev/pts/0\ncopied intact\nforwarded SSH-2.0"},
}

func TestServices(t *testing.T) { testEach(t, "hardened", workload.serve, services) }
