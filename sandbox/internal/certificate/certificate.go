// Package certificate follows the service's certificate and key as their files change.
package certificate

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"hardened/internal/linux"
	"hardened/internal/plaintext"
	"os"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	maxFileSize = 256 << 10
	// freshFor is how long one reading serves, since anyone can begin a handshake.
	freshFor = 500 * time.Millisecond
)

// Pair is a chain of certificates and the first one's key, in PEM.
type Pair struct{ Chain, Key []byte }

// Files may be one and the same.
type Files struct{ Chain, Key string }

// Read takes them in whatever encoding an editor has saved them.
func (f Files) Read() (pair Pair, err error) {
	if pair.Chain, err = read(f.Chain); err != nil {
		return Pair{}, err
	}
	if info, err := os.Stat(f.Key); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o006 != 0 {
		return Pair{}, fmt.Errorf("the key %[1]s is open to every user; run: chmod o-rw %[1]s", f.Key)
	}
	pair.Key, err = read(f.Key)
	return pair, err
}

func read(path string) ([]byte, error) {
	content, err := linux.ReadRegular(path, maxFileSize+1)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", path, err)
	case len(content) > maxFileSize:
		return nil, fmt.Errorf("%s is larger than %d KiB", path, maxFileSize>>10)
	}
	return plaintext.Decode(content), nil
}

func (p Pair) parse() (*tls.Certificate, error) {
	blocks := 0
	for block, rest := pem.Decode(p.Chain); block != nil; block, rest = pem.Decode(rest) {
		blocks++
	}
	switch {
	case blocks != bytes.Count(p.Chain, []byte("-----BEGIN")): // which the library would pass over
		return nil, errors.New("a certificate in the chain is cut short or damaged")
	case bytes.Contains(p.Key, []byte("ENCRYPTED PRIVATE KEY")), bytes.Contains(p.Key, []byte("4,ENCRYPTED")):
		return nil, errors.New("the key has a passphrase; make a copy without one: openssl pkey -in FILE -out COPY")
	}
	parsed, err := tls.X509KeyPair(p.Chain, p.Key)
	return &parsed, err
}

// Follower keeps the last pair that was whole, and whose key was its certificate's.
type Follower struct {
	read func() (Pair, error)

	mu      sync.Mutex
	readAt  time.Time
	pair    Pair
	parsed  *tls.Certificate
	problem string
}

// Follow wants a good pair to begin with.
func Follow(read func() (Pair, error)) (*Follower, error) {
	f := &Follower{read: read}
	if err := f.refresh(); err != nil {
		return nil, fmt.Errorf("the certificate and key for TLS cannot be used: %w", err)
	}
	return f, nil
}

func (f *Follower) refresh() error {
	f.readAt = time.Now()
	pair, err := f.read()
	if err != nil || f.parsed != nil && bytes.Equal(pair.Chain, f.pair.Chain) && bytes.Equal(pair.Key, f.pair.Key) {
		return err
	}
	parsed, err := pair.parse()
	if err == nil {
		f.pair = pair
		f.parsed = parsed
	}
	return err
}

func (f *Follower) current() (Pair, *tls.Certificate) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) >= freshFor {
		if err := f.refresh(); err == nil {
			f.problem = ""
		} else if err.Error() != f.problem {
			f.problem = err.Error()
			logrus.Warnf("TLS goes on with the last good certificate: %v", err)
		}
	}
	return f.pair, f.parsed
}

// Pair is what another process's follower reads. It never fails.
func (f *Follower) Pair() (Pair, error) {
	pair, _ := f.current()
	return pair, nil
}

// Config is a server's, for HTTP/2 and HTTP/1.1.
func (f *Follower) Config() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			_, parsed := f.current()
			return parsed, nil
		},
	}
}
