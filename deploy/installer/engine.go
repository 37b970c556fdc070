package main

import "strings"

// The chart's defaults. They stand for whatever is usual for the node's distribution.
const (
	usualConfig  = "/etc/containerd/config.toml"
	usualRestart = "systemctl restart containerd"
)

// nodeInfo is the kubelet's word on what runs, which a program on the node's PATH need not be.
type nodeInfo struct{ KubeletVersion, ContainerRuntimeVersion string }

// running fills in the engine.
func (n node) running(info nodeInfo) node {
	n.engine = "containerd"
	n.engineVersion = info.ContainerRuntimeVersion
	for _, distribution := range []string{"k3s", "rke2"} {
		// Either can be given another containerd in place of its own, whose version ends as in 2.1.5-k3s1.
		if strings.Contains(info.KubeletVersion, "+"+distribution) && strings.Contains(n.engineVersion, "-k3s") {
			n.engine = distribution
		}
	}
	if n.engineConfig == usualConfig {
		n.engineConfig = ""
	}
	if n.restart == usualRestart && n.engine != "containerd" {
		n.restart = "systemctl try-restart '" + n.engine + "*.service'" // the server's or the agent's, whichever runs
	}
	return n
}
