package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hardened/internal/codes"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const allowAnnotation = "hardened.network.allow"

func (pl *planner) planEgress(plan *Plan, request *Request) error {
	network := pl.profile.Network
	asked := strings.Fields(strings.ReplaceAll(plan.Spec.Annotations[allowAnnotation], ",", " "))
	plan.Egress.Loopback = network.Mode == NetworkAllowlist || network.Mode == NetworkLocalhostOnly
	requested, err := pl.profile.readRequested(asked, fmt.Sprintf("the annotation %q", allowAnnotation))
	if err != nil || network.Mode != NetworkAllowlist {
		return err
	}
	network.Allow = append(network.withMocks(), requested...)
	if len(asked) > 0 {
		pl.changed(inNetwork, "network.may_request covers it", "allowed %s", strings.Join(asked, ", "))
	}
	network.Peers = network.Peers && pl.hasPeers(plan, request)
	plan.Egress.Network = network
	plan.Egress.Route = pl.profile.Route
	for _, credential := range pl.profile.Credentials {
		digest := sha256.Sum256([]byte(request.Nonce + "\x00" + credential.Env))
		credential.StandIn = fmt.Sprintf("hardened-%x", digest[:16])
		plan.Egress.Credentials = append(plan.Egress.Credentials, credential)
	}
	return nil
}

// withMocks returns a copy of Allow that has the mocked hosts too.
func (n Network) withMocks() []Destination {
	allowed := slices.Clone(n.Allow)
	for _, mock := range n.Mocks {
		allowed = append(allowed, mock.Host)
	}
	return allowed
}

// readRequested returns the destinations that one container adds for itself. The error is a [Refusal], in which what
// names the list.
func (p *Profile) readRequested(asked []string, what string) (requested []Destination, _ error) {
	network := p.Network
	switch {
	case len(asked) == 0:
		return nil, nil
	case len(asked) > MaxDestinations:
		return nil, refuseInvalid(what, fmt.Sprintf("it has more than %d destinations", MaxDestinations))
	}
	var refused string
	var lacking []string // one fix permits them all
	for _, entry := range asked {
		destinations, err := ParseDestinations(entry)
		if err != nil {
			return nil, refuseInvalid(what, err.Error())
		}
		if fix := p.denyFix(destinations...); fix != nil {
			return nil, Refuse(codes.MayRequest, shortForms(destinations)[0]+" in "+what, "the profile denies it", fix)
		}
		isLacking := func(d Destination) bool {
			return !anyCovers(network.MayRequest, d) && !anyCovers(network.Allow, d)
		}
		if i := slices.IndexFunc(destinations, isLacking); i >= 0 {
			refused = cmp.Or(refused, destinations[i].String())
			lacking = appendNew(lacking, shortForms(destinations)[0])
		}
		requested = append(requested, destinations...)
	}
	var edits []Edit
	if len(lacking) > 0 {
		const key = "network.may_request"
		edits = append(edits, add(key, p.asWritten(key, network.MayRequest), lacking...))
	}
	switch {
	case network.Mode != NetworkAllowlist:
		return nil, Refuse(codes.MayRequest, what, p.whyNoAllowlist(), p.networkModeFix(NetworkAllowlist, edits...))
	case len(lacking) > 0:
		const why = "network.may_request does not cover it"
		return nil, Refuse(codes.MayRequest, refused+" in "+what, why, p.edit(edits...))
	}
	return requested, nil
}

// hasPeers reports whether the container's subnets are Docker's networks. Any other could be the node's or a cluster's.
func (pl *planner) hasPeers(plan *Plan, request *Request) bool {
	var why string
	switch caller := pl.profile.Origin.Caller; {
	case !caller.isDocker(), caller.HasNoNetwork:
		why = "it stands for a Docker network, and this container is on none"
	case isHosts(plan.Spec.Linux, request, specs.NetworkNamespace):
		why = "the container is in the host's network namespace"
	default:
		return true
	}
	pl.changed(inNetwork, why, "allowed nothing for %q", PeersEntry)
	return false
}
