package syscalls

import (
	"fmt"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// gVisor reports only the calls that a filter has let through, so a watched call is either denied by ours,
// or reported and failed by gVisor.
var unreported = []string{
	// gVisor would carry these out.
	"unshare", "ptrace", "process_vm_readv", "process_vm_writev", "syslog",
	// It has no trace point for these.
	"pidfd_getfd", "mount_setattr", "open_tree_attr", "cachestat",
}

// IsReportedByGvisor reports whether a call is watched or fatal whatever its arguments,
// and is left to gVisor to fail and to report.
func IsReportedByGvisor(name string, permitted []string) bool {
	table := floorRules(name, permitted)
	isStopped := table.otherwise == watch || table.otherwise == kill
	return len(table.rules) == 0 && isStopped && !slices.Contains(unreported, name)
}

// BuildGuest intersects the table with the request's filter, as one filter for gVisor's kernel, which has no listeners.
func BuildGuest(arch Arch, permitted []string, own *specs.LinuxSeccomp) (*specs.LinuxSeccomp, error) {
	request, err := parseRequest(arch, own)
	if err != nil {
		return nil, err
	}
	guest := newFilter(absent)
	for number, name := range arch.All() {
		_, both, err := decideCall(floorRules(name, permitted), request.rules(number, name))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		isReported := IsReportedByGvisor(name, permitted)
		guest.add(name, both, func(p outcome) action {
			switch {
			// gVisor lacks ActLog, and would kill for it.
			case isReported && p.final == p.floor, p.final.kind == specs.ActLog:
				return allow
			case p.final == watch:
				return fail(eperm)
			}
			return p.final
		})
		if len(guest.Syscalls) > maxLateRules {
			return nil, fmt.Errorf("%s: %w", name, errTooComplex)
		}
	}
	return &guest.LinuxSeccomp, nil
}
