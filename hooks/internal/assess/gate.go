package assess

import (
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/record"
	"hardened/internal/plaintext"
	"hardened/policy"
	"strings"
	"time"
)

// maxGateDenials bounds a report, as a container can make up names without end.
const maxGateDenials = 128

// GateRefusal counts something that one of the container's gates did not let through. The scope is empty for its own.
func (s *State) GateRefusal(now time.Duration, scope string, refusal gateapi.Refusal) {
	kind, what, hint := s.describeRefusal(refusal)
	if scope != "" && refusal.Cause == gateapi.NotAllowed {
		what, hint = what+" in the scope "+scope, s.Profile.ScopeHint(scope)
	}
	what = plaintext.Clip(what, longestText)
	if s.recorder != nil && refusal.Cause == gateapi.NotAllowed && refusal.Port == 0 {
		s.recorder.DeniedLookup(now, refusal.Host)
	}
	if refusal.Cause == gateapi.ForbiddenAddress && !strings.HasPrefix(refusal.Detail, "127.") {
		s.detector.Metadata(now, what)
	}
	// These have their place whatever else has filled the list.
	room := maxGateDenials
	if refusal.Cause == gateapi.StrayPlaceholder || refusal.Cause == gateapi.OverLimit || refusal.Cause == gateapi.GateEnded {
		room *= 2
	}
	if s.denials.find(kind, what) == nil {
		if s.gateDenials++; s.gateDenials > room {
			kind, what, hint, s.gateDenials = record.NetworkDenial, "further names and requests", "too many to list", s.gateDenials-1
		}
	}
	s.deny(now, kind, what, 1, func() string { return hint })
}

func (s *State) describeRefusal(r gateapi.Refusal) (kind record.DenialKind, what, hint string) {
	const never = "no profile can permit it"
	kind, where := record.NetworkDenial, fmt.Sprintf("%s:%d", r.Host, r.Port)
	if r.Port == 0 {
		kind, where = record.DNSDenial, string(r.Host)
	}
	profile := "profiles." + s.Profile.Name
	switch r.Cause {
	case gateapi.NotAllowed:
		return kind, where, s.Profile.NameHint(r.Host, r.Port)
	case gateapi.PrivateAddress:
		return kind, fmt.Sprintf("%s, which resolves to the private address %s", where, r.Detail), s.Profile.PrivateHint(r.Host)
	case gateapi.ForbiddenAddress:
		return kind, fmt.Sprintf("%s, which resolves to %s", where, r.Detail), never + ": it is a cloud metadata address, or Docker's resolver"
	case gateapi.UnservedType:
		return kind, fmt.Sprintf("the %s record of %s", r.Detail, where),
			never + ": the gate answers only with addresses; give the program the host and the port themselves"
	case gateapi.UnknownAddress:
		return kind, r.Detail + ", which stands for no name here", "look the name up again: its address holds only in the network namespace that was given it"
	case gateapi.GateEnded:
		return record.NetworkDenial, "any connections by name that were open when the gate ended: " + r.Detail, "connect again: the next packet starts another gate"
	case gateapi.OtherName:
		return kind, fmt.Sprintf("a connection to %s that named %s", where, r.Detail), s.uncheckedHint(r)
	case gateapi.OtherProtocol:
		return kind, fmt.Sprintf("a connection to %s that was neither TLS nor a plain HTTP request", where), s.uncheckedHint(r)
	case gateapi.NoRule:
		return record.RequestDenial, fmt.Sprintf("%s to %s", r.Detail, where), fmt.Sprintf("to permit it, add its method and path to a rule under [[%s.network.rules]]", profile)
	case gateapi.ModelRefused:
		return record.RequestDenial, fmt.Sprintf("to %s, %s", where, r.Detail), fmt.Sprintf("a judge holds it against the purpose under [[%s.network.rules]]", profile)
	case gateapi.OtherKey:
		return record.RequestDenial, fmt.Sprintf("a key of its own in the %s header, to %s", r.Detail, where), fmt.Sprintf("to permit it, add allow_other_keys = true under [[%s.credentials]]", profile)
	case gateapi.MisspeltFraming:
		return record.RequestDenial, fmt.Sprintf("a request with the header %s, to %s", r.Detail, where),
			"servers differ on where such a request ends; spell the header with a hyphen, or leave it out"
	case gateapi.StrayPlaceholder:
		if r.Host == "" {
			where = "a resolver"
		}
		return record.CredentialDenial, fmt.Sprintf("the stand-in for %s was sent to %s, and not swapped", r.Detail, where), "it is swapped only over HTTPS, to the credential's hosts, as the whole key in its header"
	case gateapi.Distrusted:
		return kind, fmt.Sprintf("a client of %s that hung up at the gate's certificate", where),
			"it may have roots of its own; add " + policy.TrustedAuthority + " to those, in the container"
	case gateapi.Withheld:
		return record.CredentialDenial, fmt.Sprintf("an answer from %s that %s", where, r.Detail),
			"the gate must search it for the key; ask for it uncompressed, with Accept-Encoding: identity"
	case gateapi.Unverified:
		return kind, fmt.Sprintf("%s, whose certificate failed: %s", where, r.Detail), fmt.Sprintf("if a private authority signed it, name that one's file in roots under [%s.network]", profile)
	}
	return record.NetworkDenial, "more than " + r.Detail, never + ": it is the gate's limit"
}

func (s *State) uncheckedHint(r gateapi.Refusal) string {
	if (policy.Egress{Network: s.Profile.Network, Credentials: s.Profile.Credentials}).Inspects(r.Host, r.Port) {
		return "a host with a credential or a rule takes only HTTP requests under its own name"
	}
	return s.Profile.UncheckedHint(r.Host)
}
