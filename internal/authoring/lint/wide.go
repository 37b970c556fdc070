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
)

var systemFolders = []string{"/bin", "/etc", "/lib", "/lib64", "/sbin", "/usr", "/usr/bin", "/usr/lib", "/usr/local", "/usr/local/bin", "/usr/sbin"}

func (r *reviewer) findWide() {
	r.wideDestinations("network.allow", r.Network.Allow)
	r.wideDestinations("network.may_request", r.Network.MayRequest)
	r.wideNames()
	r.wideRules()
	r.unruledPorts(r.reachable())
	r.wideFiles()
	for _, tool := range r.Tools {
		for _, validator := range tool.Arguments {
			if validator.Pattern != "" && acceptsAnything(validator.Pattern) {
				r.warn(Wide, "tools."+tool.Name+".arguments", "the pattern %q accepts any option and any path", validator.Pattern)
			}
		}
	}
	for key, setting := range r.settings {
		if strings.HasPrefix(key, "permit.") && key != "permit.variables" && setting.Value != "[]" {
			r.warn(Wide, key, "it lowers the floor for every container under the profile: %s", setting.Value)
		}
	}
}

func (r *reviewer) wideDestinations(key string, destinations []policy.Destination) {
	for _, d := range destinations {
		siteBits := siteBitsIPv4
		if d.Addresses.Addr().Is6() {
			siteBits = siteBitsIPv6
		}
		switch {
		case isAnyones(d.Name):
			r.warn(Wide, key, "anyone can have a name that %s covers", d.Name)
		case d.Name != "":
		case d.Addresses.Bits() < siteBits:
			r.warn(Wide, key, "%s is a range wider than /%d; name the hosts", hostOf(d), siteBits)
		case d.Port == dnsPort:
			r.warn(Wide, key, "%s is a resolver that the gate does not filter, and a query can carry data out", d)
		}
	}
}

func isWildcard(name policy.Pattern) bool { return strings.HasPrefix(string(name), "*") }

// isAnyones reports whether a wildcard is on a domain under which the public gets names, as *.com and *.github.io are.
func isAnyones(name policy.Pattern) bool {
	const probe = "any."
	domain := string(name.Domain())
	suffix, isICANN := publicsuffix.PublicSuffix(probe + domain)
	isListed := isICANN || strings.Contains(suffix, ".") // any other last label counts as a suffix too
	return isWildcard(name) && (isListed && len(suffix) >= len(domain) || slices.Contains(clouds, domain))
}

// clouds are above many listed suffixes, without being listed themselves.
var clouds = []string{"amazonaws.com", "windows.net", "core.windows.net", "azure.com", "googleusercontent.com"}

func (r *reviewer) wideNames() {
	for _, name := range r.Network.Private {
		if isAnyones(name) {
			r.warn(Wide, "network.private", "anyone can point a name that %s covers at your own network", name)
		}
	}
	for _, name := range r.Network.Unchecked {
		if !name.Domain().IsLocal() {
			r.warn(Wide, "network.unchecked", "a connection to %s can reach any site that shares its address", name)
		}
	}
	for _, credential := range r.Credentials {
		for _, host := range credential.Hosts {
			if isWildcard(host.Name) {
				r.warn(Wide, "credentials", "the key in %s goes to every host that %s covers", credential.Env, host.Name)
			}
		}
		if credential.AllowOtherKeys {
			r.warn(Wide, "credentials", "with allow_other_keys, data can go to another account than that of %s", credential.Env)
		}
	}
}

func (r *reviewer) wideRules() {
	for i, rule := range r.Network.Rules {
		if len(rule.Methods) == 0 && (len(rule.Paths) == 0 || slices.Contains(rule.Paths, "/**")) && rule.Purpose == "" {
			r.warn(Wide, "network.rules", "rule %d fits every request to its hosts", i+1)
		}
	}
}

// unruledPorts finds a way around a host's rules: its other web port.
func (r *reviewer) unruledPorts(reachable []policy.Destination) {
	var ruled []policy.Destination
	for _, rule := range r.Network.Rules {
		ruled = append(ruled, rule.Hosts...)
	}
	covers := func(list []policy.Destination, d policy.Destination) bool {
		return policy.Egress{Network: policy.Network{Allow: list}}.Allows(d)
	}
	for _, host := range ruled {
		for _, host.Port = range policy.WebPorts() {
			if covers(reachable, host) && !covers(ruled, host) {
				r.warn(Wide, "network.rules", "%s is allowed too, and no rule applies on that port", host)
			}
		}
	}
}

func (r *reviewer) wideFiles() {
	for _, folder := range r.Filesystem.Writable {
		if slices.Contains(systemFolders, folder) {
			r.warn(Wide, "filesystem.writable", "%s holds the image's programs or their settings", folder)
		}
	}
	for _, entry := range r.Programs {
		if r.Filesystem.Lists(strings.TrimSuffix(entry, "/**")) {
			r.warn(Wide, "programs", "%s is writable too, so whatever is written there may run", entry)
		}
		if first, _, _ := strings.Cut(entry[1:], "/"); first == "*" {
			r.warn(Wide, "programs", "%s covers every folder of the image", entry)
		}
	}
}

func acceptsAnything(pattern string) bool {
	whole, err := regexp.Compile(`\A(?:` + pattern + `)\z`)
	return err == nil && whole.MatchString("--any=thing") && whole.MatchString("/any/../path")
}
