package gateapi

import (
	"hardened/policy"
	"strings"
)

// Attempts lists the full names that the container's resolver would try for a host, in order.
func (s NameService) Attempts(host policy.Host) []policy.Host {
	var attempts []policy.Host
	for _, domain := range s.Search {
		attempts = append(attempts, host+"."+domain)
	}
	// Kubernetes wants five dots, but a public name must not end up at a service that happens to fit it.
	if s.Dots == 0 || strings.Contains(string(host), ".") {
		return append([]policy.Host{host}, attempts...)
	}
	return append(attempts, host)
}

// Meanings lists what a program may have asked for when its resolver sent a name: that name,
// or it without a search domain.
func (s NameService) Meanings(sent policy.Host) []policy.Host {
	meanings := []policy.Host{sent}
	for _, domain := range s.Search {
		if short, ok := strings.CutSuffix(string(sent), "."+string(domain)); ok {
			meanings = append(meanings, policy.Host(short))
		}
	}
	return meanings
}

// Forms lists a host, and then the other names that it may go by: a local name's short forms,
// and a short form's local names.
func (s NameService) Forms(host policy.Host) []policy.Host {
	forms := []policy.Host{host}
	if host.IsLocal() {
		forms = s.Meanings(host)
	}
	for _, domain := range s.Search {
		if long := host + "." + domain; long.IsLocal() {
			forms = append(forms, long)
		}
	}
	return forms
}

// Canonical returns the one name under which to record all the forms that a search list makes of it.
func (s NameService) Canonical(sent policy.Host) policy.Host {
	return s.canonical(sent, map[policy.Host]policy.Host{})
}

// canonical works out each name once. Domains that overlap give countless ways to the same one.
func (s NameService) canonical(sent policy.Host, known map[policy.Host]policy.Host) policy.Host {
	if canonical, ok := known[sent]; ok {
		return canonical
	}
	canonical := sent
	for _, short := range s.Meanings(sent)[1:] {
		// "api.example.com" stays whole, though example.com may be on the list.
		short = s.canonical(short, known)
		if len(short) < len(canonical) && (sent.IsLocal() || strings.Contains(string(short), ".")) {
			canonical = short
		}
	}
	known[sent] = canonical
	return canonical
}
