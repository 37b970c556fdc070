package policy

import (
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/policy/internal/tomltree"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Monitor is the config's [monitor] table. In its zero value all is off.
type Monitor struct {
	// Metrics is where Prometheus metrics are served.
	Metrics netip.AddrPort
	// Webhook is the URL that each indicator is posted to.
	Webhook string
	// WebhookTokenFile holds the webhook's bearer token.
	WebhookTokenFile string
}

// ParseMonitor reads the [monitor] table of a config file and its drop-ins. It does not judge the profiles,
// so that a mistake in one of them silences no alarm.
func ParseMonitor(files []File) (Monitor, error) {
	draft, err := readOneTable(files, "monitor")
	if err != nil {
		return Monitor{}, err
	}
	return draft.monitor, nil
}

// readOneTable passes over whatever the other tables hold.
func readOneTable(files []File, table string) (*draft, error) {
	if err := checkSize(files); err != nil {
		return nil, err
	}
	draft := newDraft(Node{})
	readers := draft.topReaders()
	for key := range readers {
		if key != "version" && key != table {
			readers[key] = func(*tomltree.Key) error { return nil }
		}
	}
	for _, file := range files {
		if err := draft.read(readers, file.Name, plaintext.Decode(file.Content)); err != nil {
			return nil, err
		}
	}
	return draft, nil
}

func (d *draft) readMonitor(table *tomltree.Key) error {
	err := table.Read(d.monitorReaders())
	if err == nil && d.monitor.WebhookTokenFile != "" && d.monitor.Webhook == "" {
		return table.Errorf("webhook_token_file needs a webhook")
	}
	return err
}

func (d *draft) monitorReaders() tomltree.Readers {
	return tomltree.Readers{
		"metrics":            into(&d.monitor.Metrics, text(parseListenAddress)),
		"webhook":            into(&d.monitor.Webhook, text(parseWebhook)),
		"webhook_token_file": into(&d.monitor.WebhookTokenFile, text(parseTokenFile)),
	}
}

// parseListenAddress does not take ":9464": a root process listens on every address only if told so.
func parseListenAddress(text string) (netip.AddrPort, error) {
	if text == "" {
		return netip.AddrPort{}, nil
	}
	address, err := netip.ParseAddrPort(strings.Replace(text, "localhost:", "127.0.0.1:", 1))
	if err != nil || address.Port() == 0 {
		const examples = `such as "127.0.0.1:9464", or "0.0.0.0:9464" for every address`
		return address, fmt.Errorf("%.64q is not an address with a port, %s", text, examples)
	}
	return address, nil
}

// parseWebhook repeats no URL in its errors, since many have a secret in their path.
func parseWebhook(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	target, err := url.Parse(text)
	if err != nil || defaultPorts[target.Scheme] == "" || target.Hostname() == "" {
		return "", errors.New(`must be a URL, such as "https://alerts.example.com/hardened"`)
	}
	if target.User != nil {
		return "", errors.New("must have no password; " +
			"put a token in a file that only root can read, and name that in webhook_token_file")
	}
	if port, err := strconv.ParseUint(target.Port(), 10, 16); target.Port() != "" && (err != nil || port == 0) {
		return "", errors.New("its port must be from 1 to 65535")
	}
	if address, err := netip.ParseAddr(target.Hostname()); err == nil && IsForbidden(address) {
		return "", neverPermitted(address.String(), "it is a cloud's metadata service, or Docker's resolver")
	}
	return text, nil
}

// parseTokenFile does not repeat what may be the token itself.
func parseTokenFile(text string) (string, error) {
	if !strings.HasPrefix(text, "/") {
		return "", errors.New("must be the absolute path of a file that holds the token")
	}
	return parseHostPath(text)
}
