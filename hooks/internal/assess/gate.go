package assess

import (
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/plaintext"
	"hardened/policy"
	"strings"
	"time"
)

// maxGateDenials bounds a report, as a container can make up names without end.
const maxGateDenials = 128

// GateRefusal counts something that one of the container's gates did not let through. The scope is empty for its own.
func (s *State) GateRefusal(now time.Duration, scope string, refusal gateapi.Refusal) {
	d := describeRefusal(refusal)
	if refusal.Cause == gateapi.NotAllowed {
		d = d.inScope(scope)
	}
	d.what = plaintext.Clip(d.what, longestText)
	if s.recorder != nil && d.Code == codes.Lookup {
		s.recorder.DeniedLookup(now, refusal.Host)
	}
	if d.Code == codes.ForbiddenAddress && !strings.HasPrefix(refusal.Detail, "127.") {
		s.detector.Metadata(now, d.what)
	}
	// These have their place whatever else has filled the list.
	room := maxGateDenials
	if d.Code == codes.StrayPlaceholder || d.Code == codes.GateLimit || d.Code == codes.GateEnded {
		room *= 2
	}
	switch {
	case s.denials.find(d.kind, d.what) != nil:
	case s.gateDenials < room:
		s.gateDenials++
	default:
		d = overflow(record.NetworkDenial, "further names and requests")
	}
	s.deny(now, d, 1)
}

func describeRefusal(r gateapi.Refusal) denial {
	kind, where := record.NetworkDenial, fmt.Sprintf("%s:%d", r.Host, r.Port)
	if r.Port == 0 {
		kind, where = record.DNSDenial, string(r.Host)
	}
	as := func(kind record.DenialKind, code policy.Code, format string, args ...any) denial {
		d := denied(kind, fmt.Sprintf(format, args...), code, string(r.Host))
		d.Port = r.Port
		return d
	}
	switch r.Cause {
	case gateapi.NotAllowed:
		if r.Port == 0 {
			return as(kind, codes.Lookup, "%s", where)
		}
		return as(kind, codes.Connection, "%s", where)
	case gateapi.PrivateAddress:
		return as(kind, codes.PrivateAddress, "%s, which resolves to the private address %s", where, r.Detail)
	case gateapi.ForbiddenAddress:
		return as(kind, codes.ForbiddenAddress, "%s, which resolves to %s", where, r.Detail)
	case gateapi.UnservedType:
		return as(kind, codes.RecordType, "the %s record of %s", r.Detail, where)
	case gateapi.UnknownAddress:
		return as(kind, codes.StaleAddress, "%s, which stands for no name here", r.Detail)
	case gateapi.GateEnded:
		const format = "any connections by name that were open when the gate ended: %s"
		return as(record.NetworkDenial, codes.GateEnded, format, r.Detail)
	case gateapi.OtherName:
		return as(kind, codes.OtherName, "a connection to %s that named %s", where, r.Detail)
	case gateapi.OtherProtocol:
		return as(kind, codes.OtherName, "a connection to %s that was neither TLS nor a plain HTTP request", where)
	case gateapi.NoRule:
		d := as(record.RequestDenial, codes.Request, "%s to %s", r.Detail, where)
		d.Method, d.Path, _ = strings.Cut(r.Detail, " ") // as in HTTP's request line
		return d
	case gateapi.ModelRefused:
		return as(record.RequestDenial, codes.Purpose, "to %s, %s", where, r.Detail)
	case gateapi.OtherKey:
		d := as(record.RequestDenial, codes.OtherKey, "a key of its own in the %s header, to %s", r.Detail, where)
		d.Header = r.Detail
		return d
	case gateapi.MisspeltFraming:
		return as(record.RequestDenial, codes.Framing, "a request with the header %s, to %s", r.Detail, where)
	case gateapi.StrayPlaceholder:
		if r.Host == "" {
			where = "a resolver"
		}
		const format = "the stand-in for %s was sent to %s, and not swapped"
		return as(record.CredentialDenial, codes.StrayPlaceholder, format, r.Detail, where)
	case gateapi.Distrusted:
		return as(kind, codes.Distrusted, "a client of %s that hung up at the gate's certificate", where)
	case gateapi.Withheld:
		return as(record.CredentialDenial, codes.Withheld, "an answer from %s that %s", where, r.Detail)
	case gateapi.Unverified:
		return as(kind, codes.Unverified, "%s, whose certificate failed: %s", where, r.Detail)
	}
	return as(record.NetworkDenial, codes.GateLimit, "more than %s", r.Detail)
}
