package roots

import (
	"crypto/md5" //nolint:gosec // it is what dpkg records
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

var (
	aptSources = []string{
		"etc/apt/sources.list", "etc/apt/sources.list.d/*.list", "etc/apt/sources.list.d/*.sources",
		"etc/apt/mirrors/*",
	}
	packageRecords = []string{
		"var/lib/dpkg/status", "var/lib/dpkg/info", "var/lib/dpkg/alternatives", "var/lib/dpkg/arch",
		"var/lib/dpkg/diversions", "var/lib/dpkg/triggers", "var/lib/apt/extended_states",
		"etc/apt/trusted.gpg", "etc/apt/trusted.gpg.d", "etc/apt/keyrings",
	}
	// leftOut are packages' settings that would slow each login shell, or that call on the machine's own services.
	leftOut = []string{"/etc/profile.d/", "/etc/apt/apt.conf.d/"}
)

// copyPackages gives a tree a system's packages as dpkg knows them, and the means to get more.
// It returns the users and the groups that own the packages' folders.
func copyPackages(t, system *tree) (owners ids) {
	status := system.read("var/lib/dpkg/status")
	if status == "" {
		return owners
	}
	owners = copyPackageFolders(t, system)
	// A setting that is as its package brought it says nothing of the machine.
	for _, match := range regexp.MustCompile(`(?m)^ (/etc/\S+) ([0-9a-f]{32})\b`).FindAllStringSubmatch(status, -1) {
		name, sum := match[1], match[2]
		info, err := os.Lstat(system.path(name))
		isLeftOut := slices.ContainsFunc(leftOut, func(folder string) bool { return strings.HasPrefix(name, folder) })
		// An operator's own package may bring a secret.
		isPrivate := !system.isOpen(name) && name != "/etc/sudoers"
		if err != nil || !info.Mode().IsRegular() || isLeftOut || isPrivate {
			continue
		}
		if content := system.read(name); fmt.Sprintf("%x", md5.Sum([]byte(content))) == sum { //nolint:gosec // as above
			t.write(name, content, info.Mode().Perm())
		}
	}
	for _, name := range system.glob(packageRecords...) {
		t.copyPublic(system, name)
	}
	for _, name := range system.glob(aptSources...) {
		if system.isOpen(name) {
			t.write(name, withoutLogins(name, system.read(name)), 0o644)
		}
	}
	t.folder("var/lib/dpkg/updates")
	// Nobody is there to say what becomes of a setting that was left out.
	t.write("etc/dpkg/dpkg.cfg.d/sandbox", "force-confdef\nforce-confold\nforce-confmiss\n", 0o644)
	return owners
}

// copyPackageFolders makes the folders and links that packages have in /etc and /var. The folders are empty.
func copyPackageFolders(t, system *tree) (owners ids) {
	var names []string
	for _, list := range system.glob("var/lib/dpkg/info/*.list") {
		for name := range strings.SplitSeq(system.read(list), "\n") {
			if strings.HasPrefix(name, "/etc/") || strings.HasPrefix(name, "/var/") {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		path := filepath.Join(system.dir, name)
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			owner := info.Sys().(*syscall.Stat_t)
			uid, gid := systemID(owner.Uid), systemID(owner.Gid)
			t.own(name, uid, gid, info.Mode()&^fs.ModeDir)
			owners.users, owners.groups = append(owners.users, uid), append(owners.groups, gid)
		} else if target, err := os.Readlink(path); err == nil {
			// A link that the operator has put in a folder's place leads to nothing that a sandbox has.
			if info, err := os.Stat(system.path(name)); err == nil && !info.IsDir() {
				t.link(name, target)
			}
		}
	}
	return owners
}

// withoutLogins drops comments, and each source whose address has a login or a query, since it would fail without.
func withoutLogins(name, sources string) string {
	sources = regexp.MustCompile(`(?m)^[ \t]*#.*\n?|[ \t]#.*`).ReplaceAllString(sources, "")
	separator := "\n"
	if strings.HasSuffix(name, ".sources") {
		separator = "\n\n"
	}
	hasLogin := regexp.MustCompile(`://\S*[@?]`).MatchString
	return strings.Join(slices.DeleteFunc(strings.Split(sources, separator), hasLogin), separator)
}

// copyOverrides leaves out those that name an account which the tree lacks, since dpkg would refuse to run.
func copyOverrides(t, system *tree) {
	const name = "var/lib/dpkg/statoverride"
	users, groups := readAccounts(t, "etc/passwd"), readAccounts(t, "etc/group")
	var kept strings.Builder
	for line := range strings.Lines(system.read(name)) {
		words := strings.Fields(line)
		if len(words) > 2 && users.named(words[0]) != nil && groups.named(words[1]) != nil {
			kept.WriteString(line)
		}
	}
	if kept.Len() > 0 {
		t.write(name, kept.String(), 0o644)
	}
}
