package main

import "testing"

func TestTheKubeletSaysWhichEngineRuns(t *testing.T) {
	const restart = "systemctl try-restart "
	usual := node{engineConfig: usualConfig, restart: usualRestart}
	for info, want := range map[nodeInfo]node{
		{"v1.34.3", "containerd://2.1.4"}:             {engine: "containerd", restart: usualRestart},
		{"v1.34.3+k3s1", "containerd://2.1.5-k3s1"}:   {engine: "k3s", restart: restart + "'k3s*.service'"},
		{"v1.34.3+rke2r1", "containerd://2.1.5-k3s1"}: {engine: "rke2", restart: restart + "'rke2*.service'"},
		{"v1.34.3+k3s1", "containerd://1.7.24"}:       {engine: "containerd", restart: usualRestart},
	} {
		want.engineVersion = info.ContainerRuntimeVersion
		if got := usual.running(info); got != want {
			t.Errorf("%v: got %+v", info, got)
		}
		got := node{engineConfig: "/c", restart: "r"}.running(info)
		if got.engineConfig != "/c" || got.restart != "r" {
			t.Errorf("%v: the chart's values became %+v", info, got)
		}
	}
}
