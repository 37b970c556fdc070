package gate

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// imageWith takes paths. One that ends in a slash is a folder, "a -> b" a link, and any other has the outside's root.
func imageWith(t *testing.T, entries ...string) (root string, use option) {
	t.Helper()
	root = t.TempDir()
	check.NoError(t, os.Chmod(filepath.Dir(root), 0o755))
	check.NoError(t, rig.MakeRoot(root, true))
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		check.NoError(t, os.MkdirAll(filepath.Dir(root+name), 0o755))
		if isLink {
			check.NoError(t, os.Symlink(target, root+name))
		} else if !strings.HasSuffix(name, "/") {
			check.NoError(t, os.WriteFile(root+name, check.Must(os.ReadFile(rig.WebRoot))(t), 0o644))
		}
	}
	return root, func(_ *container, spec *specs.Spec) { spec.Root = &specs.Root{Path: root} }
}

func TestEachDistributionsStoreHasTheGateAndItsOwnRoots(t *testing.T) {
	for name, layout := range map[string][]string{
		"Fedora 44": {
			"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/pki/ca-trust/source/anchors/",
			"/etc/ssl/certs -> ../pki/tls/certs", "/etc/pki/tls/certs/",
		},
		"Arch": {
			"/etc/ca-certificates/extracted/tls-ca-bundle.pem", "/etc/ca-certificates/trust-source/anchors/",
			"/etc/ssl/certs/ca-certificates.crt -> ../../ca-certificates/extracted/tls-ca-bundle.pem",
		},
		"SUSE": {
			"/var/lib/ca-certificates/ca-bundle.pem", "/etc/zypp/",
			"/etc/ssl/ca-bundle.pem -> /var/lib/ca-certificates/ca-bundle.pem",
		},
		"Alpine": {
			"/etc/ssl/certs/ca-certificates.crt", "/etc/apk/", "/etc/ssl/cert.pem -> certs/ca-certificates.crt",
		},
		"distroless": {"/etc/ssl/certs/ca-certificates.crt"},
	} {
		t.Run(name, func(t *testing.T) {
			_, image := imageWith(t, layout...)
			check.Prints(t, startBrokered(t, "", image).sh(`grep -hc BEGIN "$SSL_CERT_FILE" `+layout[0]), "2\n2")
		})
	}
	_, conda := imageWith(t, "/opt/conda/ssl/cacert.pem", "/etc/ssl/certs/ca-certificates.crt", "/etc/apt/")
	check.Prints(t, startBrokered(t, "", conda).sh(`grep -c BEGIN "$SSL_CERT_FILE"`), "3")
}

func TestAStoreInsideAnotherKeepsItsRoots(t *testing.T) {
	_, suse := imageWith(t, "/var/lib/ca-certificates/ca-bundle.pem", "/var/lib/ca-certificates/pem/0123abcd.0",
		"/etc/ssl/certs -> ../../var/lib/ca-certificates/pem")
	const show = "cd /etc/ssl/certs/; ls 0123abcd.0 hardened-gate.pem"
	check.Prints(t, startBrokered(t, "", suse).sh(show), "0123abcd.0\nhardened-gate.pem")
}

func TestAStoreThatIsInstalledLaterHasTheGateAndOutlastsARestart(t *testing.T) {
	const bundle = "/etc/ssl/certs/ca-certificates.crt"
	root, image := imageWith(t, "/etc/apt/", "/etc/ssl/certs/", "/root/mozilla.crt")
	// As the package's script would.
	const install = "cat /root/*.crt /usr/local/share/ca-certificates/* >" + bundle
	check.Prints(t, startBrokered(t, "", image).sh(install+"; grep -c BEGIN "+bundle), "2")
	check.Contains(t, string(check.Must(os.ReadFile(root+bundle))(t)), string(check.Must(os.ReadFile(rig.WebRoot))(t)))
}

func TestAStoreInAVolumeHasTheGate(t *testing.T) {
	volume, _ := imageWith(t, "/certs/ca-certificates.crt")
	_, image := imageWith(t)
	b := startBrokered(t, "", image, func(_ *container, spec *specs.Spec) {
		spec.Mounts = append(spec.Mounts, specs.Mount{
			Source: volume + "/certs", Destination: "/etc/ssl/certs", Options: []string{"bind", "ro"},
		})
	})
	check.Prints(t, b.sh("grep -c BEGIN /etc/ssl/certs/ca-certificates.crt"), "2")
}

func TestAStoreBelowAllowedProgramsHasTheGate(t *testing.T) {
	_, image := imageWith(t, "/usr/local/share/ca-certificates/")
	profile := "programs = ['/bin/**', '/usr/**']\n" + brokerProfile(secretFile(t, "the-real-key"), "")
	check.Prints(t, start(t, profile, image).sh("ls /usr/local/share/ca-certificates"), "hardened-gate.crt")
}

func TestAStoreWhoseOwnerTheContainerCannotNameIsCopied(t *testing.T) {
	const jdk, firstID = "/usr/lib/jvm/17/lib/security/", 100_000
	root, image := imageWith(t, "/etc/apt/", "/etc/ssl/certs/ca-certificates.crt",
		"/etc/ssl/certs/private", "/etc/ssl/certs/own",
		"/etc/resolv.conf", "/etc/hosts", jdk+"cacerts -> /etc/ssl/certs/java/cacerts")
	check.NoError(t, os.Chmod(root+"/etc/ssl/certs/private", 0o600))
	check.NoError(t, os.Chown(root+"/etc/ssl/certs/own", firstID+1000, firstID+1000))
	b := startBrokered(t, "", image, func(_ *container, spec *specs.Spec) {
		isNetwork := func(n specs.LinuxNamespace) bool { return n.Type == specs.NetworkNamespace }
		spec.Linux.Namespaces = append(slices.DeleteFunc(spec.Linux.Namespaces, isNetwork),
			specs.LinuxNamespace{Type: specs.UserNamespace}, specs.LinuxNamespace{Type: specs.NetworkNamespace})
		spec.Linux.UIDMappings = []specs.LinuxIDMapping{{HostID: firstID, Size: 2000}}
		spec.Linux.GIDMappings = spec.Linux.UIDMappings
	})
	const show = "cd /etc/ssl/certs; stat -c %u own; grep -c BEGIN ca-certificates.crt; test -s " + jdk + "cacerts"
	check.Prints(t, b.sh(show), "1000\n2")
	check.Fails(t, b.sh("cat /etc/ssl/certs/private"), "can't open")
}
