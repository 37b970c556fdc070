package libct

import (
	"testing"

	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/specconv"
	"github.com/opencontainers/runc/libcontainer/utils"
	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestAUserNamespaceOwnsOnlyItsOwnContainersDevices(t *testing.T) {
	convert := func(spec *specs.Spec) *configs.Config {
		config, err := Config(specconv.CreateOpts{Spec: spec, CgroupName: "c"}, "/bundle")
		if err != nil {
			t.Fatal(err)
		}
		return config
	}
	mapped := specconv.Example()
	mapped.Linux.Namespaces = append(mapped.Linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace})
	mapped.Linux.UIDMappings = []specs.LinuxIDMapping{{HostID: 100000, Size: 65536}}
	mapped.Linux.GIDMappings = mapped.Linux.UIDMappings
	before, inside, after := convert(specconv.Example()), convert(mapped), convert(specconv.Example())
	got := [3]uint32{before.Devices[0].Uid, inside.Devices[0].Uid, after.Devices[0].Uid}
	if got != [3]uint32{0, 100000, 0} {
		t.Errorf("the owners are %v", got)
	}
}

func exampleConfig(t *testing.T) *configs.Config {
	spec := specconv.Example()
	spec.Annotations = map[string]string{"a": "1", "z": "2"}
	config, err := Config(specconv.CreateOpts{Spec: spec, CgroupName: "c"}, "/bundle")
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestTheBundleReplacesNoAnnotation(t *testing.T) {
	labels := exampleConfig(t).Labels
	bundle, annotations := utils.Annotations(labels)
	if bundle != "/bundle" || len(labels) != 3 || annotations["a"] != "1" || annotations["z"] != "2" {
		t.Errorf("the labels are %q", labels)
	}
}

func TestTunIsNotAmongTheDefaultDevices(t *testing.T) {
	rules := exampleConfig(t).Cgroups.Devices
	for _, rule := range rules {
		if rule.Allow && rule.Major == 10 {
			t.Errorf("a rule allows %+v", rule)
		}
	}
	if len(rules) < 5 {
		t.Errorf("only %d rules are left", len(rules))
	}
}
