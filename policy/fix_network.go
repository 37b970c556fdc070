package policy

import (
	"cmp"
	"fmt"
	"hardened/internal/codes"
	"hardened/policy/internal/tomltree"
	"net/netip"
	"slices"
	"strings"
	"unicode"
)

const (
	noRoute = "a sandbox has no route to other hosts, but network.mocks or network.proxy can carry a name"
	onlyTCP = "only TCP and DNS leave a lasting sandbox"
)

func (p *Profile) hasNoRoute() bool {
	return p.isLauncher() && len(Egress{Network: p.Network}.NodeServers()) == 0
}

func (p *Profile) networkFix(a Attempt) *Fix {
	switch a.Code {
	case codes.Address:
		return p.addressFix(a)
	case codes.ForbiddenAddress:
		return never("it is a cloud metadata address, or Docker's resolver")
	case codes.Protocol:
		return never("only TCP and UDP can be allowed")
	case codes.Lookup, codes.Connection:
		return p.nameFix(a)
	case codes.RecordType:
		return never("the gate answers only with A, AAAA, SRV, TXT and MX records")
	case codes.UDPByName:
		return p.udpFix(a)
	case codes.PrivateAddress:
		fix := p.privateFix(a.Subject)
		if p.Network.Unlisted == UnlistedAsk && a.Port != 0 { // an answer to a request does not permit that
			fix.Allow = named(Host(a.Subject), a.Port).String()
		}
		return fix
	case codes.StaleAddress:
		return advise("look the name up again: its address holds only in the network namespace that was given it")
	case codes.OtherName:
		return p.otherNameFix(a)
	case codes.Request:
		return p.requestFix(a)
	case codes.Purpose:
		return advise("a model holds it against the purpose under [[profiles.%s.network.rules]]; reword that", p.Name)
	case codes.Framing:
		return never("servers differ on where such a request ends; spell the header with a hyphen, or leave it out")
	case codes.OtherKey:
		return p.otherKeyFix(a)
	case codes.StrayPlaceholder:
		return advise("it is swapped only over HTTPS, to the credential's hosts, as the whole key in its header")
	case codes.Withheld:
		return never("the gate must search it for the key; ask for it uncompressed, with Accept-Encoding: identity")
	case codes.Distrusted:
		if p.isBuild() {
			return advise("a step's trust stores are left as they are; point the program at %s", TrustedBundle)
		}
		return advise("it may have roots of its own; add %s to those, in the container", TrustedAuthority)
	case codes.Unverified:
		return advise("if a private authority signed it, name its file in roots under [profiles.%s.network]", p.Name)
	case codes.GateLimit:
		return never("it is the gate's limit")
	case codes.GateEnded:
		return advise("connect again: the next packet starts another gate")
	}
	return nil
}

func (p *Profile) addressFix(a Attempt) *Fix {
	address, err := netip.ParseAddr(a.Subject)
	if err != nil {
		return nil
	}
	isAllowlist := p.Network.Mode == NetworkAllowlist
	destination := DestinationOf(netip.AddrPortFrom(address, a.Port))
	switch denial := p.deniedFix(a, destination); {
	case address == dockerResolver && isAllowlist:
		return never("Docker's resolver forwards any name")
	case address != dockerResolver && IsForbidden(address):
		return never("it is a cloud metadata address")
	case !isAllowlist && (address == dockerResolver || a.Port == dnsPort):
		if p.hasNoRoute() {
			return advise(noRoute)
		}
		return p.allowFix("", "") // the gate answers in the resolver's place
	case address.IsLoopback() && p.Network.Mode == NetworkBlocked:
		return p.networkModeFix(NetworkLocalhostOnly)
	case a.IsService && !a.IsUDP:
		return never("it is the sandbox service's own address")
	case denial != nil:
		return denial
	case a.IsUDP && p.Route != nil:
		return never(onlyTCP)
	case p.isLauncher():
		return advise(noRoute)
	}
	return p.allowFix(a.Scope, destination.String())
}

func (p *Profile) nameFix(a Attempt) *Fix {
	host := Host(a.Subject)
	switch denial := p.deniedFix(a, named(host, a.Port)); {
	case denial != nil:
		return denial
	case p.isLauncher() && !(Egress{Network: p.Network}).IsProxied(host):
		return advise(noRoute)
	case a.Port != 0:
		return p.allowFix(a.Scope, named(host, a.Port).String())
	}
	fix := p.allowFix(a.Scope, a.Subject)
	if len(fix.Edits) > 0 && host.IsLocal() {
		fix.Advice = fmt.Sprintf("that opens ports 80 and 443, so write %q for any other", a.Subject+":PORT")
	}
	return fix
}

