package lint

import (
	"hardened/internal/paths"
	"hardened/policy"
	"maps"
	"path"
	"slices"
	"strings"
)

func (l *linter) findDead() {
	if err := l.CheckIsolation(); err != nil {
		l.warn(NeverMatches, "isolation", "no container can run: %v", err)
	}
	l.deadSudo()
	l.deadNetwork()
	l.deadEntries("network.allow", l.Network.Allow)
	l.deadEntries("network.may_request", l.Network.MayRequest)
	l.deadEntries("network.deny", l.Network.Deny)
	l.deniedEntries("network.allow", l.Network.Allow)
	l.deniedEntries("network.may_request", l.Network.MayRequest)
	l.deadHosts()
	l.deadRules()
	l.deadFiles()
	for i := range l.Tools {
		l.deadInScope(i)
	}
}

func (l *linter) deadSudo() {
	switch err := l.CheckNewPrivileges(); {
	case !l.Permit.NewPrivileges:
	case err != nil:
		l.warn(NeverMatches, l.keyAtOddsWithSudo("programs", "tools"), "no container can run: %v", err)
	case l.UserNamespace != policy.UserNamespacePrivate && !l.Require.UserNamespace:
		l.warn(NeverMatches, l.keyAtOddsWithSudo("user_namespace"),
			`no container can run unless its engine gives the user namespace that permit.new_privileges needs; `+
				`set user_namespace = "private", or if the engine does, require.user_namespace = true`)
	case l.Require.NoCapabilities:
		l.warn(NeverMatches, l.keyAtOddsWithSudo("require.no_capabilities"),
			"sudo and su fail under require.no_capabilities, whatever permit.new_privileges says")
	}
}

// keyAtOddsWithSudo prefers a key that the profile sets itself, since an inherited one may be sound or built in.
func (l *linter) keyAtOddsWithSudo(names ...string) string {
	for _, key := range slices.Sorted(maps.Keys(l.settings)) {
		isOwn := l.settings[key].key == "profiles."+l.Name+"."+key
		if isOwn && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(key, name) }) {
			return key
		}
	}
	return "permit.new_privileges"
}

func (l *linter) deadNetwork() {
	for key, setting := range l.settings {
		needsGate := key == "credentials" || strings.HasPrefix(key, "network.") && key != "network.mode"
		isEmpty := slices.Contains([]string{"[]", "{ }", `""`, `"deny"`}, setting.value)
		if needsGate && !isEmpty && l.Network.Mode != policy.NetworkAllowlist {
			l.warn(NeverMatches, key, "it counts only if network.mode is %q", policy.NetworkAllowlist)
		}
	}
	if l.Network.Unlisted != policy.UnlistedAsk {
		l.warn(NeverMatches, "network.ask_time", "it counts only if network.unlisted is %q", policy.UnlistedAsk)
	}
	if l.Network.Proxy.Address == "" && l.Network.Proxy.LoginFile != "" {
		l.warn(NeverMatches, "network.proxy_login", "there is no proxy")
	}
	if !slices.ContainsFunc(l.Network.Rules, func(rule policy.RequestRule) bool { return rule.Purpose != "" }) {
		l.warn(NeverMatches, "network.judge", "no rule has a purpose")
	}
}

func (l *linter) deadEntries(key string, destinations []policy.Destination) {
	for _, d := range destinations {
		isWider := func(other policy.Destination) bool { return other != d && other.Covers(d) }
		if i := slices.IndexFunc(destinations, isWider); i >= 0 {
			l.warn(NeverMatches, key, "%s adds nothing to %s", d, destinations[i])
		}
	}
}

// deniedEntries spares a host that keeps a port, since "a" with "a:80" denied is a way to write port 443.
func (l *linter) deniedEntries(key string, destinations []policy.Destination) {
	isLive := map[string]bool{}
	for _, d := range destinations {
		isLive[HostOf(d)] = isLive[HostOf(d)] || !l.isDenied(d)
	}
	for host, live := range isLive {
		if !live {
			l.warn(NeverMatches, key, "network.deny wins over it for %s", host)
		}
	}
}

