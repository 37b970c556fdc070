package trust

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"hardened/hooks/internal/authority"
	"io"
	"io/fs"
	"os"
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
)

var (
	// bundles are where Debian, Alpine, Red Hat and SUSE keep all their roots.
	bundles     = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
	bundleNames = []string{"ca-certificates.crt", "tls-ca-bundle.pem", "ca-bundle.trust.crt", "ca-bundle.pem", "ca-bundle.crt"}
	javaNames   = []string{"cacerts", "java-cacerts"}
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
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS})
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

// extendStores leaves alone a store that it cannot read. A program that uses that one does not trust the gate, and says so.
func extendStores(path string, certificate []byte) error {
	folder, err := openInMemory(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return fs.WalkDir(folder.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !slices.Contains(bundleNames, entry.Name()) && !slices.Contains(javaNames, entry.Name()) {
			return err
		}
		content, err := folder.ReadFile(name)
		if err != nil {
			return err
		}
		if slices.Contains(bundleNames, entry.Name()) {
			content = slices.Concat(content, []byte("\n"), authority.PEM(certificate))
		} else if extended, err := extendJavaStore(content, certificate); err == nil {
			content = extended
		}
		return folder.WriteFile(name, content, 0o644)
	})
}

// extendJavaStore reads JKS or PKCS #12, and writes JKS, which every JDK reads in place of either.
func extendJavaStore(content, certificate []byte) ([]byte, error) {
	store, added := keystore.New(), [][]byte{certificate}
	if err := store.Load(bytes.NewReader(content), []byte(javaPassword)); err != nil {
		var roots []*x509.Certificate
		if roots, err = pkcs12.DecodeTrustStore(content, ""); err != nil {
			roots, err = pkcs12.DecodeTrustStore(content, javaPassword)
		}
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			added = append(added, root.Raw)
		}
	}
	for _, root := range added {
		entry := keystore.TrustedCertificateEntry{CreationTime: time.Now(), Certificate: keystore.Certificate{Type: "X.509", Content: root}}
		if err := store.SetTrustedCertificateEntry(fmt.Sprint("hardened-", len(store.Aliases())), entry); err != nil {
			return nil, err
		}
	}
	var extended bytes.Buffer
	err := store.Store(&extended, []byte(javaPassword))
	return extended.Bytes(), err
}
