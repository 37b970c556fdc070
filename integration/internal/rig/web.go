package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// WebRoot is the file of the authority that signs for the outside's web server.
const WebRoot = "/run/outside-root.pem"

// ServeWeb serves HTTP on ports 80 and 8080, and HTTPS on 443 and 8443, under every name. Both have HTTP/2 too.
// A name that begins with "forged." gets a certificate for another.
func (o *Outside) ServeWeb(handler http.Handler) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	sign := func(template, parent *x509.Certificate) ([]byte, error) {
		template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour), true
		return x509.CreateCertificate(rand.Reader, template, parent, key.Public(), key)
	}
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "outside"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign, SubjectKeyId: []byte("outside")}
	rootDER, err := sign(root, root)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: Patience()}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	secure := &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		name := strings.Replace(hello.ServerName, "forged.", "another.", 1)
		leaf, err := sign(&x509.Certificate{
			Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, SubjectKeyId: []byte("leaf"),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}, root)
		return &tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: key}, err
	}}
	return errors.Join(os.WriteFile(WebRoot, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: rootDER}), 0o644), o.Do(func() error {
		for _, port := range []string{"80", "8080", "443", "8443"} {
			listener, err := net.Listen("tcp", ":"+port)
			if err != nil {
				return err
			}
			if strings.HasSuffix(port, "443") {
				listener = tls.NewListener(listener, secure)
			}
			go func() { _ = server.Serve(listener) }()
		}
		return nil
	}))
}

// Serve handles each TCP connection to a port of the outside, and closes it afterwards.
func (o *Outside) Serve(port string, handle func(*net.TCPConn)) error {
	return o.Do(func() error { return serveTCP(":"+port, handle) })
}
