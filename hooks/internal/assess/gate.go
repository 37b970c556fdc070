package assess

import (
	"cmp"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/plaintext"
	"hardened/policy"
	"net"
	"net/netip"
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
		s.Detector.Metadata(now, d.what)
	}
	// These have their place whatever else has filled the list.
	room := maxGateDenials
	if d.Code == codes.StrayPlaceholder || d.Code == codes.GateLimit || d.Code == codes.GateEnded {
		room *= 2
	}
	switch {
	case s.Denials.find(d.kind, d.what) != nil:
	case s.GateDenials < room:
		s.GateDenials++
	default:
		d = overflow(record.NetworkDenial, "further names and requests")
	}
	s.deny(now, d, 1)
}

// gateCause says how a cause is recorded. In its format, %[1]s is the host and port, and %[2]s the refusal's detail.
type gateCause struct {
	// kind is empty if it depends on whether a lookup or a connection was refused.
	kind   record.DenialKind
	code   policy.Code
	format string
}

var gateCauses = map[gateapi.Cause]gateCause{
	gateapi.NotAllowed:       {"", codes.Connection, "%[1]s"},
	gateapi.PrivateAddress:   {"", codes.PrivateAddress, "%s, which resolves to the private address %s"},
	gateapi.ForbiddenAddress: {"", codes.ForbiddenAddress, "%s, which resolves to %s"},
	gateapi.DeniedAddress:    {"", codes.Connection, "%s, which resolves to the denied address %s"},
	gateapi.UnservedType:     {"", codes.RecordType, "the %[2]s record of %[1]s"},
	gateapi.UnknownAddress:   {"", codes.StaleAddress, "%[2]s, which stands for no name here"},
	gateapi.OtherName:        {"", codes.OtherName, "a connection to %s that named %s"},
	gateapi.Distrusted:       {"", codes.Distrusted, "a client of %[1]s that hung up at the gate's certificate"},
	gateapi.Unverified:       {"", codes.Unverified, "%s, whose certificate failed: %s"},
	gateapi.NoRule:           {record.RequestDenial, codes.Request, "%[2]s to %[1]s"},
	gateapi.ModelRefused:     {record.RequestDenial, codes.Purpose, "to %s, %s"},
	gateapi.OtherKey:         {record.RequestDenial, codes.OtherKey, "a key of its own in the %[2]s header, to %[1]s"},
	gateapi.MisspeltFraming:  {record.RequestDenial, codes.Framing, "a request with the header %[2]s, to %[1]s"},
	gateapi.Withheld:         {record.CredentialDenial, codes.Withheld, "an answer from %s that %s"},
	gateapi.OtherProtocol: {
		"", codes.OtherName, "a connection to %[1]s that was neither TLS nor a plain HTTP request",
	},
	gateapi.GateEnded: {
		record.NetworkDenial, codes.GateEnded, "any connections by name that were open when the gate ended: %[2]s",
	},
	gateapi.StrayPlaceholder: {
		record.CredentialDenial, codes.StrayPlaceholder, "the stand-in for %[2]s was sent to %[1]s, and not swapped",
	},
}

func describeRefusal(r gateapi.Refusal) denial {
	cause := cmp.Or(gateCauses[r.Cause], gateCause{record.NetworkDenial, codes.GateLimit, "more than %[2]s"})
	d := denied(cmp.Or(cause.kind, record.NetworkDenial), "", cause.code, string(r.Host))
	d.Port = r.Port
	where := fmt.Sprintf("%s:%d", r.Host, r.Port)
	if r.Port == 0 {
		d.kind = cmp.Or(cause.kind, record.DNSDenial)
		where = d.Subject
	}
	switch {
	case r.Cause == gateapi.NotAllowed && r.Port == 0:
		d.Code = codes.Lookup
	case r.Cause == gateapi.NotAllowed && r.Host == "":
		d.Code, d.Subject = codes.Address, r.Detail
		where = net.JoinHostPort(r.Detail, fmt.Sprint(r.Port)) + " (tcp)"
	case r.Cause == gateapi.DeniedAddress:
		d.ResolvedTo, _ = netip.ParseAddr(r.Detail)
	case r.Cause == gateapi.NoRule:
		d.Method, d.Path, _ = strings.Cut(r.Detail, " ") // as in HTTP's request line
	case r.Cause == gateapi.StrayPlaceholder && r.Host == "":
		where = "a resolver"
	}
	d.what = fmt.Sprintf(cause.format, where, r.Detail)
	return d
}
