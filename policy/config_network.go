package policy

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/policy/internal/quantity"
	"hardened/policy/internal/tomltree"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	maxRules            = 64
	defaultJudgeTimeout = 10 * time.Second
	dnsPort             = 53
)

func (l *layer) networkReaders() tomltree.Readers {
	return tomltree.Readers{
		"mode":        assign(l, text(parseMode), func(p *Profile) *NetworkMode { return &p.Network.Mode }),
		"allow":       assign(l, destinations(ParseDestinations), func(p *Profile) *[]Destination { return &p.Network.Allow }),
		"may_request": assign(l, destinations(ParseDestinations), func(p *Profile) *[]Destination { return &p.Network.MayRequest }),
		"private":     assign(l, list(parseBareName), func(p *Profile) *[]Pattern { return &p.Network.Private }),
		"unchecked":   assign(l, list(parseBareName), func(p *Profile) *[]Pattern { return &p.Network.Unchecked }),
		"resolvers":   assign(l, list(parseResolver), func(p *Profile) *[]netip.AddrPort { return &p.Network.Resolvers }),
		"roots":       assign(l, list(parseHostPath), func(p *Profile) *[]string { return &p.Network.Roots }),
		"mocks":       assign(l, readMocks, func(p *Profile) *[]Mock { return &p.Network.Mocks }),
		"rules":       assign(l, l.readRules, func(p *Profile) *[]RequestRule { return &p.Network.Rules }),
		"proxy":       assign(l, text(parseProxy), func(p *Profile) *string { return &p.Network.Proxy.Address }),
		"proxy_login": assign(l, text(parseHostPath), func(p *Profile) *string { return &p.Network.Proxy.LoginFile }),
		"judge":       assign(l, readJudge, func(p *Profile) *Judge { return &p.Network.Judge }),
	}
}

func parseMode(text string) (NetworkMode, error) {
	mode, err := oneOf(strings.ToLower(text), "mode", []string{string(NetworkAllowlist), string(NetworkLocalhostOnly), string(NetworkBlocked)})
	return NetworkMode(mode), err
}

func destinations(parse func(string) ([]Destination, error)) func(*tomltree.Key) ([]Destination, error) {
	return func(key *tomltree.Key) ([]Destination, error) {
		lists, err := tomltree.List(key, parse)
		if len(lists) > MaxDestinations {
			return nil, key.Errorf("more than %d destinations", MaxDestinations)
		}
		return slices.Concat(lists...), err
	}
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
	if d := parsed[0]; len(parsed) > 1 || strings.HasPrefix(string(d.Name), "*") || d.Name == "" && !d.Addresses.IsSingleIP() {
		return "", fmt.Errorf(`%q must be one host with its port, such as "127.0.0.1:8080"`, text)
	}
	return parsed[0].String(), nil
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
		if _, isTable := key.Value.(map[string]any); isTable {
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
		// An empty list would read as "nothing" and act as "anything".
		some := func(parse func(string) (string, error)) func(*tomltree.Key) ([]string, error) {
			return func(key *tomltree.Key) ([]string, error) {
				items, err := tomltree.List(key, parse)
				if err == nil && len(items) == 0 {
					err = key.Errorf("the list is empty; leave the key out to allow all")
				}
				return items, err
			}
		}
		err = table.Read(tomltree.Readers{
			"hosts": into(&rule.Hosts, destinations(parseNames)), "purpose": into(&rule.Purpose, (*tomltree.Key).Text),
			"methods": into(&rule.Methods, some(parseMethod)), "paths": into(&rule.Paths, some(parsePathPattern)),
		})
		if err == nil && len(rule.Hosts) == 0 {
			err = table.Errorf("a rule needs hosts")
		}
		if rule.Purpose != "" {
			l.checks = append(l.checks, func(p *Profile) error {
				if p.Network.Judge.URL == "" && slices.ContainsFunc(p.Network.Rules, func(r RequestRule) bool { return r.Purpose != "" }) {
					return table.Errorf("a purpose needs a model to judge it: add [profiles.%s.network.judge]", l.key.Name)
				}
				return nil
			})
		}
		return rule, err
	})
}

func readJudge(table *tomltree.Key) (Judge, error) {
	judge := Judge{Timeout: defaultJudgeTimeout}
	err := table.Read(tomltree.Readers{
		"url": into(&judge.URL, (*tomltree.Key).Text), "model": into(&judge.Model, (*tomltree.Key).Text),
		"key_file": into(&judge.KeyFile, text(parseHostPath)), "timeout": into(&judge.Timeout, text(ParseDuration)),
		"plain_json": into(&judge.PlainJSON, (*tomltree.Key).Switch),
	})
	if err != nil {
		return judge, err
	}
	base, err := url.Parse(judge.URL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.User != nil || judge.Model == "" {
		return judge, table.Errorf(`a judge needs a model and a url, such as "http://127.0.0.1:11434/v1"; a key goes in key_file`)
	}
	judge.URL = strings.TrimSuffix(judge.URL, "/")
	port := cmp.Or(base.Port(), map[string]string{"http": "80", "https": "443"}[base.Scheme])
	if judge.Address, err = parseServer(strings.TrimSuffix(base.Host, ":"+port) + ":" + port); err != nil {
		return judge, table.Errorf("%v", err)
	}
	return judge, nil
}

// ParseDuration reads a length of time above zero, such as "90s", "5 min" or "1h30m".
func ParseDuration(text string) (time.Duration, error) {
	duration, err := quantity.ParseDuration(text)
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf(`%.64q is not a length of time, such as "30s" or "5m"`, text)
	}
	return duration, nil
}
