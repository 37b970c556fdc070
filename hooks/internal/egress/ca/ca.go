// Package ca is one container's certificate authority, by which its gate ends TLS.
package ca

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"hardened/internal/node/nodekey"
	"hardened/policy"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	// A container may run for years, and cannot be given another CA.
	caLife    = 20 * 365 * 24 * time.Hour
	leafLife  = 7 * 24 * time.Hour
	clockSkew = 24 * time.Hour
	maxLeaves = 256
)

// Keys are a CA's certificate and private key, in DER. They are never written to a disk.
type Keys struct {
	Certificate []byte `json:"Certificate"`
	Key         []byte `json:"Key"`
}

// New makes a CA that can vouch for the given names and those below them, and for nothing else.
// It has the same name and key each time that the container with an identity starts, so a copy of the certificate
// that the container has put in a store of its own stays good. Other hosts make another CA, or that copy's
// constraints could be taken for the new one's.
func New(identity string, hosts []policy.Host) (Keys, error) {
	seed, err := seedFor(identity, hosts)
	if err != nil {
		return Keys{}, err
	}
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), seed)
	if err != nil {
		return Keys{}, err
	}
	name := sha256.Sum256(seed)
	var domains []string
	for _, host := range hosts {
		domains = append(domains, string(host))
	}
	slices.Sort(domains)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: fmt.Sprintf("hardened gate %x", name[:4])},
		NotBefore: time.Now().Add(-clockSkew), NotAfter: time.Now().Add(caLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage:                    x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		PermittedDNSDomainsCritical: true, PermittedDNSDomains: slices.Compact(domains),
		ExcludedIPRanges: []*net.IPNet{
			{IP: make(net.IP, 4), Mask: make(net.IPMask, 4)},
			{IP: net.IPv6zero, Mask: make(net.IPMask, 16)},
		},
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalECPrivateKey(key)
	return Keys{certificate, private}, errors.Join(certificateErr, keyErr)
}

func seedFor(identity string, hosts []policy.Host) ([]byte, error) {
	if identity == "" { // an earlier release created the container
		seed := make([]byte, 32)
		_, err := rand.Read(seed)
		return seed, err
	}
	return nodekey.Derive("authority", identity, fmt.Sprint(slices.Sorted(slices.Values(hosts))))
}

// PEM returns a certificate as trust stores have it.
func PEM(certificate []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
}

// Issuer makes certificates for hosts.
type Issuer struct {
	Keys Keys

	mu     sync.Mutex
	leaves map[policy.Host]*tls.Certificate
}

// For returns a host's certificate.
func (i *Issuer) For(host policy.Host) (*tls.Certificate, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if leaf := i.leaves[host]; leaf != nil && time.Until(leaf.Leaf.NotAfter) > clockSkew {
		return leaf, nil
	}
	leaf, err := i.issue(host)
	if err != nil {
		return nil, err
	}
	if i.leaves == nil || len(i.leaves) >= maxLeaves {
		i.leaves = map[policy.Host]*tls.Certificate{}
	}
	i.leaves[host] = leaf
	return leaf, nil
}

func (i *Issuer) issue(host policy.Host) (*tls.Certificate, error) {
	parent, parentErr := x509.ParseCertificate(i.Keys.Certificate)
	signer, signerErr := x509.ParseECPrivateKey(i.Keys.Key)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(parentErr, signerErr, keyErr); err != nil {
		return nil, err
	}
	public, err := key.PublicKey.Bytes()
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256(public) // Python rejects a certificate without key identifiers
	template := &x509.Certificate{
		Subject:  pkix.Name{Organization: []string{"hardened gate"}},
		DNSNames: []string{string(host)}, SubjectKeyId: id[:20],
		NotBefore: time.Now().Add(-clockSkew), NotAfter: time.Now().Add(leafLife), BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	return &tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key, Leaf: template}, err
}
