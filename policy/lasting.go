package policy

import (
	"errors"
	"fmt"
	"hardened/internal/isolation"
	"net/netip"
	"slices"
)

// LastingRequest is what one lasting sandbox has beside its profile.
type LastingRequest struct {
	// Allowance and the modes can only tighten the profile.
	Allowance  Allowance      `json:"allowance,omitzero"`
	Network    NetworkMode    `json:"network,omitempty"`
	Filesystem FilesystemMode `json:"filesystem,omitempty"`
	// Allow and Deny add to the profile's lists. Allow must be within network.may_request. See also [Others].
	Allow []string     `json:"allow,omitempty"`
	Deny  []string     `json:"deny,omitempty"`
	Keys  []LastingKey `json:"keys,omitempty"`
	// Service is where the sandbox service listens. See [Route.Service].
	Service []netip.AddrPort `json:"service,omitempty"`
	// OwnProgram is the path of hardened-inside in the container. It may run, whatever programs the profile lists.
	OwnProgram string `json:"own_program,omitempty"`
}

// Route is the way out of a network namespace that has only a loopback: the monitor connects for the gate, from the
// node's namespace.
type Route struct {
	// Service is where the sandbox service listens, which nothing can allow. An unspecified address stands for each of
	// the node's.
	Service []netip.AddrPort `json:"service,omitempty"`
}

// LastingProfile returns a profile as one lasting sandbox gets it. It does not ask whether the sandbox's caller may
// choose the profile. The error is a [Refusal].
func (c *Config) LastingProfile(name string, request LastingRequest) (*Profile, error) {
	p, err := c.ProfileFor(Caller{Kind: SandboxCaller}, name)
	if err != nil {
		return nil, err
	}
	p.Route = &Route{Service: request.Service}
	if p, err = p.WithModes(request.Network, request.Filesystem); err != nil {
		return nil, err
	}
	allowance, err := c.AllowanceFor(p, "", request.Allowance)
	if _, isRefusal := errors.AsType[*Refusal](err); err != nil && !isRefusal {
		err = refuseInvalid("the sandbox's limits", err.Error())
	}
	if err != nil {
		return nil, err
	}
	p.Limits = allowance.over(p.Limits)
	if isolation.Of(p.Isolation).Has(isolation.UserNamespace) {
		p.UserNamespace = UserNamespacePrivate
	}
	if p.Programs != nil && request.OwnProgram != "" {
		p.Programs = append(slices.Clip(p.Programs), request.OwnProgram)
	}
	if err := p.addDestinations(request.Allow, request.Deny); err != nil {
		return nil, err
	}
	if err := p.addKeys(request.Keys, c.SecretFiles()); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Profile) addDestinations(allow, deny []string) error {
	deniesOthers := slices.Contains(deny, Others)
	if deniesOthers {
		p.Network.Allow = p.Network.withMocks() // so that a mocked host can be among those kept
	}
	requested, err := p.readRequested(allow, "the hosts to allow")
	if err != nil {
		return err
	}
	const what = "the hosts to deny"
	if len(deny) > MaxDestinations {
		return refuseInvalid(what, fmt.Sprintf("it has more than %d destinations", MaxDestinations))
	}
	for _, entry := range deny {
		if entry == Others {
			continue
		}
		denied, err := ParseDenied(entry)
		if err != nil {
			return refuseInvalid(what, err.Error())
		}
		p.Origin.Denied = append(p.Origin.Denied, denied)
	}
	p.Network.Allow = slices.Concat(p.Network.Allow, requested)
	p.Network.Deny = slices.Concat(p.Network.Deny, p.Origin.Denied)
	if deniesOthers {
		p.Network.keepOnly(requested)
		p.noteAsked("network.allow")
	}
	return nil
}
