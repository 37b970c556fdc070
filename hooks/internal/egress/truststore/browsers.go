package truststore

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/policy"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"
)

// addChromiumPolicy sorts first, so that a policy of the image's own wins.
func addChromiumPolicy(folder *os.Root, gate *x509.Certificate) error {
	content, err := json.Marshal(map[string][][]byte{"CACertificates": {gate.Raw}})
	if err != nil {
		return err
	}
	return replace(folder, "00-hardened-gate.json", content)
}

// nssModule has NSS open our database beside the user's, which so stays as it is.
const nssModule = "library=libsoftokn3.so\nname=hardened gate\n" +
	"parameters=configdir='sql:" + policy.TrustFolder + "' " +
	"tokenDescription='hardened gate' flags=readOnly,noKeyDB,noModDB\n\n"

// addNSSModule is for a user's database, from which Chromium takes roots even where it reads no policy.
func addNSSModule(folder *os.Root) error {
	const list = "pkcs11.txt"
	modules, err := folder.ReadFile(list)
	if errors.Is(err, fs.ErrNotExist) {
		// NSS adds to the list at first use. It names libraries to load, so no other user may.
		return errors.Join(replace(folder, list, []byte(nssModule)), giveToOwner(folder, list))
	}
	if err != nil {
		return nil //nolint:nilerr // a store that cannot be read is left alone
	}
	return folder.WriteFile(list, slices.Concat(modules, []byte("\n"+nssModule)), 0o600)
}

// giveToOwner gives a file to the owner of its folder.
func giveToOwner(folder *os.Root, name string) error {
	info, err := folder.Stat(".")
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return folder.Lchown(name, int(owner.Uid), int(owner.Gid))
}

// The attributes of PKCS #11 and of NSS that a trusted root has.
const (
	attrClass        = 0x0
	attrToken        = 0x1
	attrPrivate      = 0x2
	attrLabel        = 0x3
	attrValue        = 0x11
	attrType         = 0x80
	attrIssuer       = 0x81
	attrSerial       = 0x82
	attrSubject      = 0x101
	attrID           = 0x102
	attrServerAuth   = 0xce536358
	attrClientAuth   = 0xce536359
	attrCodeSigning  = 0xce53635a
	attrEmail        = 0xce53635b
	attrStepUp       = 0xce536360
	attrSHA1         = 0xce5363b4
	attrMD5          = 0xce5363b5
	classCertificate = 0x1
	classTrust       = 0xce534353
	trustedAuthority = 0xce534352
	mustVerify       = 0xce534353
)

// otherAttributes are ranges of those that NSS may ask for, each of which needs a column.
var otherAttributes = [][2]uint32{{0x10, 0x12}, {0x80, 0x90}, {0x170, 0x172}, {0x62c, 0x640}, {0xce534351, 0xce534380}}

// nssDatabase returns a cert9.db that trusts a root for servers.
func nssDatabase(root *x509.Certificate) ([]byte, error) {
	serial, err := asn1.Marshal(root.SerialNumber)
	if err != nil {
		return nil, err
	}
	number := func(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
	bySHA1, byMD5 := sha1.Sum(root.Raw), md5.Sum(root.Raw)
	common := map[uint32][]byte{
		attrToken: {1}, attrPrivate: {0}, attrLabel: []byte(root.Subject.CommonName),
		attrIssuer: root.RawIssuer, attrSerial: serial,
	}
	certificate := map[uint32][]byte{
		attrClass: number(classCertificate), attrType: number(0), attrValue: root.Raw,
		attrSubject: root.RawSubject, attrID: root.SubjectKeyId,
	}
	trust := map[uint32][]byte{
		attrClass: number(classTrust), attrSHA1: bySHA1[:], attrMD5: byMD5[:], attrServerAuth: number(trustedAuthority),
		attrClientAuth: number(mustVerify), attrCodeSigning: number(mustVerify),
		attrEmail: number(mustVerify), attrStepUp: {0},
	}
	maps.Copy(certificate, common)
	maps.Copy(trust, common)
	return nssTable(certificate, trust)
}

// nssTable has a row for each object and a column for each attribute, as NSS keeps them.
func nssTable(objects ...map[uint32][]byte) ([]byte, error) {
	var attributes []uint32
	for _, object := range objects {
		attributes = slices.AppendSeq(attributes, maps.Keys(object))
	}
	slices.Sort(attributes)
	attributes = slices.Compact(attributes)
	rows := make([][]any, len(objects))
	for i, object := range objects {
		rows[i] = make([]any, 1+len(attributes))
		rows[i][0] = i + 1
		for attribute, value := range object {
			rows[i][1+slices.Index(attributes, attribute)] = value
		}
	}
	for _, span := range otherAttributes {
		for attribute := span[0]; attribute <= span[1]; attribute++ {
			if !slices.Contains(attributes, attribute) {
				attributes = append(attributes, attribute)
			}
		}
	}
	columns := []string{"id"}
	for _, attribute := range attributes {
		columns = append(columns, fmt.Sprintf("a%x", attribute))
	}
	return sqliteFile("nssPublic", columns, rows)
}
