package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/rootfile"
	"hardened/internal/version"
	"hardened/policy"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

const (
	timeout        = 5 * time.Second
	maxHeaderBytes = 64 << 10
)

var errForbidden = errors.New("no webhook may be at this address")

// newClient checks each address as it is dialled, whatever name led to it. So it uses no proxy.
func newClient(isForbidden func(netip.Addr) bool) *http.Client {
	dialer := net.Dialer{Timeout: timeout, Control: func(_, address string, _ syscall.RawConn) error {
		if peer, err := netip.ParseAddrPort(address); err != nil || isForbidden(peer.Addr()) {
			return errForbidden
		}
		return nil
	}}
	return &http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: dialer.DialContext, TLSHandshakeTimeout: timeout,
			IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: maxHeaderBytes,
		},
	}
}

// post makes one attempt. Its errors do not repeat the URL, which may hold a secret.
func post(ctx context.Context, client *http.Client, settings policy.Monitor, body []byte) (mayRetry bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, settings.Webhook, bytes.NewReader(body))
	if err != nil {
		return false, withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", layout.MonitorProgram+"/"+version.Number)
	if settings.WebhookTokenFile != "" {
		token, err := rootfile.ReadSecret(settings.WebhookTokenFile)
		if err != nil {
			return true, err // it may be being replaced
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return !errors.Is(err, errForbidden), withoutURL(err)
	}
	_ = response.Body.Close()
	code := response.StatusCode
	if code/100 == 2 {
		return false, nil
	}
	mayRetry = code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
	return mayRetry, fmt.Errorf("the server answered with status %d", code)
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
