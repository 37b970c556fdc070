package policy

import (
	"cmp"
	"fmt"
	"hardened/internal/codes"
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

const whyNotSeveralDevices = "it covers more than one device; name each in permit.devices"

// usableDevices are the standard ones and the permitted ones.
func (pl *planner) usableDevices(request *Request) []specs.LinuxDevice {
	usable := []specs.LinuxDevice{{Type: "c", Major: terminalsDev, Minor: anyNumber}}
	for _, numbers := range standardDevices {
		usable = append(usable, specs.LinuxDevice{Type: "c", Major: numbers[0], Minor: numbers[1]})
	}
	for _, d := range request.Devices {
		if slices.Contains(pl.profile.Permit.Devices, d.Path) {
			usable = append(usable, d)
		}
	}
	return usable
}

// isAmong goes by device numbers: the request chooses the name that a device has in the container.
func isAmong(usable []specs.LinuxDevice, d specs.LinuxDevice) bool {
	return d.Type == "p" || slices.ContainsFunc(usable, func(u specs.LinuxDevice) bool {
		return u.Type == kindOf(d) && u.Major == d.Major && (u.Minor == d.Minor || u.Minor == anyNumber)
	})
}

func kindOf(d specs.LinuxDevice) string {
	if d.Type == "u" {
		return "c"
	}
	return d.Type
}

func isOneDevice(d specs.LinuxDevice) bool {
	return d.Major != anyNumber && d.Minor != anyNumber && (kindOf(d) == "b" || kindOf(d) == "c")
}

func numbersOf(d specs.LinuxDevice) string {
	return strings.ReplaceAll(fmt.Sprintf("%s %d:%d", d.Type, d.Major, d.Minor), "-1", "*")
}

// describeDevice leaves out the major number 0, which stands in for one that only the node knows.
func describeDevice(d specs.LinuxDevice) string {
	if d.Major == 0 {
		return "the device " + d.Path
	}
	return fmt.Sprintf("the device %s (%s)", d.Path, numbersOf(d))
}

// hostPathOf falls back on udev's link.
func hostPathOf(d specs.LinuxDevice) string {
	folder := map[string]string{"b": "block", "c": "char"}[kindOf(d)]
	return cmp.Or(d.Path, fmt.Sprintf("/dev/%s/%d:%d", folder, d.Major, d.Minor))
}

func (p *Profile) refuseDevices(what string, hostPaths ...string) error {
	fix := p.edit(add("permit.devices", p.Permit.Devices, hostPaths...))
	return Refuse(codes.Device, what, "a device's driver is a way into the kernel", fix)
}

func (pl *planner) planDevices(plan *Plan, request *Request) error {
	usable := pl.usableDevices(request)
	// A GPU is several devices, and one hint should permit them all.
	var lacking []string
	for _, d := range plan.Spec.Linux.Devices {
		if isAmong(usable, d) || !isOneDevice(d) {
			continue
		}
		isSame := func(onHost specs.LinuxDevice) bool { return isAmong([]specs.LinuxDevice{onHost}, d) }
		if i := slices.IndexFunc(request.Devices, isSame); i >= 0 {
			d = request.Devices[i]
		}
		lacking = appendNew(lacking, hostPathOf(d))
	}
	check := func(what string, d specs.LinuxDevice) error {
		switch {
		case isAmong(usable, d):
			return nil
		case !isOneDevice(d):
			return refuseAlways(codes.Device, what, whyNotSeveralDevices)
		case len(lacking) > 0:
			return pl.profile.refuseDevices(what, lacking...)
		}
		return pl.profile.refuseDevices(what, hostPathOf(d))
	}

	for _, d := range plan.Spec.Linux.Devices {
		if err := check(describeDevice(d), d); err != nil {
			return err
		}
	}
	for _, mount := range request.Spec.Mounts {
		if d := request.Paths[mount.Source].Device; d != nil && IsBind(mount) {
			if err := check("a mount of "+describeDevice(*d), *d); err != nil {
				return err
			}
		}
	}
	resources := plan.Spec.Linux.Resources
	asked := resources.Devices
	resources.Devices = nil
	for _, rule := range asked {
		d := specs.LinuxDevice{Type: rule.Type, Major: numberOrAny(rule.Major), Minor: numberOrAny(rule.Minor)}
		what := fmt.Sprintf("the device rule \"%s %s\"", numbersOf(d), rule.Access)
		// Making a node is harmless while it cannot be opened.
		isHarmless := !rule.Allow || rule.Access == "m" && (rule.Type == "b" || rule.Type == "c")
		switch err := check(what, d); {
		case isHarmless || err == nil:
			resources.Devices = append(resources.Devices, rule)
		case rule.Type == "c" && slices.Contains(trimmedDevices, [2]int64{d.Major, d.Minor}):
			pl.changed(inDevices, "engines add it unasked", "dropped %s", what)
		default:
			return err
		}
	}
	denyAll := specs.LinuxDeviceCgroup{Access: "rwm"}
	if len(resources.Devices) == 0 || resources.Devices[0] != denyAll {
		resources.Devices = append([]specs.LinuxDeviceCgroup{denyAll}, resources.Devices...)
		pl.changed(inDevices, "only listed devices may be opened", "denied all other devices")
	}
	return nil
}

func numberOrAny(number *int64) int64 {
	if number == nil {
		return anyNumber
	}
	return *number
}
