package lint

import (
	"hardened/internal/authoring/sample"
	"hardened/policy"
	"path"
	"slices"
	"strings"
)

func (r *reviewer) findDead() {
	if err := r.CheckIsolation(); err != nil {
		r.warn(NeverMatches, "isolation", "no container can run: %v", err)
	}
	r.deadNetwork()
	r.deadEntries("network.allow", r.Network.Allow)
	r.deadEntries("network.may_request", r.Network.MayRequest)
	r.deadHosts()
	r.deadRules()
	r.deadFiles()
	for i := range r.Tools {
		r.deadInScope(i)
	}
}

func (r *reviewer) deadNetwork() {
	for key, setting := range r.settings {
		needsGate := key == "credentials" || strings.HasPrefix(key, "network.") && key != "network.mode"
		if needsGate && r.Network.Mode != policy.NetworkAllowlist && !slices.Contains([]string{"[]", "{ }", `""`}, setting.Value) {
			r.warn(NeverMatches, key, "it counts only if network.mode is %q", policy.NetworkAllowlist)
		}
	}
	if r.Network.Proxy.Address == "" && r.Network.Proxy.LoginFile != "" {
		r.warn(NeverMatches, "network.proxy_login", "there is no proxy")
	}
	if !slices.ContainsFunc(r.Network.Rules, func(rule policy.RequestRule) bool { return rule.Purpose != "" }) {
		r.warn(NeverMatches, "network.judge", "no rule has a purpose")
	}
}

func (r *reviewer) deadEntries(key string, destinations []policy.Destination) {
	for _, d := range destinations {
		if i := slices.IndexFunc(destinations, func(wider policy.Destination) bool { return wider != d && wider.Covers(d) }); i >= 0 {
			r.warn(NeverMatches, key, "%s adds nothing to %s", d, destinations[i])
		}
	}
}

// deadHosts wants one port of each name: a host that is written without a port is often allowed on only one of the two.
func (r *reviewer) deadHosts() {
	reachable := r.reachable()
	overlaps := func(a, b policy.Destination) bool { return a.Covers(b) || b.Covers(a) }
	checkHosts := func(key string, hosts []policy.Destination) {
		isLive := map[policy.Pattern]bool{}
		for _, host := range hosts {
			isLive[host.Name] = isLive[host.Name] || slices.ContainsFunc(reachable, func(d policy.Destination) bool { return overlaps(d, host) })
		}
		for name, live := range isLive {
			if !live {
				r.warn(NeverMatches, key, "network.allow lacks %s, or has it on another port", name)
			}
		}
	}
	for _, credential := range r.Credentials {
		checkHosts("credentials", credential.Hosts)
		if !slices.ContainsFunc(credential.Hosts, func(d policy.Destination) bool { return d.Port != 80 }) {
			r.warn(NeverMatches, "credentials", "the key in %s is never sent over plain HTTP", credential.Env)
		}
	}
	for _, rule := range r.Network.Rules {
		checkHosts("network.rules", rule.Hosts)
	}
	for key, names := range map[string][]policy.Pattern{"network.private": r.Network.Private, "network.unchecked": r.Network.Unchecked} {
		for _, name := range names {
			if !slices.ContainsFunc(reachable, func(d policy.Destination) bool { return overlaps(d, policy.Destination{Name: name, Port: d.Port}) }) {
				r.warn(NeverMatches, key, "network.allow lacks %s", name)
			}
		}
	}
}

func (r *reviewer) deadRules() {
	for i, rule := range r.Network.Rules {
		if slices.Contains(rule.Methods, "CONNECT") {
			r.warn(NeverMatches, "network.rules", "rule %d: CONNECT does not pass the gate", i+1)
		}
		for _, pattern := range rule.Paths {
			if slices.Contains(strings.Split(pattern, "/"), "..") {
				r.warn(NeverMatches, "network.rules", "rule %d: no path with .. in it fits a rule", i+1)
			}
		}
	}
}

func (r *reviewer) deadFiles() {
	if r.Programs != nil && len(r.Programs) == 0 {
		r.warn(NeverMatches, "programs", "the list is empty, so no container can start")
	}
	// Under any mode, a listed path is spared from turning read-only with the programs in it.
	if len(r.Filesystem.Writable) > 0 && !r.Filesystem.IsRestricted() && r.Programs == nil && len(r.Tools) == 0 && r.Limits.Scratch == 0 {
		r.warn(NeverMatches, "filesystem.writable", `everything is writable, until filesystem.mode is "temp_only" or stricter`)
	}
	if len(r.Output.Redact) > 0 && !r.Output.Filter {
		r.warn(NeverMatches, "output.redact", "output.filter is false")
	}
}

func (r *reviewer) deadInScope(i int) {
	tool := r.Tools[i]
	key := "tools." + tool.Name
	for _, entry := range tool.Programs {
		if r.Programs != nil && !slices.ContainsFunc(r.Programs, func(listed string) bool { return mayOverlap(listed, entry) }) {
			r.warn(NeverMatches, key+".programs", "a scope only narrows, and the profile's programs lack %s, unless by a link", entry)
		}
	}
	writable := r.Filesystem.Writable
	if r.Filesystem.Mode != policy.FilesystemReadOnly {
		writable = r.PathsInImage()
	}
	for _, folder := range tool.Writable {
		if r.Filesystem.IsRestricted() && !slices.ContainsFunc(writable, func(other string) bool {
			return sample.IsAtOrBelow(folder, other) || sample.IsAtOrBelow(other, folder)
		}) {
			r.warn(NeverMatches, key+".writable", "a scope only narrows, and %s is read-only in the profile", folder)
		}
	}
	for _, earlier := range r.Tools[:i] {
		if earlier.Programs[0] == tool.Programs[0] && earlier.Arguments == nil {
			r.warn(NeverMatches, key+".programs", "the scope %s takes every exec of %s first; give that one arguments", earlier.Name, tool.Programs[0])
		}
	}
}

// mayOverlap reports whether two entries of programs could name the same file. It takes two globs to be able to.
func mayOverlap(a, b string) bool {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	for i := range min(len(as), len(bs)) {
		if as[i] == "**" || bs[i] == "**" {
			return true
		}
		aCovers, _ := path.Match(as[i], bs[i])
		bCovers, _ := path.Match(bs[i], as[i])
		if !aCovers && !bCovers && (!strings.ContainsAny(as[i], "*?[") || !strings.ContainsAny(bs[i], "*?[")) {
			return false
		}
	}
	return len(as) == len(bs)
}
