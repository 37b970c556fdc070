package policy

import (
	"hardened/internal/syscalls"
)

// Profile is a named floor, with all that it inherits filled in.
type Profile struct {
	Name      string    `json:"name"`
	Isolation Isolation `json:"isolation,omitempty"`
	// UserNamespace says who gives a container one. A namespace that the engine gives is always kept.
	UserNamespace UserNamespace `json:"user_namespace,omitempty"`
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
	// Written has, by dotted key, the lists that name a group, for a fix to repeat. It lacks what exceptions add.
	Written map[string][]string `json:"written,omitempty"`
	// Route is nil unless the profile is a lasting sandbox's, from [Config.LastingProfile].
	Route *Route `json:"route,omitempty"`
	// Origin is zero unless the profile is one container's, from [Config.ProfileFor].
	Origin Origin `json:"origin,omitzero"`

	// offers are the whole config's, so that a container cannot choose a key that one of them has another use for.
	offers []offer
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
	// NewPrivileges lets setuid programs, such as sudo, gain theirs. It needs a user namespace.
	NewPrivileges bool `json:"new_privileges,omitempty"`
}

// LeavesOut reports whether the floor allows a system call, and the profile's own list does not.
func (p *Profile) LeavesOut(name string) bool {
	return syscalls.IsLeftOut(name, p.Syscalls, p.Permit.Syscalls)
}
