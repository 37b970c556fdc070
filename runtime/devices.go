package runtime

import (
	"hardened/policy"
	"hardened/runtime/internal/devicefilter"
	"hardened/runtime/internal/host"
)

// checkHookDevices comes after the hooks of a create. What it can see, it refuses by name. The filter
// then denies what it cannot: the rules that a hook added under cgroup v2, and whatever a later hook adds.
func (c *Container) checkHookDevices(initPID int, plan *policy.Plan) error {
	if plan.DevicesAfterHooks == nil {
		return nil
	}
	state, err := c.inner.State()
	if err != nil {
		return err
	}
	found, err := host.DevicesOf(initPID, plan.Spec, state.CgroupPaths["devices"])
	if err != nil {
		return err
	}
	if err := plan.CheckHookDevices(found); err != nil {
		return err
	}
	return devicefilter.Attach(state.CgroupPaths[""], plan.DevicesAfterHooks)
}
