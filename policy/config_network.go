package policy

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/policy/internal/quantity"
	"hardened/policy/internal/tomltree"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	maxRules            = 64
	defaultJudgeTimeout = 10 * time.Second
	dnsPort             = 53
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func (l *layer) networkReaders() tomltree.Readers {
	mode := text(choice("mode", networkModes...))
	return tomltree.Readers{
		"mode":        assign(l, mode, func(p *Profile) *NetworkMode { return &p.Network.Mode }),
		"allow":       l.readAllow,
		"deny":        l.readDeny,
		"unlisted":    assign(l, text(parseUnlisted), func(p *Profile) *Unlisted { return &p.Network.Unlisted }),
		"ask_time":    assign(l, text(parseAskTime), func(p *Profile) *time.Duration { return &p.Network.AskTime }),
		"private":     assign(l, list(parseBareName), func(p *Profile) *[]Pattern { return &p.Network.Private }),
		"unchecked":   assign(l, list(parseBareName), func(p *Profile) *[]Pattern { return &p.Network.Unchecked }),
		"roots":       assign(l, list(parseHostPath), func(p *Profile) *[]string { return &p.Network.Roots }),
		"mocks":       assign(l, readMocks, func(p *Profile) *[]Mock { return &p.Network.Mocks }),
		"rules":       assign(l, l.readRules, func(p *Profile) *[]RequestRule { return &p.Network.Rules }),
		"proxy":       assign(l, text(parseProxy), func(p *Profile) *string { return &p.Network.Proxy.Address }),
		"proxy_login": assign(l, text(parseHostPath), func(p *Profile) *string { return &p.Network.Proxy.LoginFile }),
		"judge":       assign(l, readJudge, func(p *Profile) *Judge { return &p.Network.Judge }),
		"may_request": l.destinations("network.may_request", ParseDestinations,
			func(p *Profile) *[]Destination { return &p.Network.MayRequest }),
		"resolvers": assign(l, list(parseResolver),
			func(p *Profile) *[]netip.AddrPort { return &p.Network.Resolvers }),
	}
}

func (l *layer) readAllow(key *tomltree.Key) error {
	hasPeers := false
	parse := func(text string) ([]Destination, error) {
		if strings.EqualFold(text, PeersEntry) {
			hasPeers = true
			return nil, nil
		}
		return ParseDestinations(text)
	}
	l.edits = append(l.edits, func(p *Profile) { p.Network.Peers = hasPeers || l.adds && p.Network.Peers })
	return l.destinations("network.allow", parse, func(p *Profile) *[]Destination { return &p.Network.Allow })(key)
}

// readDeny adds to the inherited list, so that an heir which denies one more host does not lose the others.
func (l *layer) readDeny(key *tomltree.Key) error {
	denied, err := withGroups(l, func(text string) ([]Destination, error) {
		d, err := ParseDenied(text)
		return []Destination{d}, err
	})(key)
	l.deny(key, denied)
	return err
}

func (l *layer) deny(key *tomltree.Key, denied []Destination) {
	l.denied = denied
	l.edits = append(l.edits, func(p *Profile) { p.Network.Deny = appendNew(slices.Clip(p.Network.Deny), denied...) })
	l.check(key, func(p *Profile) error {
		if len(p.Network.Deny) > MaxDestinations {
			return fmt.Errorf("with all that it inherits, the profile %s denies more than %d destinations",
				p.Name, MaxDestinations)
		}
		return nil
	})
}

// parseUnlisted gives "deny" as the zero value, so that a profile has one way to say it.
func parseUnlisted(text string) (Unlisted, error) {
	value, err := choice("value", UnlistedDeny, UnlistedRecord, UnlistedAsk)(text)
	if value == UnlistedDeny {
		return "", nil
	}
	return value, err
}

func parseAskTime(text string) (time.Duration, error) {
	duration, err := ParseDuration(text)
	if duration > MaxAskTime {
		return 0, fmt.Errorf("it is at most %.0fs, as the kernel then gives up on a connection", MaxAskTime.Seconds())
	}
	return duration, err
}

func parseNames(text string) ([]Destination, error) {
	parsed, err := ParseDestinations(text)
	if err == nil && parsed[0].Name == "" {
		return nil, fmt.Errorf("%q is an address, and this takes host names", text)
	}
	return parsed, err
}

func parseBareName(text string) (Pattern, error) {
	parsed, err := parseNames(text)
	if err != nil {
		return "", err
	}
	if strings.Contains(text, ":") {
		return "", fmt.Errorf("%q: write the name without a port", text)
	}
	return parsed[0].Name, nil
}

