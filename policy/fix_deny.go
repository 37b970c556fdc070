package policy

import (
	"net/netip"
	"slices"
	"strings"
)

// deniedFix is nil unless something that wins over every allow has denied an attempt. A look-up has no port.
func (p *Profile) deniedFix(a Attempt, target Destination) *Fix {
	tried := []Destination{target}
	if target.Port == 0 {
		tried = p.neededToResolve(Host(target.Name))
	}
	fix := p.denyFix(tried...)
	if fix == nil && a.ResolvedTo.IsValid() {
		fix = p.denyFix(DestinationOf(netip.AddrPortFrom(a.ResolvedTo.Unmap(), max(target.Port, 1))))
	}
	if fix != nil || !a.IsRefused {
		return fix
	}
	fix = advise("the operator denied it for this container")
	fix.Allow = target.String()
	if target.Port == 0 {
		fix.Allow = target.where()
	}
	return fix
}

// neededToResolve returns the ports on which the profile allows a host, or else those on which a fix would.
func (p *Profile) neededToResolve(host Host) (needed []Destination) {
	for _, d := range p.Network.Allow {
		if d.Name.Matches(host) {
			needed = append(needed, named(host, 0).OnPorts(d.Ports()))
		}
	}
	if needed == nil {
		for _, port := range WebPorts() {
			needed = append(needed, named(host, port))
		}
	}
	return needed
}

// denyFix is nil unless network.deny covers each of the destinations.
func (p *Profile) denyFix(destinations ...Destination) *Fix {
	var entries []string
	for _, d := range destinations {
		at := slices.IndexFunc(p.Network.Deny, func(denied Destination) bool { return denied.Covers(d) })
		if at < 0 {
			return nil
		}
		entries = appendNew(entries, p.Network.Deny[at].String())
	}
	isProfiles := func(d Destination) bool {
		return anyCovers(p.Network.Deny[:len(p.Network.Deny)-len(p.Origin.Denied)], d)
	}
	if len(p.Origin.Denied) > 0 && !slices.ContainsFunc(destinations, isProfiles) {
		return advise("the request has %s among the hosts to deny; leave that out", strings.Join(entries, " and "))
	}
	const format = "network.deny has %s, and wins over any allow; `hardened policy explain %s` shows the list"
	return advise(format, strings.Join(entries, " and "), p.Name)
}