func (p *Profile) udpFix(a Attempt) *Fix {
	const httpsPort, quic = 443, "QUIC is refused so that clients fall back to TCP"
	host := Host(a.Subject)
	egress := Egress{Network: p.Network, Credentials: p.Credentials}
	isTCPOnly := egress.IsMocked(host) || egress.IsProxied(host) || egress.Inspects(host, a.Port)
	needsUnchecked := slices.Contains(WebPorts(), a.Port) && !egress.IsUnchecked(host)
	switch denial := p.deniedFix(a, named(host, a.Port)); {
	case denial != nil:
		return denial
	case (isTCPOnly || p.Route != nil) && a.Port == httpsPort:
		return advise(quic)
	case p.Route != nil:
		return never(onlyTCP)
	case isTCPOnly:
		return advise("a host with a mock, a proxy, a credential or a rule takes only TCP; " +
			"for UDP, allow the host's address and use that")
	case needsUnchecked: // no edit, since a client does well without
		return advise("%s; on a web port, UDP passes only to a name in unchecked under [profiles.%s.network]",
			quic, p.Name)
	}
	return p.nameFix(a)
}

// allowFix adds an entry to each list that lacks it: the profile's, and the scope's if there is one.
func (p *Profile) allowFix(scope, entry string) *Fix {
	scope = cmp.Or(scope, p.Origin.Scope)
	wanted, _ := ParseDestinations(entry)
	var edits []Edit
	extend := func(key string, list []Destination) {
		if slices.ContainsFunc(wanted, func(d Destination) bool { return !anyCovers(list, d) }) {
			edits = append(edits, add(key, p.asWritten(key, list), entry))
		}
	}
	if narrower := p.scope(scope).Allow; narrower != nil {
		extend("tools."+scope+".allow", narrower)
	}
	extend("network.allow", p.Network.Allow)
	if p.Network.Mode != NetworkAllowlist {
		return p.networkModeFix(NetworkAllowlist, edits...)
	}
	var fix *Fix
	switch {
	case len(edits) > 0 && p.wasAsked("network.allow"):
		fix = advise("the request denies every host that it does not list; add this one to the hosts to allow")
	case len(edits) > 0:
		fix = p.edit(edits...)
	case slices.ContainsFunc(p.Tools, func(t Tool) bool { return t.Allow != nil }):
		return advise("the profile allows it, but it was revoked, or a scope in [profiles.%s.tools] lacks it", p.Name)
	default:
		fix = advise("the profile allows it, but it was revoked for this container")
	}
	if scope == "" {
		fix.Allow = entry
	}
	return fix
}

func (p *Profile) networkModeFix(mode NetworkMode, more ...Edit) *Fix {
	if p.wasAsked("network.mode") {
		return advise("the request chose the network mode %q; leave that out", p.Network.Mode)
	}
	return p.edit(append([]Edit{set("network.mode", tomltree.Format(string(mode)))}, more...)...)
}

func (p *Profile) whyNoAllowlist() string {
	const format = "network.mode is %q under [profiles.%s]; only %q has exceptions"
	return fmt.Sprintf(format, p.Network.Mode, p.Name, NetworkAllowlist)
}

func (p *Profile) privateFix(host string) *Fix {
	return p.edit(add("network.private", p.Network.Private, host))
}

func (p *Profile) otherNameFix(a Attempt) *Fix {
	if (Egress{Network: p.Network, Credentials: p.Credentials}).Inspects(Host(a.Subject), a.Port) {
		return never("a host with a credential or a rule takes only HTTP requests under its own name")
	}
	return p.edit(add("network.unchecked", p.Network.Unchecked, a.Subject))
}

// requestFix adds a rule for one method and one path.
func (p *Profile) requestFix(a Attempt) *Fix {
	rule := RequestRule{Paths: []string{asPattern(a.Path)}}
	_, badMethod := parseMethod(a.Method)
	_, badPath := parsePathPattern(rule.Paths[0])
	isWhole := !strings.ContainsFunc(a.Path, func(r rune) bool { return r > unicode.MaxASCII }) // a long one is clipped
	if badMethod != nil || badPath != nil || !isWhole || !rule.allowsPath(a.Path) {
		return advise("no rule can name that method and path; only a rule that leaves them out would let it pass")
	}
	table := map[string]any{
		"hosts":   []any{named(Host(a.Subject), a.Port).String()},
		"methods": []any{a.Method},
		"paths":   []any{rule.Paths[0]},
	}
	return p.exception(Edit{Key: "network.rules", Add: []string{tomltree.Format(table)}})
}

// otherKeyFix writes the host's credentials again, since an exception's takes the place of the one with its variable.
func (p *Profile) otherKeyFix(a Attempt) *Fix {
	edit := Edit{Key: "credentials"}
	for _, c := range p.Credentials {
		if !c.IsFor(Host(a.Subject), a.Port) {
			continue
		}
		var hosts []any
		for _, host := range p.asWritten("credentials."+c.Env, c.Hosts) {
			hosts = append(hosts, host)
		}
		table := map[string]any{
			"env": c.Env, "file": c.File, "hosts": hosts, "header": c.Header, "allow_other_keys": true,
		}
		edit.Add = append(edit.Add, tomltree.Format(table))
	}
	return p.exception(edit)
}
