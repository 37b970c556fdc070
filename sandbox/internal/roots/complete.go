package roots

import (
	"hardened/internal/environ"
	"hardened/sandbox/internal/rootfs"
	"io/fs"
	"path/filepath"
)

// bundles are where distributions keep their CA store in one file.
var bundles = []string{
	"etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/ca-bundle.pem", "etc/ssl/cert.pem",
}

// complete adds what every template has. Programs is the tree with its /usr, and machine the one with a CA store.
func complete(t, programs, machine *tree, env []string) {
	t.own(".", 0, 0, 0o755)
	for _, name := range []string{"dev", "proc", "run", "sys"} {
		t.folder(name)
	}
	for _, name := range []string{"tmp", "var/tmp"} {
		t.own(name, 0, 0, fs.ModeSticky|0o777)
	}
	if !t.has("root") {
		t.own("root", 0, 0, 0o700)
	}
	for name, content := range rootfs.NameFiles {
		t.write(name, content, 0o644)
	}
	t.write("etc/hostname", "sandbox\n", 0o644)
	if bundle := machine.first(bundles...); bundle != "" && t.first(bundles...) == "" {
		t.write(bundles[0], machine.read(bundle), 0o644)
		t.link("etc/ssl/cert.pem", "/"+bundles[0])
	}
	addUser(t, programs)
	allowSudo(t, programs, environ.Get(env, "PATH"))
	for _, name := range missingShortNames(programs) {
		t.link(name, filepath.Base(name)+"3")
	}
}

// missingShortNames returns where python and pip belong, if a tree has only python3 and pip3.
func missingShortNames(programs *tree) (names []string) {
	for _, program := range []string{"python", "pip"} {
		places := []string{"usr/local/bin/" + program, "usr/bin/" + program}
		if programs.first(places...) != "" {
			continue
		}
		for _, name := range places {
			// A folder in an upper layer would cover a link.
			isBehindLink := programs.path(name) != filepath.Join(programs.dir, name)
			if programs.isOpen(name+"3") && !isBehindLink {
				names = append(names, name)
			}
		}
	}
	return names
}
