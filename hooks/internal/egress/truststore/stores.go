package truststore

import (
	"bytes"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/ca"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/sys/unix"
	"software.sslmate.com/src/go-pkcs12"
)

const (
	maxStoreSize = 4 << 20
	// javaPassword guards only the integrity of the JDK's store, and is the same everywhere.
	javaPassword = "changeit"
	// condaBundle is what conda's programs trust, unless a variable says otherwise.
	condaBundle = "/opt/conda/ssl/cacert.pem"
)

var (
	// bundles are where the distributions keep all their roots.
	bundles = []string{
		"/etc/ssl/certs/ca-certificates.crt",                // Debian, Alpine, Arch and distroless
		"/etc/pki/tls/certs/ca-bundle.crt",                  // Red Hat
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", // Fedora, from 44 on only there
		"/etc/ssl/ca-bundle.pem",                            // SUSE
		"/var/lib/ca-certificates/ca-bundle.pem",
		"/etc/ca-certificates/extracted/tls-ca-bundle.pem",
		"/etc/ssl/cert.pem",
		"/etc/ssl/certs/ca-bundle.crt", // Nix
	}
	bundleNames = []string{
		"ca-certificates.crt", "tls-ca-bundle.pem", "ca-bundle.trust.crt", "ca-bundle.pem", "ca-bundle.crt",
	}
	javaNames = []string{"cacerts", "java-cacerts", "java-cacerts.jks"}
	// hashedName is that of a root in a folder where OpenSSL looks them up.
	hashedName = regexp.MustCompile(`^[0-9a-f]{8}\.0$`)
)

func firstBundle() (path string, roots []byte) {
	for _, path := range bundles {
		if roots := readCertificates(path); len(roots) > 0 {
			return path, roots
		}
	}
	return "", nil
}

// readCertificates returns nothing else of a file, so that naming another kind reveals nothing.
func readCertificates(path string) (certificates []byte) {
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_NO_MAGICLINKS})
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(file, maxStoreSize))
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" || block.Type == "TRUSTED CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return certificates
}

// extendStores leaves alone a store that it cannot read.
// A program that uses that one does not trust the gate, and says so.
func extendStores(folder *os.Root, place string, gate *x509.Certificate, roots []byte) error {
	gatePEM := ca.PEM(gate.Raw)
	hashed := map[string]bool{}
	err := fs.WalkDir(folder.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case hashedName.MatchString(entry.Name()):
			hashed[path.Dir(name)] = true
		case slices.Contains(bundleNames, entry.Name()) && entry.Type().IsRegular():
			content, err := folder.ReadFile(name)
			return errors.Join(err, folder.WriteFile(name, slices.Concat(content, []byte("\n"), gatePEM), 0o644))
		case slices.Contains(javaNames, entry.Name()) && entry.Type().IsRegular():
			return addToJava(folder, name, gate.Raw)
		case slices.Contains(javaNames, entry.Name()) && unix.Access(path.Join(place, name), unix.F_OK) != nil:
			return newJavaStore(folder, name, slices.Concat(roots, gatePEM))
		}
		return nil
	})
	for name := range hashed {
		// Debian builds a JDK's first store from the files that end in .pem.
		err = errors.Join(err, replace(folder, path.Join(name, "hardened-gate.pem"), gatePEM))
		err = errors.Join(err, replace(folder, path.Join(name, subjectHash(gate)+".0"), gatePEM))
	}
	return err
}

// subjectHash is OpenSSL's, for a subject that is one common name in lower case.
func subjectHash(certificate *x509.Certificate) string {
	name := certificate.Subject.Names[0]
	name.Value = asn1.RawValue{Tag: asn1.TagUTF8String, Bytes: []byte(certificate.Subject.CommonName)}
	canonical, _ := asn1.Marshal(pkix.RelativeDistinguishedNameSET{name})
	digest := sha1.Sum(canonical)
	return fmt.Sprintf("%08x", binary.LittleEndian.Uint32(digest[:]))
}

// newJavaStore is for a JDK whose link leads to none, as in a sandbox, which has little of the node's /etc.
func newJavaStore(folder *os.Root, name string, roots []byte) error {
	var added [][]byte
	for block, rest := pem.Decode(roots); block != nil; block, rest = pem.Decode(rest) {
		added = append(added, block.Bytes)
	}
	content, err := javaStoreWith(keystore.New(), added)
	return errors.Join(err, replace(folder, name, content))
}

func addToJava(folder *os.Root, name string, gate []byte) error {
	content, err := folder.ReadFile(name)
	if err != nil {
		return err
	}
	if extended, err := extendJavaStore(content, gate); err == nil {
		return folder.WriteFile(name, extended, 0o644)
	}
	return nil
}

// extendJavaStore reads JKS or PKCS #12, and writes JKS, which every JDK reads in place of either.
func extendJavaStore(content, certificate []byte) ([]byte, error) {
	store := keystore.New()
	added := [][]byte{certificate}
	if err := store.Load(bytes.NewReader(content), []byte(javaPassword)); err != nil {
		roots, err := pkcs12.DecodeTrustStore(content, "")
		if err != nil {
			roots, err = pkcs12.DecodeTrustStore(content, javaPassword)
		}
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			added = append(added, root.Raw)
		}
	}
	return javaStoreWith(store, added)
}

func javaStoreWith(store keystore.KeyStore, added [][]byte) ([]byte, error) {
	for _, root := range added {
		certificate := keystore.Certificate{Type: "X.509", Content: root}
		entry := keystore.TrustedCertificateEntry{CreationTime: time.Now(), Certificate: certificate}
		if err := store.SetTrustedCertificateEntry(fmt.Sprint("hardened-", len(store.Aliases())), entry); err != nil {
			return nil, err
		}
	}
	var extended bytes.Buffer
	err := store.Store(&extended, []byte(javaPassword))
	return extended.Bytes(), err
}
