package client

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAPrivateCAIsTrustedOnlyIfItIsGiven(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"templates": [{"name": "base"}]}`)
	}))
	defer server.Close()
	own := &tls.Config{RootCAs: x509.NewCertPool()}
	own.RootCAs.AddCert(server.Certificate())
	for config, want := range map[*tls.Config]int{own: 1, nil: 0} {
		c, err := NewTLS(server.URL, "", config)
		if err != nil {
			t.Fatal(err)
		}
		if templates, err := c.Templates(t.Context()); len(templates) != want {
			t.Errorf("want %d templates, got %v and the error %v", want, templates, err)
		}
	}
}
