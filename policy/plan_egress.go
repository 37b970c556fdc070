package policy

import (
	"crypto/sha256"
	"fmt"
	"hardened/internal/codes"
	"slices"
	"strings"
)

const allowAnnotation = "hardened.network.allow"

func (pl *planner) planEgress(plan *Plan, request *Request) error {
	network := pl.profile.Network
	what := fmt.Sprintf("the annotation %q", allowAnnotation)
	asked := strings.Fields(strings.ReplaceAll(plan.Spec.Annotations[allowAnnotation], ",", " "))
	plan.Egress.Loopback = network.Mode == NetworkAllowlist || network.Mode == NetworkLocalhostOnly
	switch {
	case network.Mode != NetworkAllowlist && len(asked) > 0:
		return Refuse(codes.MayRequest, what, pl.profile.whyNoAllowlist(), pl.profile.networkModeFix(NetworkAllowlist))
	case network.Mode != NetworkAllowlist:
		return nil
	case len(asked) > MaxDestinations:
		return refuseInvalid(what, fmt.Sprintf("it has more than %d destinations", MaxDestinations))
	}

	network.Allow = slices.Clone(network.Allow)
	for _, mock := range network.Mocks {
		network.Allow = append(network.Allow, mock.Host)
	}
	for _, entry := range asked {
		destinations, err := ParseDestinations(entry)
		if err != nil {
			return refuseInvalid(what, err.Error())
		}
		for _, d := range destinations {
			if !anyCovers(network.MayRequest, d) && !anyCovers(pl.profile.Network.Allow, d) {
				edit := add("network.may_request", shortForms(network.MayRequest), shortForms(destinations)[0])
				const why = "network.may_request does not cover it"
				return Refuse(codes.MayRequest, fmt.Sprintf("%s in %s", d, what), why, pl.profile.edit(edit))
			}
		}
		network.Allow = append(network.Allow, destinations...)
	}
	if len(asked) > 0 {
		pl.changed(inNetwork, "network.may_request covers it", "allowed %s", strings.Join(asked, ", "))
	}
	plan.Egress.Network = network
	for _, credential := range pl.profile.Credentials {
		digest := sha256.Sum256([]byte(request.Nonce + "\x00" + credential.Env))
		credential.StandIn = fmt.Sprintf("hardened-%x", digest[:16])
		plan.Egress.Credentials = append(plan.Egress.Credentials, credential)
	}
	return nil
}
