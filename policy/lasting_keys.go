package policy

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/codes"
	"path"
	"slices"
	"strings"
)

// LastingKey is a secret that the caller of a lasting sandbox hands over. It becomes a [Credential] of that sandbox.
type LastingKey struct {
	// Env is the variable for the placeholder. With none, File has the whole value of Header, and each HTTPS request to
	// the hosts gets that.
	Env string `json:"env,omitempty"`
	// File is root's, with mode 600. The service chooses it, and never the caller.
	File string `json:"file"`
	// Header is Authorization if it is empty.
	Header string   `json:"header,omitempty"`
	Hosts  []string `json:"hosts"`
}

// reservedHeaders begin the names of those that say where a request goes, what it does, where it ends, or how it or
// its response is coded. A key gets there after the gate's checks.
var reservedHeaders = []string{
	"forwarded", "x-forwarded-", "x-host", "x-original-", "x-rewrite-", "x-http-method", "x-http-host", "x-method-",
	"connection", "keep-alive", "proxy-", "upgrade", "http2-settings", "sec-websocket-", "expect", "trailer",
	"content-length", "transfer-encoding", "accept-encoding", "grpc-accept-encoding", "connect-accept-encoding",
	"content-encoding", "range", "if-range",
}

// processVariables are those that each process of a sandbox gets, and needs as they are.
var processVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR"}

// addKeys comes after the request's own destinations. The reserved files are the config's secrets.
func (p *Profile) addKeys(keys []LastingKey, reserved []string) error {
	if len(keys) > maxCredentials {
		return refuseInvalid("the sandbox's keys", fmt.Sprintf("there are more than %d", maxCredentials))
	}
	for _, key := range keys {
		what := fmt.Sprintf("the key for %.64q", cmp.Or(key.Env, key.Header, "Authorization"))
		credential, err := key.credential(reserved)
		if err != nil {
			return refuseInvalid(what, err.Error())
		}
		if credential.Hosts, err = p.hostsOfKey(key.Hosts, what); err != nil {
			return err
		}
		for _, other := range p.Credentials {
			if why := credential.conflictWith(other); why != "" {
				return refuseInvalid(what, why)
			}
		}
		p.Credentials = append(slices.Clip(p.Credentials), credential)
	}
	return nil
}

// credential returns one with no hosts.
func (key LastingKey) credential(reserved []string) (c Credential, err error) {
	c = Credential{Env: key.Env, File: key.File, IsCallers: true, AllowOtherKeys: key.Env == ""}
	if c.Header, err = parseHeader(cmp.Or(key.Header, "authorization")); err != nil {
		return c, err
	}
	isTrust := func(known [2]string) bool { return known[0] == key.Env }
	isReserved := func(top string) bool { return strings.HasPrefix(key.File+"/", top+"/") }
	switch header := strings.ReplaceAll(c.Header, "_", "-"); {
	case header == "te" || hasAnyPrefix(header, reservedHeaders):
		return c, fmt.Errorf("the gate relies on the header %s, so no key can go there", c.Header)
	case slices.Contains(processVariables, key.Env) || slices.ContainsFunc(trustVariables, isTrust):
		return c, errors.New("the sandbox sets that variable itself; choose another")
	case !path.IsAbs(key.File) || path.Clean(key.File) != key.File || offerOf(key.File).hasFields():
		return c, errors.New("its file needs a plain, absolute path")
	case slices.ContainsFunc(reserved, isReserved):
		return c, errors.New("the config has another use for its file")
	case key.Env != "":
		_, err = parseVariable(key.Env)
	}
	return c, err
}

// hostsOfKey leaves out a web port that is not allowed, if the other is.
func (p *Profile) hostsOfKey(entries []string, what string) (hosts []Destination, _ error) {
	if len(entries) == 0 || len(entries) > MaxDestinations {
		return nil, refuseInvalid(what, fmt.Sprintf("it needs 1 to %d hosts", MaxDestinations))
	}
	egress := Egress{Network: p.Network}
	egress.Allow = p.Network.withMocks()
	for _, entry := range entries {
		wanted, err := parseNames(entry)
		if err != nil {
			return nil, refuseInvalid(what, err.Error())
		}
		isAllowed := func(d Destination) bool {
			return egress.HasGate() && !anyCovers(egress.Deny, d) &&
				(anyCovers(egress.Allow, d) || egress.ForUnlisted() == Record)
		}
		if !slices.ContainsFunc(wanted, isAllowed) {
			return nil, Refuse(codes.MayRequest, what, entry+" is not allowed", p.keyHostFix(entry, wanted))
		}
		hosts = append(hosts, slices.DeleteFunc(wanted, func(d Destination) bool { return !isAllowed(d) })...)
	}
	return hosts, nil
}

func (p *Profile) keyHostFix(entry string, wanted []Destination) *Fix {
	if fix := p.denyFix(wanted...); fix != nil {
		return fix
	}
	if _, err := p.readRequested([]string{entry}, ""); err == nil {
		return advise("add it to the hosts to allow")
	}
	fix := p.allowFix("", entry)
	fix.Allow = "" // there is no sandbox yet
	return fix
}

// conflictWith says why a caller's key cannot stand beside an earlier credential, or else returns "".
// At a host of the operator's, it could choose another account, or have the operator's key sent elsewhere.
func (c Credential) conflictWith(other Credential) string {
	sharesHost := slices.ContainsFunc(c.Hosts, func(d Destination) bool {
		return slices.ContainsFunc(other.Hosts, d.Overlaps)
	})
	switch {
	case c.Env != "" && c.Env == other.Env:
		return "another credential has that variable"
	case sharesHost && !other.IsCallers:
		return "the profile has a credential for one of its hosts, in " + other.Env
	case sharesHost && c.Header == other.Header && (c.Env == "" || other.Env == ""):
		return "another key has the header " + c.Header + " on one of its hosts"
	}
	return ""
}
