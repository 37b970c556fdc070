package policy

import (
	"fmt"
	"hardened/internal/codes"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// planHooks is for those that run with the host's privileges, as NVIDIA's does,
// and so can give the container a device.
func (pl *planner) planHooks(plan *Plan, request *Request) error {
	hooks := valueOf(plan.Spec.Hooks)
	//nolint:staticcheck // engines still use Prestart
	privileged := slices.Concat(hooks.Prestart, hooks.CreateRuntime, hooks.CreateContainer, hooks.Poststart)
	// Docker's own only sets up the network, and most containers should not pay for it.
	isForeign := func(hook specs.Hook) bool { return len(hook.Args) == 0 || hook.Args[0] != "libnetwork-setkey" }
	if slices.ContainsFunc(privileged, isForeign) {
		plan.DevicesAfterHooks = pl.usableDevices(request)
		pl.changed(inDevices, "a device needs permit.devices, however it arrives",
			"denied any other device that a hook adds")
	}
	return nil
}

// CheckHookDevices refuses the devices that hooks have added, unless they are among [Plan.DevicesAfterHooks].
// Each has its path on the host, if it has one there. The error is a [Refusal].
func (p *Plan) CheckHookDevices(found []specs.LinuxDevice) error {
	var names, hostPaths []string
	for _, d := range found {
		if isAmong(p.DevicesAfterHooks, d) {
			continue
		}
		if !isOneDevice(d) {
			what := fmt.Sprintf("the device rule %q that a hook added", numbersOf(d))
			return refuseAlways(codes.Device, what, whyNotSeveralDevices)
		}
		if hostPath := hostPathOf(d); !slices.Contains(hostPaths, hostPath) {
			names = append(names, fmt.Sprintf("%s (%s)", hostPath, numbersOf(d)))
			hostPaths = append(hostPaths, hostPath)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return p.Profile.refuseDevices("the device "+strings.Join(names, ", ")+" that a hook added", hostPaths...)
}
