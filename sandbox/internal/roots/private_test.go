package roots

import (
	"crypto/md5"
	"errors"
	"fmt"
	"os"
	"testing"
)

func TestBaseHasNoSettingThatOnlyRootCanReach(t *testing.T) {
	system := newSystem(t)
	const status = "Package: a\nConffiles:\n /etc/a/open %x\n /etc/a/closed %[1]x\n /etc/sudoers %[1]x\n"
	const shipped = "@includedir /etc/sudoers.d\n"
	put(t, system, "var/lib/dpkg/status", fmt.Sprintf(status, md5.Sum([]byte(shipped))), 0o644)
	put(t, system, "etc/a/open", shipped, 0o644)
	put(t, system, "etc/a/closed", shipped, 0o600)
	put(t, system, "etc/sudoers", shipped, 0o440)
	for _, name := range []string{"etc/fonts/open/a", "etc/fonts/listed/a", "srv/open/a", "srv/closed/a"} {
		put(t, system, name, "a", 0o644)
	}
	put(t, system, "etc/apt/sources.list.d/plain.list", "a", 0o644)
	must(t, errors.Join(os.Chmod(system+"/etc/fonts/listed", 0o744), os.Chmod(system+"/srv/closed", 0o700),
		os.Symlink("/srv/open/a", system+"/etc/apt/sources.list.d/open.list"),
		os.Symlink("/srv/closed/a", system+"/etc/apt/sources.list.d/closed.list")))
	wantFiles(t, mounted(t, prepare(t, newStore(t), configOf(t, "toolchain = %q", system), "base")), map[string]string{
		"etc/a/open": shipped, "etc/a/closed": "missing", "etc/sudoers": shipped,
		"etc/fonts/open/a": "a", "etc/fonts/listed/a": "missing",
		"etc/apt/sources.list.d/open.list": "a", "etc/apt/sources.list.d/closed.list": "missing",
	})
}

func TestAnImageWhoseSettingsAreInTheWayOfSudoCausesNoPanic(t *testing.T) {
	image := &tree{dir: t.TempDir()}
	image.write("usr/bin/setpriv", "program", 0o755)
	image.link("etc", "/usr/libexec/sandbox-setpriv")
	complete(image, image, &tree{dir: t.TempDir()}, nil)
	must(t, image.err)
	wantFiles(t, image.dir, map[string]string{"usr/libexec/sandbox-setpriv": "program"})
}