func parseResolver(text string) (netip.AddrPort, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(address, dnsPort), nil
	}
	server, err := netip.ParseAddrPort(text)
	if err != nil {
		return server, fmt.Errorf("%.100q is not an address", text)
	}
	return server, nil
}

// parseServer reads the one host and port of a server that the operator runs.
func parseServer(text string) (string, error) {
	parsed, err := ParseDestinations(text)
	if err != nil {
		return "", err
	}
	d := parsed[0]
	isOneHost := d.Name != "" && !strings.HasPrefix(string(d.Name), "*") || d.Addresses.IsSingleIP()
	if len(parsed) > 1 || d.LastPort != 0 || !isOneHost {
		return "", fmt.Errorf(`%q must be one host with its port, such as "127.0.0.1:8080"`, text)
	}
	return d.String(), nil
}

// parseProxy takes the empty string to undo an inherited proxy. Its errors do not repeat a password.
func parseProxy(text string) (string, error) {
	address := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(text), "http://"), "/")
	switch {
	case text == "":
		return "", nil
	case strings.Contains(text, "@"):
		return "", errors.New("put user:password in a file that only root can read, and name that in proxy_login")
	case strings.Contains(address, "://"):
		return "", errors.New("only an http:// proxy is supported")
	}
	return parseServer(address)
}

func readMocks(table *tomltree.Key) (mocks []Mock, err error) {
	err = table.Each(func(key *tomltree.Key) error {
		if isTable(key.Value) {
			return key.Errorf(`write the name in quotes: "api.example.com" = "127.0.0.1:8080"`)
		}
		hosts, err := parseNames(key.Name)
		if err != nil {
			return key.Errorf("%v", err)
		}
		address, err := text(parseServer)(key)
		for _, host := range hosts {
			mocks = append(mocks, Mock{host, address})
		}
		return err
	})
	if len(mocks) > 2*MaxDestinations {
		return nil, table.Errorf("more than %d mocks", MaxDestinations)
	}
	return mocks, err
}

func (l *layer) readRules(key *tomltree.Key) ([]RequestRule, error) {
	return tomltree.Tables(key, maxRules, func(table *tomltree.Key) (rule RequestRule, err error) {
		err = table.Read(tomltree.Readers{
			"hosts":   into(&rule.Hosts, withGroups(l, parseNames)),
			"purpose": into(&rule.Purpose, anyText),
			"methods": into(&rule.Methods, nonEmpty(parseMethod)),
			"paths":   into(&rule.Paths, nonEmpty(parsePathPattern)),
		})
		if err == nil && len(rule.Hosts) == 0 {
			err = table.Errorf("a rule needs hosts")
		}
		if rule.Purpose != "" {
			hasPurpose := func(r RequestRule) bool { return r.Purpose != "" }
			l.checks = append(l.checks, func(p *Profile) error {
				if p.Network.Judge.URL != "" || !slices.ContainsFunc(p.Network.Rules, hasPurpose) {
					return nil
				}
				return table.Errorf("a purpose needs a model to judge it: add [profiles.%s.network.judge]", l.key.Name)
			})
		}
		return rule, err
	})
}

// nonEmpty is for a list that, if it were empty, would read as "nothing" and act as "anything".
func nonEmpty(parse parser[string]) reader[[]string] {
	return func(key *tomltree.Key) ([]string, error) {
		items, err := tomltree.List(key, parse)
		if err == nil && len(items) == 0 {
			err = key.Errorf("the list is empty; leave the key out to allow all")
		}
		return items, err
	}
}

func readJudge(table *tomltree.Key) (Judge, error) {
	model := Model{Timeout: defaultJudgeTimeout}
	base, err := model.read(table, "a judge needs")
	if err != nil {
		return Judge{}, err
	}
	port := cmp.Or(base.Port(), defaultPorts[base.Scheme])
	address, err := parseServer(strings.TrimSuffix(base.Host, ":"+port) + ":" + port)
	if err != nil {
		return Judge{}, table.Errorf("%v", err)
	}
	model.URL = strings.TrimSuffix(model.URL, "/")
	return Judge{model.URL, address, model.Name, model.KeyFile, model.Timeout, model.PlainJSON}, nil
}

// ParseDuration reads a length of time above zero, such as "90s", "5 min" or "1h30m".
func ParseDuration(text string) (time.Duration, error) {
	duration, err := quantity.ParseDuration(text)
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf(`%.64q is not a length of time, such as "30s" or "5m"`, text)
	}
	return duration, nil
}
