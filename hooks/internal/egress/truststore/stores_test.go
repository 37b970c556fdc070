package truststore

import (
	"bytes"
	"crypto/x509"
	"hardened/hooks/internal/egress/ca"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

func TestAJavaStoreOfEitherFormatKeepsItsRoots(t *testing.T) {
	own, _ := ca.New("", nil)
	gate, _ := ca.New("", nil)
	root, err := x509.ParseCertificate(own.Certificate)
	if err != nil {
		t.Fatal(err)
	}
	content, err := pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{root}, "")
	if err != nil {
		t.Fatal(err)
	}
	// The second time it is JKS, as the first has left it.
	for _, want := range []int{2, 3} {
		store := keystore.New()
		if content, err = extendJavaStore(content, gate.Certificate); err == nil {
			err = store.Load(bytes.NewReader(content), []byte(javaPassword))
		}
		if err != nil || len(store.Aliases()) != want {
			t.Fatalf("got %v, %v", store.Aliases(), err)
		}
	}
}
