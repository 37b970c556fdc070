package ports

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// maxDomain leaves room in a host name for one more label.
const maxDomain = 253 - 64

var (
	// A browser takes a name whose last label begins with a digit for an address.
	domainPattern = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	labelPattern  = regexp.MustCompile(`^([0-9]+)-([^.]+)$`)
)

// Domain is the one below which each port has its name.
type Domain string

// ParseDomain takes a plain name, in either case.
func ParseDomain(name string) (Domain, error) {
	lower := strings.ToLower(name)
	if len(lower) > maxDomain || !domainPattern.MatchString(lower) {
		const format = "the ports' domain %.200q is not a plain name of at most %d characters, such as ports.example"
		return "", fmt.Errorf(format, name, maxDomain)
	}
	return Domain(lower), nil
}

// For adds the TCP port at which a request has reached the service.
func (d Domain) For(r *http.Request) string {
	return strings.TrimSuffix(string(d)+":"+(&url.URL{Host: r.Host}).Port(), ":")
}

// Host is where the sender of a request finds a sandbox's port.
func (d Domain) Host(r *http.Request, id string, port uint16) string {
	return fmt.Sprintf("%d-%s.%s", port, id, d.For(r))
}

// split undoes [Domain.Host].
func (d Domain) split(r *http.Request) (id, port string, isBelow bool) {
	label, isBelow := strings.CutSuffix(hostname(r), "."+string(d))
	parts := labelPattern.FindStringSubmatch(label)
	if !isBelow || parts == nil {
		return "", "", false
	}
	return parts[2], parts[1], true
}

func hostname(r *http.Request) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: r.Host}).Hostname()), ".")
}