// deadHosts wants one port of each name, since a host that is written without a port is often allowed on only one.
func (l *linter) deadHosts() {
	reachable := l.reachable()
	isReached := func(d policy.Destination) bool {
		return !l.isDenied(d) && (l.Network.Unlisted != "" || slices.ContainsFunc(reachable, d.Overlaps))
	}
	checkHosts := func(key string, hosts []policy.Destination) {
		isLive := map[policy.Pattern]bool{}
		for _, host := range hosts {
			isLive[host.Name] = isLive[host.Name] || isReached(host)
		}
		for name, live := range isLive {
			if !live {
				l.warn(NeverMatches, key, "network.allow lacks %s, or has it on another port", name)
			}
		}
	}
	checkNames := func(key string, names []policy.Pattern) {
		for _, name := range names {
			if !isReached(policy.Destination{Name: name}.OnAnyPort()) {
				l.warn(NeverMatches, key, "network.allow lacks %s", name)
			}
		}
	}
	for _, credential := range l.Credentials {
		checkHosts("credentials", credential.Hosts)
		if !slices.ContainsFunc(credential.Hosts, func(d policy.Destination) bool { return d != d.OnPorts(80, 80) }) {
			l.warn(NeverMatches, "credentials", "the key in %s is never sent over plain HTTP", credential.Env)
		}
	}
	for _, rule := range l.Network.Rules {
		checkHosts("network.rules", rule.Hosts)
	}
	checkNames("network.private", l.Network.Private)
	checkNames("network.unchecked", l.Network.Unchecked)
}

func (l *linter) deadRules() {
	for i, rule := range l.Network.Rules {
		if slices.Contains(rule.Methods, "CONNECT") {
			l.warn(NeverMatches, "network.rules", "rule %d: CONNECT does not pass the gate", i+1)
		}
		for _, pattern := range rule.Paths {
			if slices.Contains(strings.Split(pattern, "/"), "..") {
				l.warn(NeverMatches, "network.rules", "rule %d: no path with .. in it fits a rule", i+1)
			}
		}
	}
}

func (l *linter) deadFiles() {
	if l.Programs != nil && len(l.Programs) == 0 {
		l.warn(NeverMatches, "programs", "the list is empty, so no container can start")
	}
	// Under any mode, a listed path is spared from turning read-only with the programs in it.
	isAllWritable := !l.Filesystem.IsRestricted() && l.Programs == nil && len(l.Tools) == 0 && l.Limits.Scratch == 0
	if len(l.Filesystem.Writable) > 0 && isAllWritable {
		l.warn(NeverMatches, "filesystem.writable",
			`everything is writable, until filesystem.mode is "temp_only" or stricter`)
	}
	if len(l.Output.Redact) > 0 && !l.Output.Filter {
		l.warn(NeverMatches, "output.redact", "output.filter is false")
	}
}

func (l *linter) deadInScope(i int) {
	tool := l.Tools[i]
	key := "tools." + tool.Name
	for _, entry := range tool.Programs {
		overlaps := func(listed string) bool { return mayOverlap(listed, entry) }
		if l.Programs != nil && !slices.ContainsFunc(l.Programs, overlaps) {
			l.warn(NeverMatches, key+".programs",
				"a scope only narrows, and the profile's programs lack %s, unless by a link", entry)
		}
	}
	writable := l.Filesystem.Writable
	if l.Filesystem.Mode != policy.FilesystemReadOnly {
		writable = l.PathsInImage()
	}
	for _, folder := range tool.Writable {
		if l.Filesystem.IsRestricted() && !slices.ContainsFunc(writable, func(other string) bool {
			return paths.IsAtOrBelow(folder, other) || paths.IsAtOrBelow(other, folder)
		}) {
			l.warn(NeverMatches, key+".writable", "a scope only narrows, and %s is read-only in the profile", folder)
		}
	}
	for _, earlier := range l.Tools[:i] {
		if earlier.Programs[0] == tool.Programs[0] && earlier.Arguments == nil {
			l.warn(NeverMatches, key+".programs",
				"the scope %s takes every exec of %s first; give that one arguments", earlier.Name, tool.Programs[0])
		}
	}
}

// mayOverlap reports whether two entries of programs could name the same file. It takes two globs to be able to.
func mayOverlap(a, b string) bool {
	as := strings.Split(a, "/")
	bs := strings.Split(b, "/")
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
