package pod

import (
	"cmp"
	"fmt"
	"hardened/internal/authoring/sample"
	"hardened/internal/kube"
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/capability"
	"github.com/opencontainers/runtime-spec/specs-go"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	podFolder   = "/var/lib/kubelet/pods/POD"
	tokenFolder = "/var/run/secrets/kubernetes.io/serviceaccount"
	cpuPeriod   = 100_000
	// maxQuantity keeps a quantity such as 1e999999999 from being worked out.
	maxQuantity = 24
)

func (p pod) request(c container, namespace string, annotations map[string]string) (*specs.Spec, error) {
	spec := sample.Spec()
	for name, value := range annotations {
		if strings.HasPrefix(name, "hardened.") && !strings.Contains(name, "/") { // containerd passes no others
			spec.Annotations[name] = value
		}
	}
	spec.Annotations[kube.NamespaceKey] = namespace

	isShared := map[specs.LinuxNamespaceType]bool{
		specs.NetworkNamespace: p.HostNetwork, specs.UTSNamespace: p.HostNetwork,
		specs.PIDNamespace: p.HostPID, specs.IPCNamespace: p.HostIPC,
	}
	spec.Linux.Namespaces = slices.DeleteFunc(spec.Linux.Namespaces, func(n specs.LinuxNamespace) bool {
		return isShared[n.Type]
	})
	if isOff(p.HostUsers) {
		sample.AddUserNamespace(spec)
	}
	spec.Root.Readonly = c.Security.ReadOnlyRoot
	spec.Process = c.process()
	if err := c.limit(spec.Linux.Resources); err != nil {
		return nil, err
	}
	return spec, p.mount(c, spec)
}

func isOff(onByDefault *bool) bool { return onByDefault != nil && !*onByDefault }

func (c container) process() *specs.Process {
	granted := c.capabilities()
	process := &specs.Process{
		Cwd: "/", Terminal: c.TTY, NoNewPrivileges: isOff(c.Security.Escalates),
		Capabilities: &specs.LinuxCapabilities{Bounding: granted, Effective: granted, Permitted: granted},
	}
	for _, variable := range c.Env {
		if variable.ValueFrom != nil {
			variable.Value = "(from the cluster)"
		}
		process.Env = append(process.Env, variable.Name+"="+variable.Value)
	}
	return process
}

// capabilities follows containerd's order: add all, drop all, add by name, drop by name.
func (c container) capabilities() []string {
	const all = "CAP_ALL"
	add := capabilityNames(c.Security.Capabilities.Add)
	drop := capabilityNames(c.Security.Capabilities.Drop)
	every := capabilityNames(capability.ListKnown())
	granted := sample.Capabilities()
	switch {
	case c.Security.Privileged:
		return every
	case slices.Contains(drop, all):
		granted = nil
	case slices.Contains(add, all):
		granted = every
	}
	granted = slices.DeleteFunc(append(granted, add...), func(name string) bool {
		return name == all || slices.Contains(drop, name)
	})
	slices.Sort(granted)
	return slices.Compact(granted)
}

func capabilityNames[T any](short []T) (names []string) {
	for _, name := range short {
		names = append(names, "CAP_"+strings.ToUpper(fmt.Sprint(name)))
	}
	return names
}

func (c container) limit(resources *specs.LinuxResources) error {
	memory, err := parseQuantity("memory", c.Resources.Limits.Memory)
	if err != nil {
		return err
	}
	cpu, err := parseQuantity("cpu", c.Resources.Limits.CPU)
	if err != nil {
		return err
	}
	if bytes := memory.Value(); bytes > 0 {
		resources.Memory = &specs.LinuxMemory{Limit: &bytes, Swap: &bytes}
	}
	if milli := cpu.MilliValue(); milli > 0 {
		resources.CPU = &specs.LinuxCPU{Quota: new(max(milli, 10) * cpuPeriod / 1000), Period: new(uint64(cpuPeriod))}
	}
	return nil
}

func parseQuantity(name, text string) (resource.Quantity, error) {
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	if len(text) <= maxQuantity && len(exponent) <= 3 {
		quantity, err := resource.ParseQuantity(cmp.Or(text, "0"))
		if err == nil && quantity.Sign() >= 0 && quantity.CmpInt64(1<<46) <= 0 {
			return quantity, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf(
		`resources.limits.%s: %.40q is not a quantity that a node could have, such as "512Mi" or "500m"`, name, text)
}

func (p pod) mount(c container, spec *specs.Spec) error {
	bind := func(source, destination string, isReadOnly bool) {
		mode := map[bool]string{false: "rw", true: "ro"}[isReadOnly]
		spec.Mounts = append(spec.Mounts, specs.Mount{
			Type: "bind", Source: source, Destination: destination, Options: []string{"rbind", mode},
		})
	}
	for _, file := range []string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/dev/termination-log"} {
		bind(path.Join(podFolder, path.Base(file)), file, c.Security.ReadOnlyRoot && path.Dir(file) == "/etc")
	}
	for _, mount := range c.VolumeMounts {
		source := p.sourceOf(mount.Name)
		if !path.IsAbs(source) || mount.MountPath == "" {
			return fmt.Errorf("the volume %.64q needs a mountPath, and a hostPath must be absolute", mount.Name)
		}
		bind(path.Join(source, mount.SubPath), path.Join("/", mount.MountPath), mount.ReadOnly)
	}
	if !isOff(p.MountsToken) {
		bind(podFolder+"/volumes/kube-api-access", tokenFolder, true)
	}
	for i, device := range c.VolumeDevices {
		spec.Linux.Devices = append(spec.Linux.Devices,
			specs.LinuxDevice{Path: device.DevicePath, Type: "b", Minor: int64(i)})
	}
	return nil
}

// sourceOf returns a volume's path on the node. One that the pod does not list is a StatefulSet's claim.
func (p pod) sourceOf(name string) string {
	for _, v := range p.Volumes {
		switch {
		case v.Name != name:
		case v.HostPath != nil:
			return v.HostPath.Path
		case slices.ContainsFunc(v.Projected.Sources, projection.isToken):
			return sample.TokenVolume
		}
	}
	return path.Join(podFolder, "volumes", path.Join("/", name))
}
