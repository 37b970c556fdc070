package roots

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// asUser runs a login shell in a root, as the default user.
func asUser(t *testing.T, root string, base Base, script string) string {
	t.Helper()
	must(t, errors.Join(unix.Mount("proc", root+"/proc", "proc", 0, ""),
		unix.Mount("/dev", root+"/dev", "", unix.MS_BIND|unix.MS_REC, "")))
	shell := &exec.Cmd{
		Path: "/bin/bash", Args: []string{"bash", "-l", "-e", "-c", script}, Dir: "/home/user",
		Env: append([]string{"HOME=/home/user", "SSL_CERT_FILE=/gate"}, base.Env...),
		SysProcAttr: &syscall.SysProcAttr{
			Chroot: root, Credential: &syscall.Credential{Uid: 1000, Gid: 1000, Groups: []uint32{27}},
		},
	}
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}

const installFromFolder = `mkdir -p /tmp/repo/p/DEBIAN /tmp/repo/p/usr/bin && cd /tmp/repo
printf 'Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: a\n' >p/DEBIAN/control
printf 'Depends: bash\nDescription: a\n' >>p/DEBIAN/control
printf '#!/bin/sh\nuseradd -r greeter\n' >p/DEBIAN/postinst
printf '#!/bin/sh\nid -un greeter\n' >p/usr/bin/greeting
chmod -R 755 /tmp/repo && dpkg-deb -b p p.deb >/dev/null
{ cat p/DEBIAN/control; echo Filename: p.deb; echo Size: $(wc -c <p.deb); } >Packages
echo SHA256: $(sha256sum <p.deb | cut -c-64) >>Packages
chmod 644 p.deb Packages
sudo rm -f /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] copy:/tmp/repo ./' | sudo tee /etc/apt/sources.list >/dev/null
{ sudo apt-get update && sudo apt-get install -y greeting; } >log 2>&1 || cat log
greeting`

const installWithNpm = `cd /code
echo '{"name": "tiny", "version": "1.0.0", "bin": "tiny.sh"}' >package.json
printf '#!/bin/sh\necho tiny runs\n' >tiny.sh
npm install -g --offline --silent --install-links .
rm tiny.sh
tiny`

func TestTheMachinesOwnBaseIsASystemToWorkIn(t *testing.T) {
	must(t, unix.Sethostname([]byte("sandbox")))
	base := prepare(t, newStore(t), configOf(t, ""), "base")
	const askSudo = `sudo sh -c 'echo $(id -u) $SSL_CERT_FILE $HOME'; sudo -u nobody A=b sh -c 'echo $(id -u) $A'`
	const sudoSays = "0 /gate /root\n65534 b"
	for _, c := range []struct{ needs, script, want string }{
		{"/bin/bash", "id -un; echo $PATH | grep -o /usr/local/go/bin", "user\n/usr/local/go/bin"},
		{"/usr/bin/setpriv", askSudo, sudoSays},
		{"/usr/bin/apt-get", installFromFolder, "greeter"},
		{"/usr/bin/npm", installWithNpm, "tiny runs"},
		{"/usr/bin/git", "git init -q -b main r && git -C r status -sb", "## No commits yet on main"},
		{"/usr/bin/python3", "python3 -c 'import ssl; print(len(ssl.create_default_context(" +
			`cafile="/etc/ssl/cert.pem").get_ca_certs()) > 0)'`, "True"},
		{"/usr/bin/java", "java -XshowSettings:security -version 2>&1 | grep -c 'Runtime Environment'", "1"},
	} {
		if _, err := os.Stat(c.needs); err != nil {
			t.Logf("this machine has no %s", c.needs)
		} else if got := asUser(t, mounted(t, base), base, c.script); got != c.want {
			t.Errorf("%s: got %q, want %q", c.needs, got, c.want)
		}
	}

	root := &tree{dir: mounted(t, base)}
	addSudoScript(root, root)
	must(t, root.err)
	script := askSudo + "; sudo -i pwd; sudo -l 2>&1 || sudo -u nobody sudo id 2>&1 | grep -om1 'Permission denied'"
	const refusals = "\n/root\nsudo: -l needs the real sudo, which this template lacks; install it\nPermission denied"
	if got := asUser(t, root.dir, base, script); got != sudoSays+refusals {
		t.Errorf("the script for sudo: got %q", got)
	}
}
