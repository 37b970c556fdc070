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
	what := fmt.Sprintf("the annotation %q", allowAnnotation)
	asked := strings.Fields(strings.ReplaceAll(plan.Spec.Annotations[allowAnnotation], ",", " "))
	plan.Egress.Loopback = network.Mode == NetworkAllowlist || network.Mode == NetworkLocalhostOnly
	switch {
	case network.Mode != NetworkAllowlist && len(asked) == 0:
		return nil
	case len(asked) > MaxDestinations:
		return refuseInvalid(what, fmt.Sprintf("it has more than %d destinations", MaxDestinations))
	}

	network.Allow = slices.Clone(network.Allow)
	for _, mock := range network.Mocks {
		network.Allow = append(network.Allow, mock.Host)
	}
	var refused string
	var lacking []string // one fix permits them all
	for _, entry := range asked {
		destinations, err := ParseDestinations(entry)
		if err != nil {
			return refuseInvalid(what, err.Error())
		}
		if fix := pl.profile.denyFix(destinations...); fix != nil {
			return Refuse(codes.MayRequest, shortForms(destinations)[0]+" in "+what, "the profile denies it", fix)
		}
		isLacking := func(d Destination) bool {
			return !anyCovers(network.MayRequest, d) && !anyCovers(pl.profile.Network.Allow, d)
		}
		if i := slices.IndexFunc(destinations, isLacking); i >= 0 {
			refused = cmp.Or(refused, destinations[i].String())
			lacking = appendNew(lacking, shortForms(destinations)[0])
		}
		network.Allow = append(network.Allow, destinations...)
	}
	var edits []Edit
	if len(lacking) > 0 {
		const key = "network.may_request"
		edits = append(edits, add(key, pl.profile.asWritten(key, network.MayRequest), lacking...))
	}
	switch p := pl.profile; {
	case network.Mode != NetworkAllowlist:
		return Refuse(codes.MayRequest, what, p.whyNoAllowlist(), p.networkModeFix(NetworkAllowlist, edits...))
	case len(lacking) > 0:
		return Refuse(codes.MayRequest, refused+" in "+what, "network.may_request does not cover it", p.edit(edits...))
	}
	if len(asked) > 0 {
		pl.changed(inNetwork, "network.may_request covers it", "allowed %s", strings.Join(asked, ", "))
	}
	network.Peers = network.Peers && pl.hasPeers(plan, request)
	plan.Egress.Network = network
	for _, credential := range pl.profile.Credentials {
		digest := sha256.Sum256([]byte(request.Nonce + "\x00" + credential.Env))
		credential.StandIn = fmt.Sprintf("hardened-%x", digest[:16])
		plan.Egress.Credentials = append(plan.Egress.Credentials, credential)
	}
	return nil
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
