//go:build guest

package faults

import (
	"hardened/integration/internal/check"
	"testing"
)

func TestSystemdForgetsAFailedUpdate(t *testing.T) {
	setProfile(t, "")
	b := newBox(t, idle)
	check.OK(t, hardened("--systemd-cgroup run --detach --bundle", b.bundle, b.id))
	before := b.limits()
	check.Contains(t, before, "cpu.weight:100")
	const flags = "--memory 64m --memory-reservation 32m --cpu-share 7 --cpuset-cpus 0 --cpu-quota 10000 --cpu-burst 20000"
	check.Fails(t, hardened("update "+flags, b.id), "invalid argument")
	check.Equal(t, "its limits", b.limits(), before)
	sh(t, "systemctl daemon-reload")
	check.OK(t, b.exec("true"))
	check.Equal(t, "its limits after a reload", b.limits(), before)
}
