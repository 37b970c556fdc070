//go:build lane

package builds

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// checkRefusedUntilFixed returns what the steps print once the fix is applied.
func (b *builder) checkRefusedUntilFixed(t *testing.T, words, dockerfile string, flags ...string) string {
	t.Helper()
	refused := b.build(t, dockerfile, flags...)
	check.Fails(t, refused.Result)
	check.Contains(t, refused.printed(), words)
	check.Contains(t, check.Verdict(t, "build", record.Refused).Reason, words)
	applyFix(t)
	return b.build(t, dockerfile, flags...).succeeded(t)
}

const fetchAndProbe = start + "RUN wget -qO- http://packages.example.com/hello && probe connect tcp " + echo + "\n"

func TestTheHostsNetworkNeedsAPermitAndStaysFiltered(t *testing.T) {
	const words = "the host's network namespace (--network=host, or buildkitd's default)"
	t.Run("docker", func(t *testing.T) {
		printed := docker.checkRefusedUntilFixed(t, words, fetchAndProbe, "--network=host")
		check.Contains(t, printed, "hello from the mock\nEPERM")
	})
	t.Run("buildkit", func(t *testing.T) {
		t.Cleanup(func() { check.NoError(t, buildKitd.restart()) })
		check.NodeFile(t, buildKitConfig, "")
		check.Contains(t, check.OK(t, hardened("install", "buildkit")), "Warning: ", `networkMode = "bridge"`)
		check.NoError(t, buildKitd.restart())
		check.Contains(t, finding(t, "buildkit").Remedy, `networkMode = "bridge"`)
		check.Contains(t, buildKitd.checkRefusedUntilFixed(t, words, fetchAndProbe), "hello from the mock\nEPERM")
		check.Equal(t, "the remedy with the permit", finding(t, "buildkit").Remedy, "")
	})
}

func TestAnSSHAgentNeedsAPermit(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	check.OK(t, rig.RunCmd(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)))
	const dockerfile = start + "RUN --mount=type=ssh test -S $SSH_AUTH_SOCK && echo it has a socket\n"
	withEach(t, func(t *testing.T, b *builder) {
		printed := b.checkRefusedUntilFixed(t, "RUN --mount=type=ssh", dockerfile, "--ssh=default="+key)
		check.Equal(t, "the output", printed, "it has a socket")
		b.checkSameImage(t, dockerfile, "--ssh=default="+key)
	})
}

func TestAnInsecureStepIsNeverPermitted(t *testing.T) {
	const dockerfile = start + "RUN --security=insecure true\n"
	buildKitd.control(t, dockerfile, "--allow=security.insecure").succeeded(t)
	check.Fails(t, buildKitd.build(t, dockerfile, "--allow=security.insecure").Result,
		"refused a privileged container (RUN --security=insecure", "no profile can permit it")
}

func TestAProfileThatWouldLoseWritesIsRefused(t *testing.T) {
	check.NodeConfig(t, config+"filesystem.mode = 'temp_only'\nlimits.scratch = '64MiB'")
	const words = `a build step under filesystem.mode = "temp_only" and limits.scratch`
	check.Fails(t, hardened("install", "docker", "--builds", profile), words)
	check.Contains(t, finding(t, "docker build").Detail, words)
	docker.checkRefusedUntilFixed(t, words, work)
	docker.checkSameImage(t, work)
}

func TestSeveralLayersCannotBeMountedForPrivateUsers(t *testing.T) {
	check.NodeConfig(t, config+`user_namespace = "private"`)
	check.Contains(t, docker.checkSameImage(t, mounts, secret(t)), "from a stage")
	printed := buildKitd.checkRefusedUntilFixed(t, "a RUN --mount of several layers", mounts, secret(t))
	check.Contains(t, printed, "from a stage")
}

func TestTheSocketForTracesIsLeftOut(t *testing.T) {
	const dockerfile = start + "RUN ls /dev; env\n"
	check.Contains(t, buildKitd.control(t, dockerfile).succeeded(t), "\notel-grpc.sock\n", "OTEL_TRACES_EXPORTER")
	lacks(t, strings.ToLower(buildKitd.build(t, dockerfile).succeeded(t)), "otel")
	check.NodeConfig(t, config+check.OK(t, hardened("why", "--fix", "--changes", "build")))
	check.Contains(t, buildKitd.build(t, dockerfile).succeeded(t), "\notel-grpc.sock\n", "OTEL_TRACES_EXPORTER")
}
