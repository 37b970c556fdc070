package roots

import (
	"crypto/md5"
	"errors"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// newSystem makes a small one, without dpkg.
func newSystem(t *testing.T) string {
	t.Helper()
	system := t.TempDir()
	put(t, system, "usr/bin/tool", "tool", 0o755)
	must(t, os.Symlink("usr/bin", system+"/bin"))
	return system
}

func TestBaseShowsWhatIsPublicInUsrAndNothingElse(t *testing.T) {
	system := newSystem(t)
	want := map[string]string{
		"usr/bin/tool": "tool", "bin/tool": "tool", "usr/share/a/b/public": "x", "usr/top": "x", "lib/libc.so": "x",
		"usr/usr/file": "x",
	}
	for _, name := range []string{
		"usr/share/a/b/private", "usr/private", "usr/share/closed/file", "usr/share/unlisted/file", "usr/shut/file",
		"usr/etc/file", "usr/local/etc/npmrc", "usr/src/file", "usr/share/key", "usr/share/covered/private",
		"lib/key", "lib/private", "lib/modules/file", "etc/machine-id", "home/alice/file", "opt/file",
	} {
		want[name] = "missing"
	}
	for name := range want {
		if mode := fs.FileMode(0o644); !strings.HasSuffix(name, "tool") {
			if strings.HasSuffix(name, "private") {
				mode = 0o640
			}
			put(t, system, name, "x", mode)
		}
	}
	covered := system + "/usr/share/covered"
	must(t, errors.Join(os.Chmod(system+"/usr/share/closed", 0o744), os.Chmod(system+"/usr/share/unlisted", 0o711),
		os.Chmod(system+"/usr/shut", 0o700), unix.Mount("tmpfs", covered, "tmpfs", 0, "mode=755")))
	defer func() { must(t, unix.Unmount(covered, 0)) }()
	config := configOf(t, "toolchain = %q", system)
	config.OwnFiles = append(config.OwnFiles, system+"/usr/share/key", system+"/lib/key")
	root := mounted(t, prepare(t, newStore(t), config, "base"))
	wantFiles(t, root, want)
	if got := namesIn(t, root); got != "bin code dev etc home lib media mnt opt proc root run srv sys tmp usr var" {
		t.Errorf("the top has: %s", got)
	}
	must(t, os.Rename(root+"/usr", root+"/renamed"))
	must(t, os.Rename(root+"/renamed/share/a", root+"/a"))
	must(t, Mount(filepath.Dir(root), prepare(t, newStore(t), config, "base")))
	wantFiles(t, root, map[string]string{
		"a/b/public": "x", "a/b/private": "missing", "renamed/bin/tool": "tool", "renamed/share/key": "missing",
	})
	wantFiles(t, system, map[string]string{"usr/share/a/b/public": "x"})
}

func TestWhatTurnsPrivateIsHiddenFromOlderSnapshotsToo(t *testing.T) {
	system, store := newSystem(t), newStore(t)
	put(t, system, "usr/share/a/b/closed/file", "x", 0o600)
	put(t, system, "usr/share/a/b/opened", "x", 0o600)
	config := configOf(t, "toolchain = %q", system)
	old := prepare(t, store, config, "base")

	put(t, system, "usr/bin/new", "x", 0o700)
	put(t, system, "usr/games/new", "x", 0o644)
	if again := prepare(t, store, config, "base"); !slices.Equal(again.Layers, old.Layers) {
		t.Errorf("made anew: %q", again.Layers)
	}
	wantFiles(t, mounted(t, old), map[string]string{
		"usr/bin/new": "missing", "usr/games/new": "x", "games/new": "missing",
	})

	put(t, system, "usr/share/a/b/deep", "x", 0o600)
	put(t, system, "usr/share/a/b/closed/public", "x", 0o644)
	must(t, errors.Join(os.Chmod(system+"/usr/share/a/b/opened", 0o644),
		os.Chmod(system+"/usr/share/a/b/closed", 0o700)))
	lookAgain(t, store, config, "base", maskLife)
	wantFiles(t, mounted(t, old), map[string]string{
		"usr/share/a/b/deep": "missing", "usr/share/a/b/opened": "x", "usr/share/a/b/closed/public": "missing",
	})
}

func TestBaseHasThePackagesAndNothingPrivateOfTheMachine(t *testing.T) {
	system, store := newSystem(t), newStore(t)
	sum := md5.Sum([]byte("shipped"))
	status := fmt.Sprintf("Package: a\nConffiles:\n /etc/a/same %x\n /etc/a/edited %[1]x\n /etc/profile.d/a.sh %[1]x\n",
		sum)
	for name, content := range map[string]string{
		"var/lib/dpkg/status": status, "var/lib/dpkg/info/a.list": "/etc/a\n/etc/a/same\n/var/lib/a\n",
		"var/lib/dpkg/statoverride": "root mail 2755 /usr/bin/a\nSECRET root 755 /usr/bin/b\n",
		"etc/a/same":                "shipped", "etc/a/edited": "SECRET", "etc/profile.d/a.sh": "shipped",
		"var/lib/a/data": "SECRET", "etc/hostname": "SECRET", "etc/shadow": "mail:SECRET:1::::::\n",
		"etc/passwd": "root:SECRET:0:0::/root:/bin/sh\nmail:SECRET:8:8:SECRET:/var/mail:/bin/false\n" +
			"a:x:120:121::/var/lib/a:/bin/false\nSECRET:x:1000:1000::/home/SECRET:/bin/sh\n" +
			"SECRET2:x:500:8::/:/bin/sh\n",
		"etc/group":    "mail:SECRET:8:SECRET\nsudo:x:27:SECRET\na:x:121:\nSECRET:x:1000:\n",
		"etc/pip.conf": "SECRET", "etc/npmrc": "SECRET", "etc/gitconfig": "SECRET", "etc/environment": "SECRET",
		"etc/ssh/ssh_host_rsa_key.pub": "SECRET", "etc/ssl/certs/own.pem": "SECRET", "etc/apt/auth.conf": "SECRET",
		"etc/apt/apt.conf.d/proxy": "SECRET", "etc/ssl/certs/ca-certificates.crt": "roots",
		"etc/apt/keyrings/a.gpg": "key",
		"etc/apt/sources.list": "# SECRET\ndeb http://a.example/ x main # SECRET\n" +
			"deb https://u:SECRET@b.example/ x main\n",
		"etc/apt/sources.list.d/a.sources": "Types: deb\nURIs: https://b.example/?SECRET\n\n" +
			"Types: deb\nURIs: http://a.example\n",
	} {
		put(t, system, name, content, 0o644)
	}
	put(t, system, "etc/apt/sources.list.d/closed.list", "deb https://a.example/SECRET x main\n", 0o600)
	put(t, system, "var/lib/dpkg/info/a.postinst", "script", 0o755)
	must(t, os.Chown(system+"/var/lib/a", 120, 121))
	config := configOf(t, "toolchain = %q", system)
	base := prepare(t, store, config, "base")
	root := mounted(t, base)
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(contentOf(path), "SECRET") {
			t.Errorf("%s has %q", path, contentOf(path))
		}
		return err
	}))
	wantFiles(t, root, map[string]string{
		"var/lib/dpkg/status": status, "etc/a/same": "shipped", "etc/profile.d/a.sh": "missing",
		"var/lib/dpkg/statoverride": "root mail 2755 /usr/bin/a\n", "etc/apt/keyrings/a.gpg": "key",
		"etc/apt/sources.list":              "deb http://a.example/ x main\n",
		"etc/apt/sources.list.d/a.sources":  "Types: deb\nURIs: http://a.example\n",
		"etc/ssl/certs/ca-certificates.crt": "roots",
		"etc/group":                         "root:x:0:\nmail:x:8:\nsudo:x:27:user\na:x:121:\nuser:x:1000:\n",
	})
	for name, want := range map[string]string{
		"var/lib/a": "40755 120", "var/lib/dpkg/info/a.postinst": "100755 0", "tmp": "41777 0",
		"home/user": "40755 1000", ".": "40755 0", "usr": "40755 0", "usr/bin": "40755 0",
	} {
		var info unix.Stat_t
		if err := unix.Stat(filepath.Join(root, name), &info); fmt.Sprintf("%o %d", info.Mode, info.Uid) != want {
			t.Errorf("%s: got %o of %d, %v; want %s", name, info.Mode, info.Uid, err, want)
		}
	}

	restarted, err := Open(store.dir)
	must(t, err)
	checked := readRecord(t, store, config, "base").Checked
	if prepare(t, restarted, config, "base"); !readRecord(t, store, config, "base").Checked.Equal(checked) {
		t.Error("a restart has made it again")
	}
	put(t, system, "var/lib/dpkg/status", "Package: b\n", 0o644)
	root = mounted(t, prepare(t, restarted, config, "base"))
	wantFiles(t, root, map[string]string{"var/lib/dpkg/status": "Package: b\n"})
	wantFiles(t, mounted(t, base), map[string]string{"var/lib/dpkg/status": status})
}

func TestAWrongTemplateIsNamed(t *testing.T) {
	config := configOf(t, "toolchain = '/nonexistent'\ntemplates.a.image = '/nonexistent.tar'\n"+
		"templates.b.image = '/dev/null'")
	for name, want := range map[string]string{
		"base": "the toolchain /nonexistent is no root", "a": "/nonexistent.tar: no such file", "b": "it is not a file",
	} {
		_, err := newStore(t).Prepare(t.Context(), config, name)
		wantError(t, err, nil, want)
	}
	_, err := newStore(t).Prepare(t.Context(), config, "../c")
	wantError(t, err, errkind.NotFound, `"../c"; this service has: a, b, base`)
}
