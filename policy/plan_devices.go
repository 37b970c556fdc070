package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	anyNumber    = -1
	terminalsDev = 136 // the major number of /dev/pts/*
)

// standardDevices are the character devices that every container has.
var standardDevices = [][2]int64{
	{1, 3}, {1, 5}, {1, 7}, {1, 8}, {1, 9}, // null, zero, full, random, urandom
	{5, 0}, {5, 2}, // tty, ptmx
}

// trimmedDevices are in engines' default rules, and an image can bring a node for them: the host's console, and tun.
var trimmedDevices = [][2]int64{{5, 1}, {10, 200}}

// planDevices goes by device numbers: the request chooses the name that a device has in the container.
func (pl *planner) planDevices(plan *Plan, request *Request) error {
	check := func(what, hostPath, kind string, major, minor int64) error {
		if kind == "u" {
			kind = "c"
		}
		standard := kind == "p" || kind == "c" && (major == terminalsDev || slices.Contains(standardDevices, [2]int64{major, minor}))
		if standard || slices.ContainsFunc(request.Devices, func(d specs.LinuxDevice) bool {
			return d.Type == kind && d.Major == major && d.Minor == minor && slices.Contains(pl.profile.Permit.Devices, d.Path)
		}) {
			return nil
		}
		if major == anyNumber || minor == anyNumber || kind != "b" && kind != "c" {
			return refuseAlways(what, "it covers more than one device; name each in permit.devices")
		}
		if hostPath == "" {
			hostPath = fmt.Sprintf("/dev/%s/%d:%d", map[string]string{"b": "block", "c": "char"}[kind], major, minor)
		}
		return &Refusal{what, "a device's driver is a way into the kernel", pl.profile.listHint("permit", "devices", pl.profile.Permit.Devices, hostPath)}
	}

	for _, d := range plan.Spec.Linux.Devices {
		if err := check(fmt.Sprintf("the device %s (%s %d:%d)", d.Path, d.Type, d.Major, d.Minor), d.Path, d.Type, d.Major, d.Minor); err != nil {
			return err
		}
	}
	for _, mount := range request.Spec.Mounts {
		if d := request.Paths[mount.Source].Device; d != nil && IsBind(mount) {
			if err := check(fmt.Sprintf("a mount of the device %s (%s %d:%d)", d.Path, d.Type, d.Major, d.Minor), d.Path, d.Type, d.Major, d.Minor); err != nil {
				return err
			}
		}
	}
	resources := plan.Spec.Linux.Resources
	asked := resources.Devices
	resources.Devices = nil
	for _, rule := range asked {
		major, minor := numberOrAny(rule.Major), numberOrAny(rule.Minor)
		what := strings.ReplaceAll(fmt.Sprintf("the device rule \"%s %d:%d %s\"", rule.Type, major, minor, rule.Access), "-1", "*")
		// Making a node is harmless while it cannot be opened.
		isHarmless := !rule.Allow || rule.Access == "m" && (rule.Type == "b" || rule.Type == "c")
		switch err := check(what, "", rule.Type, major, minor); {
		case isHarmless || err == nil:
			resources.Devices = append(resources.Devices, rule)
		case rule.Type == "c" && slices.Contains(trimmedDevices, [2]int64{major, minor}):
			pl.changed("engines add it unasked", "dropped %s", what)
		default:
			return err
		}
	}
	denyAll := specs.LinuxDeviceCgroup{Access: "rwm"}
	if len(resources.Devices) == 0 || resources.Devices[0] != denyAll {
		resources.Devices = append([]specs.LinuxDeviceCgroup{denyAll}, resources.Devices...)
		pl.changed("only listed devices may be opened", "denied all other devices")
	}
	return nil
}

func numberOrAny(number *int64) int64 {
	if number == nil {
		return anyNumber
	}
	return *number
}
