//go:build lane

package software

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Started by a script, the server gains nothing under no_new_privs. It works because Docker lets every user bind low ports.
func TestServerWithFileCapabilities(t *testing.T) {
	testEach(t, "hardened", workload.run, []workload{
		{"capable-nginx", shared, nobody, "/opt/capable/nginx cap_net_bind_service=ep\nserved on port 80"},
	})
}

// The first program keeps those of its file capabilities that the request holds. Docker 20.10
// gives a user none to hold, so this has no engine, and port 80 stays privileged.
func TestFirstProgramKeepsItsFileCapabilities(t *testing.T) {
	conf := copyOf(t, "capable-nginx")
	bundle := func(program, directives string) string {
		spec := rig.NewSpec(root, program, "-e", "stderr", "-c", "/mnt/nginx.conf", "-g", directives)
		spec.Process.User = specs.User{UID: 65534, GID: 65534}
		spec.Mounts = append(spec.Mounts, specs.Mount{Source: conf, Destination: "/mnt", Options: []string{"bind", "ro"}})
		return check.Must(rig.WriteBundle(spec))(t)
	}
	control := rig.Run(rig.Hardened, "run", "--bundle", bundle("/usr/sbin/nginx", "daemon on;"), check.UniqueName("incapable"))
	check.Fails(t, control, "bind() to 0.0.0.0:80 failed (13: Permission denied)")

	id := check.UniqueName("capable")
	t.Cleanup(func() { rig.Run(rig.Hardened, "delete", "--force", id) })
	check.OK(t, rig.Run(rig.Hardened, "run", "--detach", "--bundle", bundle("/opt/capable/nginx", "daemon off;"), id))
	check.Eventually(t, "served on port 80", func() string { return rig.Run(rig.Hardened, "exec", id, "curl", "-sS", "127.0.0.1").String() })
	check.OK(t, rig.Run(rig.Hardened, "kill", id, "QUIT"))
	checkUnharmed(t, id, "0")
}

// The kernel will not run a program whose effective file capabilities are outside the bounding set.
func TestTrimmedFileCapabilityNeedsAPermit(t *testing.T) {
	ping := workload{"capable-ping", shared, nobody, "/opt/capable/ping cap_net_raw=ep\n1 received"}
	name, result := ping.run(t, "hardened")
	check.Fails(t, result, "/opt/capable/ping: Operation not permitted")
	check.Equal(t, "risk", check.Verdict(t, name, record.Exited).Risk, record.LowRisk)
	check.Contains(t, check.OK(t, rig.Run(rig.Hardened, "why", "--changes", name)), "dropped CAP_NET_RAW", `permit.capabilities = ["CAP_NET_RAW"]`)

	check.NodeConfig(t, "[profiles.default.permit]\ncapabilities = ['CAP_NET_RAW']")
	testEach(t, "hardened", workload.run, []workload{ping})
}
