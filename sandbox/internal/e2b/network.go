package e2b

import (
	"encoding/json"
	"hardened/policy"
	"hardened/sandbox/internal/lasting"
	"maps"
	"slices"
	"strings"
)

// network is what a request says about a sandbox's traffic.
type network struct {
	Allow []string `json:"allowOut"`
	Deny  []string `json:"denyOut"`
	// Rules are by host.
	Rules map[string][]struct {
		Transform struct {
			Headers map[string]string `json:"headers"`
		} `json:"transform"`
	} `json:"rules"`
	IsPublic   bool             `json:"allowPublicTraffic"`
	Proxy      *json.RawMessage `json:"egressProxy"`
	Resolvers  []string         `json:"dnsServers"`
	HostMask   string           `json:"maskRequestHost"`
	HTTPSPorts []int            `json:"httpsPorts"`
}

func (n network) check() error {
	// It would be sent as it is, in place of the secret or the token that it stands for.
	hasPlaceholder := func(key lasting.Key) bool { return strings.Contains(key.Value, "${e2b.") }
	switch {
	case n.IsPublic:
		return notOffered("public traffic (a port always needs the sandbox's trafficAccessToken)")
	case n.Proxy != nil:
		return notOffered("egressProxy (the operator sets a proxy in the profile)")
	case len(n.Resolvers) > 0:
		return notOffered("dnsServers (the operator sets resolvers in the profile)")
	case n.HostMask != "":
		return notOffered("maskRequestHost")
	case len(n.HTTPSPorts) > 0:
		return notOffered("httpsPorts")
	case slices.ContainsFunc(n.keys(), hasPlaceholder):
		return notOffered("stored secrets or IAM tokens in a header")
	}
	return nil
}

func isEverything(entry string) bool { return entry == "0.0.0.0/0" || entry == "::/0" }

// destinations takes a denial of everything to spare what is allowed, as E2B does. To allow everything adds nothing.
func (n network) destinations(allowsInternet bool) (allow, deny []string) {
	allow = slices.DeleteFunc(slices.Clone(n.Allow), isEverything)
	deny = slices.DeleteFunc(slices.Clone(n.Deny), isEverything)
	if !allowsInternet || len(deny) < len(n.Deny) {
		deny = append(deny, policy.Others)
	}
	return allow, deny
}

// keys has one for each header of each host. Of a host's rules, the last that sets a header holds.
func (n network) keys() (keys []lasting.Key) {
	for _, host := range slices.Sorted(maps.Keys(n.Rules)) {
		headers := map[string]string{}
		for _, rule := range n.Rules[host] {
			for name, value := range rule.Transform.Headers {
				headers[strings.ToLower(name)] = value
			}
		}
		for _, name := range slices.Sorted(maps.Keys(headers)) {
			keys = append(keys, lasting.Key{Header: name, Value: headers[name], Hosts: []string{host}})
		}
	}
	return keys
}
