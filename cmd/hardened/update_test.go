package main

import (
	"encoding/json"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestEachFlagOfUpdateSetsItsOwnField(t *testing.T) {
	r := &specs.LinuxResources{
		Memory: &specs.LinuxMemory{}, CPU: &specs.LinuxCPU{}, Pids: &specs.LinuxPids{}, BlockIO: &specs.LinuxBlockIO{},
	}
	texts := map[string]string{
		"memory": "1k", "memory-swap": "-1", "memory-reservation": "3", "pids-limit": "4", "cpu-quota": "5",
		"cpu-period": "6", "cpu-burst": "7", "cpu-share": "8", "cpu-idle": "9", "cpu-rt-period": "10",
		"cpu-rt-runtime": "11", "cpuset-cpus": "12", "cpuset-mems": "13", "blkio-weight": "65535",
	}
	for _, flag := range resourceFlags(r) {
		if err := flag.set(texts[flag.name]); err != nil {
			t.Errorf("%s: %v", flag.name, err)
		}
	}
	const want = `{"memory":{"limit":1024,"reservation":3,"swap":-1},"cpu":{"shares":8,"quota":5,"burst":7,` +
		`"period":6,"realtimeRuntime":11,"realtimePeriod":10,"cpus":"12","mems":"13","idle":9},` +
		`"pids":{"limit":4},"blockIO":{"weight":65535}}`
	if got, _ := json.Marshal(r); string(got) != want {
		t.Errorf("got %s", got)
	}
}
