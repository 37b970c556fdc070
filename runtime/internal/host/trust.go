package host

import (
	"hardened/internal/environ"
	"hardened/internal/paths"
	"hardened/policy"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/user"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// maxTrustStores bounds what an image's folders can make us mount.
const maxTrustStores = 16

// wantedFolders are made where they are missing, if the image has one of the signs that a program will read them.
var wantedFolders = map[string][]string{
	"/usr/local/share/ca-certificates":             {"/etc/apt", "/etc/apk"},
	"/etc/pki/trust/anchors":                       {"/etc/zypp"},
	"/etc/chromium/policies/managed":               {"/etc/chromium", "/usr/lib*/chromium*"},
	"/etc/opt/chrome/policies/managed":             {"/opt/google/chrome*"},
	"/etc/opt/chrome_for_testing/policies/managed": {"/ms-playwright", "/home/*/.cache/puppeteer"},
}

// signsOfNSS are the library, and the package managers that could install it.
var signsOfNSS = []string{
	"/usr/lib*/libnss3.so", "/usr/lib/*/libnss3.so",
	"/etc/apt", "/etc/apk", "/etc/yum.repos.d", "/etc/zypp", "/etc/pacman.d",
}

// TrustStores returns the folders in which the gate's certificate belongs, by paths with no link in them.
// Some may not exist yet. They are none if there are no patterns.
func TrustStores(spec *specs.Spec, patterns []string) []string {
	if len(patterns) == 0 {
		return nil
	}
	files := view{spec}
	var folders []string
	for _, folder := range slices.Sorted(maps.Keys(wantedFolders)) {
		if files.hasAny(wantedFolders[folder]) {
			folders = append(folders, files.findOrMake(folder)...)
		}
	}
	if home := files.home(); home != "" && files.hasAny(signsOfNSS) {
		// NSS and Chromium take the older place if that exists.
		older := path.Join(home, ".pki/nssdb")
		newer := path.Join(home, ".local/share/pki/nssdb")
		found := slices.Concat(files.folders(older), files.folders(newer), files.findOrMake(older))
		folders = append(folders, found[:min(len(found), 1)]...)
	}
	for _, pattern := range patterns {
		found := files.folders(pattern)
		if !slices.Contains(policy.TrustAnchorFolders(), pattern) {
			// A store that is installed there later is built from the anchors, and then outlasts a restart.
			found = slices.DeleteFunc(found, files.isEmpty)
		}
		folders = append(folders, found...)
	}
	return outermost(slices.DeleteFunc(folders, func(folder string) bool { return !MayBeAStore(folder) }))
}

// outermost leaves out a folder that is copied with another. Its own mount would hide its files from that copy.
func outermost(folders []string) (kept []string) {
	for _, folder := range folders {
		covers := func(other string) bool { return paths.IsAtOrBelow(folder, other) }
		if slices.ContainsFunc(kept, covers) {
			continue
		}
		kept = slices.DeleteFunc(kept, func(other string) bool { return paths.IsAtOrBelow(other, folder) })
		if len(kept) < maxTrustStores {
			kept = append(kept, folder)
		}
	}
	return kept
}

// MayBeAStore keeps an image's link from having a whole tree copied, or the kernel's files.
func MayBeAStore(folder string) bool {
	names := strings.Split(folder, "/")[1:]
	return len(names) >= 3 && !slices.Contains([]string{"proc", "sys", "dev"}, names[0])
}

// home is the first process's, as libcontainer will find it. It is empty if there is no such folder.
func (v view) home() string {
	home := environ.Get(v.Process.Env, "HOME")
	if home == "" {
		home = v.homeInPasswd()
	}
	if !path.IsAbs(home) || len(v.folders(home)) == 0 {
		return ""
	}
	return home
}

func (v view) homeInPasswd() string {
	const maxSize = 1 << 20
	_, onHost := v.resolve("/etc/passwd")
	if info, err := os.Lstat(onHost); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.OpenFile(onHost, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	isOurs := func(u user.User) bool { return u.Uid == int(v.Process.User.UID) }
	users, _ := user.ParsePasswdFilter(io.LimitReader(file, maxSize), isOurs)
	if len(users) == 0 {
		return ""
	}
	return users[0].Home
}
