package lint

import (
	"hardened/policy"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

const (
	// A range with a shorter prefix is more than one site's.
	siteBitsIPv4 = 16
	siteBitsIPv6 = 48
	dnsPort      = 53
	// manyPorts are more than one service has.
	manyPorts = 1024
)

var systemFolders = []string{
	"/bin", "/etc", "/lib", "/lib64", "/sbin",
	"/usr", "/usr/bin", "/usr/lib", "/usr/local", "/usr/local/bin", "/usr/sbin",
}

func (l *linter) findWide() {
	l.wideDestinations("network.allow", l.Network.Allow)
	l.wideDestinations("network.may_request", l.Network.MayRequest)
	if (policy.Egress{Network: l.Network}).ForUnlisted() == policy.Record {
		l.warn(Wide, "network.unlisted", "egress is not enforced: what no rule lists passes, and is only recorded")
	}
	l.wideNames()
	l.wideRules()
	l.unruledPorts()
	l.wideFiles()
	for _, tool := range l.Tools {
		for _, validator := range tool.Arguments {
			if validator.Pattern != "" && acceptsAnything(validator.Pattern) {
				l.warn(Wide, "tools."+tool.Name+".arguments",
					"the pattern %q accepts any option and any path", validator.Pattern)
			}
		}
	}
	for key, setting := range l.settings {
		isOn := setting.value != "[]" && setting.value != "false"
		if strings.HasPrefix(key, "permit.") && key != "permit.variables" && isOn {
			l.warn(Wide, key, "it lowers the floor for every container that it applies to: %s", setting.value)
		}
	}
}

func (l *linter) wideDestinations(key string, destinations []policy.Destination) {
	for _, d := range destinations {
		siteBits := siteBitsIPv4
		if d.Addresses.Addr().Is6() {
			siteBits = siteBitsIPv6
		}
		first, last := d.Ports()
		resolver := d.OnPorts(dnsPort, dnsPort)
		switch {
		case l.isDenied(d):
		case isAnyones(d.Name):
			l.warn(Wide, key, "anyone can have a name that %s covers", d.Name)
		case d.Name != "":
		case d.Addresses.Bits() < siteBits:
			l.warn(Wide, key, "%s is a range wider than /%d; name the hosts", HostOf(d), siteBits)
		case !d.Addresses.IsSingleIP() && last-first >= manyPorts:
			l.warn(Wide, key, "%s opens over %d ports on every address of a range; name the ports", d, manyPorts)
		case d.Covers(resolver) && !l.isDenied(resolver):
			const format = "%s is a resolver that the gate does not filter, and a query can carry data out"
			l.warn(Wide, key, format, resolver)
		}
	}
}

func isWildcard(name policy.Pattern) bool { return strings.HasPrefix(string(name), "*") }

// isAnyones reports whether a wildcard is on a domain under which the public gets names, such as *.github.io.
func isAnyones(name policy.Pattern) bool {
	const probe = "any."
	domain := string(name.Domain())
	suffix, isICANN := publicsuffix.PublicSuffix(probe + domain)
	isListed := isICANN || strings.Contains(suffix, ".") // any other last label counts as a suffix too
	return isWildcard(name) && (isListed && len(suffix) >= len(domain) || slices.Contains(clouds, domain))
}

// clouds are above many listed suffixes, without being listed themselves.
var clouds = []string{"amazonaws.com", "windows.net", "core.windows.net", "azure.com", "googleusercontent.com"}

func (l *linter) wideNames() {
	for _, name := range l.Network.Private {
		if isAnyones(name) {
			l.warn(Wide, "network.private", "anyone can point a name that %s covers at your own network", name)
		}
	}
	for _, name := range l.Network.Unchecked {
		if !name.Domain().IsLocal() {
			l.warn(Wide, "network.unchecked", "a connection to %s can reach any site that shares its address", name)
		}
	}
	for _, credential := range l.Credentials {
		for _, host := range credential.Hosts {
			if isWildcard(host.Name) {
				l.warn(Wide, "credentials",
					"the key in %s goes to every host that %s covers", credential.Env, host.Name)
			}
		}
		if credential.AllowOtherKeys {
			l.warn(Wide, "credentials",
				"with allow_other_keys, data can go to another account than that of %s", credential.Env)
		}
	}
}

func (l *linter) wideRules() {
	for i, rule := range l.Network.Rules {
		fitsAnyPath := len(rule.Paths) == 0 || slices.Contains(rule.Paths, "/**")
		if len(rule.Methods) == 0 && fitsAnyPath && rule.Purpose == "" {
			l.warn(Wide, "network.rules", "rule %d fits every request to its hosts", i+1)
		}
	}
}

// unruledPorts finds a way around a host's rules: its other web port.
func (l *linter) unruledPorts() {
	var reachable, ruled policy.Egress
	reachable.Allow = l.reachable()
	reachable.Deny = l.Network.Deny
	for _, rule := range l.Network.Rules {
		ruled.Allow = append(ruled.Allow, rule.Hosts...)
	}
	for _, host := range ruled.Allow {
		for _, port := range policy.WebPorts() {
			if web := host.OnPorts(port, port); reachable.Allows(web) && !ruled.Allows(web) {
				l.warn(Wide, "network.rules", "%s is allowed too, and no rule applies on that port", web)
			}
		}
		for _, d := range reachable.Allow {
			both, overlaps := d.Overlap(host.OnAnyPort())
			if overlaps && both.LastPort != 0 && !ruled.Allows(both) {
				l.warn(Wide, "network.rules", "%s is allowed, and the rules apply on only some of those ports", both)
			}
		}
	}
}

func (l *linter) wideFiles() {
	for _, folder := range l.Filesystem.Writable {
		if slices.Contains(systemFolders, folder) {
			l.warn(Wide, "filesystem.writable", "%s holds the image's programs or their settings", folder)
		}
	}
	for _, entry := range l.Programs {
		if l.Filesystem.Lists(strings.TrimSuffix(entry, "/**")) {
			l.warn(Wide, "programs", "%s is writable too, so whatever is written there may run", entry)
		}
		if strings.HasPrefix(entry+"/", "/*/") {
			l.warn(Wide, "programs", "%s covers every folder of the image", entry)
		}
	}
}

func acceptsAnything(pattern string) bool {
	whole, err := regexp.Compile(`\A(?:` + pattern + `)\z`)
	return err == nil && whole.MatchString("--any=thing") && whole.MatchString("/any/../path")
}
