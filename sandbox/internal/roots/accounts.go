package roots

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const (
	userName = "user"
	// firstPerson is the first id of a person. Those below lastFixed are the same on every machine of a distribution.
	firstPerson = 1000
	lastFixed   = 99
	nobody      = 65534
)

// The fields of a line in /etc/passwd, and of one in /etc/group.
const (
	nameField, idField                = 0, 2
	groupField, homeField, shellField = 3, 5, 6
	membersField                      = 3
)

// accounts are the lines of /etc/passwd or a file like it, split into fields.
type accounts [][]string

type ids struct{ users, groups []int }

// readAccounts leaves out a line that has too few fields.
func readAccounts(t *tree, name string) (all accounts) {
	least := membersField + 1
	if name == "etc/passwd" {
		least = shellField + 1
	}
	for line := range strings.SplitSeq(t.read(name), "\n") {
		if fields := strings.Split(line, ":"); len(fields) >= least {
			all = append(all, fields)
		}
	}
	return all
}

func (a accounts) String() string {
	var text strings.Builder
	for _, fields := range a {
		text.WriteString(strings.Join(fields, ":") + "\n")
	}
	return text.String()
}

func (a accounts) named(name string) []string {
	if i := slices.IndexFunc(a, func(fields []string) bool { return fields[nameField] == name }); i >= 0 {
		return a[i]
	}
	return nil
}

// ensure returns the account of a name. If there is none, it adds one with the first free id from first on.
func (a *accounts) ensure(name string, first int, rest ...string) []string {
	if fields := a.named(name); fields != nil {
		return fields
	}
	taken := map[int]bool{}
	for _, fields := range *a {
		taken[number(fields[idField])] = true
	}
	for taken[first] {
		first++
	}
	*a = append(*a, append([]string{name, "x", strconv.Itoa(first)}, rest...))
	return a.named(name)
}

func number(field string) int {
	if id, err := strconv.Atoi(field); err == nil {
		return id
	}
	return nobody
}

// systemID takes a person's id to be root's.
func systemID(id uint32) int {
	if id >= firstPerson && id != nobody {
		return 0
	}
	return int(id)
}

// copySystemAccounts copies those that a distribution or its packages need, with no password, comment or member.
func copySystemAccounts(t, system *tree, owners ids) {
	isNeeded := func(fields []string, owners []int) bool {
		id, err := strconv.Atoi(fields[idField])
		isFixed := id > 0 && id <= lastFixed || id == nobody || slices.Contains([]string{"_apt", "users"}, fields[0])
		return err == nil && id != 0 && (isFixed || slices.Contains(owners, id))
	}
	var users, groups accounts
	for _, f := range readAccounts(system, "etc/passwd") {
		if isNeeded(f, owners.users) {
			users = append(users, []string{
				f[nameField], "x", f[idField], f[groupField], "", f[homeField], f[shellField],
			})
			owners.groups = append(owners.groups, systemID(uint32(number(f[groupField]))))
		}
	}
	for _, f := range readAccounts(system, "etc/group") {
		if isNeeded(f, owners.groups) {
			groups = append(groups, []string{f[nameField], "x", f[idField], ""})
		}
	}
	t.write("etc/passwd", "root:x:0:0::/root:"+shellOf(system)+"\n"+users.String(), 0o644)
	t.write("etc/group", "root:x:0:\n"+groups.String(), 0o644)
}

func shellOf(programs *tree) string {
	return cmp.Or(programs.first("/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"), "/bin/sh")
}

// addUser adds the default user to the group sudo, and gives it a home. A user of that name keeps its ids.
func addUser(t, programs *tree) {
	const sudoID = 27
	users, groups := readAccounts(t, "etc/passwd"), readAccounts(t, "etc/group")
	users.ensure("root", 0, "0", "", "/root", shellOf(programs))
	groups.ensure("root", 0, "")
	user := users.ensure(userName, firstPerson, "", "", "", "")
	if user[groupField] == "" {
		user[groupField] = groups.ensure(userName, number(user[idField]), "")[idField]
	}
	user[homeField], user[shellField] = home, shellOf(programs)
	sudo := groups.ensure("sudo", sudoID, "")
	if !slices.Contains(strings.Split(sudo[membersField], ","), userName) {
		sudo[membersField] = strings.TrimPrefix(sudo[membersField]+","+userName, ",")
	}
	t.write("etc/passwd", users.String(), 0o644)
	t.write("etc/group", groups.String(), 0o644)
	addShadows(t, "etc/shadow", users, "*::0:99999:7:::")
	if t.has("etc/gshadow") {
		addShadows(t, "etc/gshadow", groups, "*::")
	}
	addFolders(t, number(user[idField]), number(user[groupField]))
}

// addShadows gives each account that lacks one a line with no password. PAM refuses an account without.
func addShadows(t *tree, name string, all accounts, rest string) {
	shadows, has := readAccounts(t, name), map[string]bool{}
	for _, fields := range shadows {
		has[fields[nameField]] = true
	}
	for _, fields := range all {
		if !has[fields[nameField]] {
			shadows = append(shadows, []string{fields[nameField], rest})
		}
	}
	t.write(name, shadows.String(), 0o600)
}
