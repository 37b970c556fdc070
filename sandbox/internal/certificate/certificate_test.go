package certificate

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func newPair(t *testing.T) Pair {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{}
	signed, signErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(signErr, keyErr); err != nil {
		t.Fatal(err)
	}
	return Pair{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}
}

func save(t *testing.T, dir string, p Pair, mode os.FileMode) Files {
	t.Helper()
	f := Files{dir + "/chain", dir + "/key"}
	err := errors.Join(os.WriteFile(f.Chain, p.Chain, 0o644), os.WriteFile(f.Key, p.Key, 0o600), os.Chmod(f.Key, mode))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestPEMAsPeopleSaveIt(t *testing.T) {
	p := newPair(t)
	windows := func(text []byte) []byte {
		encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
		encoded, _ := encoder.Bytes(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
		return encoded
	}
	padded := func(size int) []byte { return append(bytes.Repeat([]byte("\n"), size-len(p.Chain)), p.Chain...) }
	both := slices.Concat([]byte("Bag Attributes\n"), p.Key, p.Chain)
	encrypted := bytes.ReplaceAll(p.Key, []byte("PRIVATE"), []byte("ENCRYPTED PRIVATE"))
	for i, test := range []struct {
		Pair
		mode os.FileMode
		want string
	}{
		{Pair{windows(p.Chain), windows(p.Key)}, 0o600, "<nil>"},
		{Pair{append([]byte("\ufeff"), p.Chain...), bytes.TrimSpace(p.Key)}, 0o640, "<nil>"},
		{Pair{both, both}, 0o600, "<nil>"},
		{Pair{padded(maxFileSize), p.Key}, 0o600, "<nil>"},
		{Pair{padded(maxFileSize + 1), p.Key}, 0o600, "larger than 256 KiB"},
		{p, 0o644, "open to every user"},
		{Pair{p.Chain, encrypted}, 0o600, "has a passphrase"},
		{Pair{p.Key, p.Chain}, 0o600, "may have been switched"},
	} {
		_, err := Follow(save(t, t.TempDir(), test.Pair, test.mode).Read)
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%d: got %v, want %s", i, err, test.want)
		}
	}
}

func TestOnlyAWholePairReplacesTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, old, next := t.TempDir(), newPair(t), newPair(t)
		follower, err := Follow(save(t, dir, old, 0o600).Read)
		if err != nil {
			t.Fatal(err)
		}
		chain := slices.Concat(next.Chain, old.Chain)
		for i, step := range []struct{ saved, want Pair }{
			{Pair{nil, old.Key}, old},
			{Pair{chain, old.Key}, old},
			{Pair{chain[:len(chain)-40], next.Key}, old},
			{Pair{chain, next.Key}, Pair{chain, next.Key}},
		} {
			save(t, dir, step.saved, 0o600)
			time.Sleep(freshFor)
			if got, _ := follower.Pair(); !bytes.Equal(got.Chain, step.want.Chain) {
				t.Errorf("%d: got %s", i, got.Chain)
			}
		}
	})
}
