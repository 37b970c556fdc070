package integration

import (
	"hardened/integration/internal/check"
	"strings"
	"testing"
)

func TestOnlyDockersOwnNetworksHavePeers(t *testing.T) {
	check.NodeConfig(t, "profiles.default.network.allow = ['@network']")
	bridged := dockerStart(t, "runc", "--network bridge", "probe", "wait")
	bare := dockerStart(t, "runc", "--network none", "probe", "wait")
	for network, hasPeers := range map[string]bool{
		"default": true, "container:" + bridged: true, "none": false, "container:" + bare: false,
	} {
		name := dockerStart(t, "hardened", "--network "+network, "probe", "wait")
		changes := check.OK(t, hardened("why", "--changes", name))
		check.Equal(t, "peers on "+network, !strings.Contains(changes, `allowed nothing for "@network"`), hasPeers)
	}
}
