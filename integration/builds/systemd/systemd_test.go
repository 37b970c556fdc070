//go:build guest

// Package systemd covers builds in a guest, with systemd as pid 1 and Debian's own Docker service.
package systemd

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net/http"
	"os"
	"testing"
)

const config = `version = 1
selectable = ["steps", "private"]
profiles.steps.network.allow = ["packages.example.com"]
profiles.private = { extends = "steps", user_namespace = "private" }
`

const dockerfile = "FROM " + rig.Image + `
RUN wget -qO /fetched http://packages.example.com/ && chown 12:34 /fetched && \
	echo $(probe connect tcp ` + rig.Server4 + `:7) $(cat /sys/fs/cgroup/memory.max) >/floor
`

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	rig.OrExit(fixture.Outside.ServeWeb(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	os.Exit(m.Run())
}

func restartDocker(t *testing.T) {
	t.Helper()
	check.OK(t, rig.Run("sh", "-c", "systemctl daemon-reload && systemctl restart docker"))
}

// checkBuild reads from the image what its step saw.
func checkBuild(t *testing.T, want string) {
	t.Helper()
	context := t.TempDir()
	check.NoError(t, os.WriteFile(context+"/Dockerfile", []byte(dockerfile), 0o644))
	check.OK(t, rig.Run("docker", "build", "--no-cache", "--tag=built", context))
	const read = "echo $(cat /floor) $(stat -c %u:%g /fetched /floor)"
	check.Prints(t, rig.Run("docker", "run", "--rm", "--network=none", "built", "sh", "-c", read), want+" 12:34 0:0")
}

func TestTheDropInCoversDockersBuilds(t *testing.T) {
	check.NodeConfig(t, config)
	check.OK(t, rig.Run(rig.Hardened, "install", "docker", "--builds", "steps"))
	restartDocker(t)
	check.Prints(t, rig.Run("docker", "info", "--format", "{{.CgroupDriver}}"), "systemd")
	check.NoError(t, rig.ImportImage(fixture.Root, rig.Image))
	checkBuild(t, "EPERM 536870912")
	check.Contains(t, rig.Run(rig.Hardened, "why").Stdout, "Step       wget ...", "network: ")
	check.Contains(t, rig.Run(rig.Hardened, "doctor").Stdout, "each RUN has the floor, under the profile steps")

	// This kernel can id-map only the layers of the root.
	check.OK(t, rig.Run(rig.Hardened, "install", "docker", "--builds", "private"))
	checkBuild(t, "EPERM 536870912")
	check.Equal(t, "the profile", check.Must(rig.Why("build"))(t).Profile, "private")

	// The first step started the monitor, which must not end with Docker's unit.
	monitor := rig.MonitorPID()
	check.OK(t, rig.Run(rig.Hardened, "uninstall"))
	restartDocker(t)
	check.Equal(t, "the monitor", rig.MonitorPID(), monitor)
	checkBuild(t, "ok max")
}
