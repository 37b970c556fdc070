package gate

import (
	"crypto/tls"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/policy"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// rejectionTime tells a client that did not like the certificate from one that opened a connection in advance.
const rejectionTime = 5 * time.Second

// handshake ends a flow's TLS, and notices a client that does not trust the gate.
type handshake struct {
	flow     *flow
	upstream *http.Transport
	// shown is when the client got a certificate, until it sends a request.
	shown atomic.Pointer[time.Time]
}

// certificate is for the name as the client wrote it, which may be a short form of the flow's.
func (h *handshake) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	name, err := policy.ParseHost(hello.ServerName)
	if err != nil || !h.flow.claim(hello.ServerName) {
		return nil, errors.New("another name")
	}
	// The server is offered no version that the client has not offered.
	h.upstream.Protocols.SetHTTP2(slices.Contains(hello.SupportedProtos, "h2"))
	h.shown.Store(new(time.Now()))
	return h.flow.gate.issuer.For(name)
}

func (h *handshake) observe(_ net.Conn, state http.ConnState) {
	if state == http.StateActive {
		h.shown.Store(nil)
	}
}

// recordRejection does not go by an alert, since Node and GnuTLS's users verify afterwards and send none.
func (h *handshake) recordRejection() {
	if shown := h.shown.Load(); shown != nil && time.Since(*shown) < rejectionTime {
		h.flow.record(gateapi.Distrusted, "")
	}
}
