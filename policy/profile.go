package policy

import (
	"fmt"
	"hardened/internal/syscalls"
	"slices"
	"strconv"
	"strings"
)

// Profile is a named floor, with all that it inherits filled in.
type Profile struct {
	Name      string    `json:"name"`
	Isolation Isolation `json:"isolation,omitempty"`
	// Limits apply to a container that asks for nothing.
	Limits Limits `json:"limits"`
	// Ceilings are the most that a container may ask for. None is below its limit.
	Ceilings    Limits       `json:"ceilings"`
	Network     Network      `json:"network"`
	Credentials []Credential `json:"credentials,omitempty"`
	Permit      Permit       `json:"permit"`
	Require     Require      `json:"require,omitzero"`
	Filesystem  Filesystem   `json:"filesystem,omitzero"`
	// Programs are the files, globs and folders (/usr/bin/**) that may be executed. If it is nil, anything may.
	Programs  []string  `json:"programs,omitzero"`
	Tools     []Tool    `json:"tools,omitempty"`
	Output    Output    `json:"output,omitzero"`
	Detection Detection `json:"detection,omitzero"`
	// Syscalls narrow the calls that the floor allows. If it is nil, they are not narrowed.
	Syscalls []string `json:"syscalls,omitzero"`
	// Learns puts what a container's programs do into its report.
	Learns bool `json:"learn,omitempty"`
	// Baseline is the file against which that is held, if any.
	Baseline string `json:"baseline,omitempty"`
}

// Require holds what a profile demands of a request, beyond the floor.
type Require struct {
	// UserNamespace refuses a container in which any user or group is the host's root.
	UserNamespace bool `json:"user_namespace,omitempty"`
	// NoPlainSecrets refuses a variable that looks like a secret.
	NoPlainSecrets bool `json:"no_plain_secrets,omitempty"`
	// NoServiceAccount leaves out the token that Kubernetes mounts.
	NoServiceAccount bool `json:"no_service_account,omitempty"`
	// NoCapabilities drops every capability that is not permitted by name.
	NoCapabilities bool `json:"no_capabilities,omitempty"`
	// OneProgram ends a container whose program forks, executes another or opens an internet socket.
	OneProgram bool `json:"one_program,omitempty"`
}

// Permit holds a profile's named exceptions to the floor.
type Permit struct {
	Capabilities []string `json:"capabilities,omitempty"`
	Syscalls     []string `json:"syscalls,omitempty"`
	// Devices are device nodes, by their path on the host.
	Devices []string `json:"devices,omitempty"`
	// Mounts are sensitive paths of the host. Each covers what is below it.
	Mounts         []string `json:"mounts,omitempty"`
	HostNamespaces []string `json:"host_namespaces,omitempty"`
	// Variables may be passed in plain though they look like secrets.
	Variables []string `json:"variables,omitempty"`
}

// LeavesOut reports whether the floor allows a system call, and the profile's own list does not.
func (p *Profile) LeavesOut(name string) bool {
	return syscalls.IsLeftOut(name, p.Syscalls, p.Permit.Syscalls)
}

// SyscallHint says which line would permit a system call, or why none can.
func (p *Profile) SyscallHint(name string) string {
	if p.LeavesOut(name) {
		return p.listHint("", "syscalls", p.Syscalls, name)
	}
	if why := syscalls.WhyNeverPermitted(name); why != "" {
		return neverPermitted + ": " + why
	}
	return p.listHint("permit", "syscalls", p.Permit.Syscalls, syscalls.WithCompanions(name)...)
}

// OneProgramHint says which line would let a container fork, execute and open sockets.
func (p *Profile) OneProgramHint() string { return p.hint("require", "one_program", "false") }

const neverPermitted = "no profile can permit it"

// listHint gives the line that adds items to a list. A list replaces the one
// that it inherits, so the line repeats what is there.
func (p *Profile) listHint(table, key string, have []string, add ...string) string {
	const longest = 8
	if len(have) > longest {
		return fmt.Sprintf("to permit it, add %s to %s under %s", quoteAll(add), key, p.table(table))
	}
	return p.hint(table, key, "["+quoteAll(slices.Concat(have, add))+"]")
}

func quoteAll(items []string) string {
	var quoted []string
	for _, item := range items {
		quoted = append(quoted, strconv.Quote(item))
	}
	return strings.Join(quoted, ", ")
}

func (p *Profile) hint(table, key, value string) string {
	return fmt.Sprintf("to permit it, set %s = %s under %s", key, value, p.table(table))
}

// table gives the heading of one of the profile's tables, or of the profile itself.
func (p *Profile) table(name string) string {
	return "[" + strings.TrimSuffix("profiles."+p.Name+"."+name, ".") + "]"
}
