package roots

import (
	"errors"
	"hardened/sandbox/internal/rootfs"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// publicSettings are copied as they are. They say where a system's programs find their own parts.
	publicSettings = []string{
		"etc/alternatives", "etc/ld.so.cache", "etc/ld.so.conf", "etc/ld.so.conf.d", "etc/os-release", "etc/shells",
		"etc/java", "etc/java-*-openjdk", "etc/crypto-policies", "etc/fonts", "etc/matplotlibrc", "etc/papersize",
		"etc/mime.types", "etc/protocols", "etc/services", "etc/python3/debian_config", "etc/ssl/openssl.cnf",
		"etc/pki/tls/openssl.cnf", "etc/ca-certificates.conf", "etc/ssl/certs/java/cacerts", "etc/pki/java",
		"etc/pki/ca-trust/extracted", "var/cache/fontconfig",
	}
	// ownSettings take the place of the machine's, which may name its users, its directory service or its mirrors.
	ownSettings = map[string]string{
		"etc/nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n",
		"etc/environment":   "",
		"etc/timezone":      "Etc/UTC\n",
		"etc/pip.conf":      "[global]\nbreak-system-packages = true\n",
		"etc/profile": `if [ "${PS1-}" ] && [ "${BASH-}" ] && [ -r /etc/bash.bashrc ]; then . /etc/bash.bashrc; fi
for script in /etc/profile.d/*.sh; do if [ -r "$script" ]; then . "$script"; fi; done
unset script
case :$PATH: in *:"$HOME/.local/bin":*) ;; *) PATH=$HOME/.local/bin:$PATH ;; esac
`,
		"etc/default/locale":                      "LANG=C.UTF-8\n",
		"etc/pam.d/common-auth":                   "auth required pam_unix.so\n",
		"etc/pam.d/common-account":                "account required pam_unix.so\n",
		"etc/pam.d/common-password":               "password required pam_unix.so\n",
		"etc/pam.d/common-session":                "session required pam_permit.so\n",
		"etc/pam.d/common-session-noninteractive": "session required pam_permit.so\n",
		"etc/pam.d/other": "auth required pam_unix.so\naccount required pam_unix.so\n" +
			"password required pam_unix.so\nsession required pam_permit.so\n",
	}
	ownLinks = map[string]string{
		"etc/mtab": "/proc/self/mounts", "etc/localtime": "/usr/share/zoneinfo/Etc/UTC",
		"var/run": "/run", "var/lock": "/run/lock",
	}
	emptyFolders = []string{
		"etc/profile.d", "media", "mnt", "opt", "run/lock", "srv", "var/cache", "var/lib", "var/log", "var/spool",
	}
)

// makeSkeleton fills a new tree with what a system needs besides /usr, and with nothing private of it.
func makeSkeleton(t, system *tree, hidden, env []string) error {
	t.folder(".")
	for _, name := range rootfs.ProgramFolders[1:] {
		copyPrograms(t, system, name, hidden)
	}
	owners := copyPackages(t, system)
	for _, name := range system.glob(publicSettings...) {
		t.copyPublic(system, name)
	}
	// The files beside these links may be the machine's own certificates.
	for _, name := range system.glob("etc/ssl/certs/*", "etc/pki/tls/certs/*") {
		if target, err := os.Readlink(filepath.Join(system.dir, name)); err == nil {
			t.link(name, target)
		}
	}
	for name, content := range ownSettings {
		t.write(name, content, 0o644)
	}
	for name, target := range ownLinks {
		t.link(name, target)
	}
	for _, name := range emptyFolders {
		t.folder(name)
	}
	for _, name := range rootfs.DataFolders {
		if info, err := os.Lstat(filepath.Join(system.dir, name)); err == nil && info.IsDir() {
			t.folder(name)
		}
	}
	t.own("run/lock", 0, 0, fs.ModeSticky|0o777)
	copySystemAccounts(t, system, owners)
	copyOverrides(t, system)
	complete(t, system, system, env)
	// The mask hides only what is in /usr.
	for _, name := range hidden {
		if !strings.HasPrefix(name, "usr/") {
			t.note(Remove(filepath.Join(t.dir, name)))
		}
	}
	return errors.Join(system.err, t.err)
}

// copyPrograms copies a folder such as /bin, which on most systems is only a link into /usr.
func copyPrograms(t, system *tree, folder string, hidden []string) {
	info, err := os.Lstat(filepath.Join(system.dir, folder))
	if err != nil {
		return
	}
	if !info.IsDir() {
		t.copyPublic(system, folder)
		return
	}
	for _, name := range system.glob(folder + "/*") {
		if name != "lib/modules" && name != "lib/firmware" && !slices.Contains(hidden, name) {
			t.copyPublic(system, name)
		}
	}
}
