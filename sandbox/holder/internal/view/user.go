package view

import (
	"cmp"
	"errors"
	"hardened/sandbox/internal/errkind"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	maxGroups = 1024
	maxLine   = 4096
)

// User is one of a sandbox's.
type User struct {
	Name, Home, Shell string
	UID, GID          uint32
	Groups            []uint32
}

// User takes USER or USER:GROUP, each by name or number. A number needs no entry, and root needs no file.
// With a group it has no other, as in Docker.
func (r Root) User(text string) (User, error) {
	name, group, hasGroup := strings.Cut(text, ":")
	user, err := r.user(name)
	if err != nil || !hasGroup {
		return user, err
	}
	if user.GID, err = r.group(group); err != nil {
		return User{}, err
	}
	user.Groups = []uint32{user.GID}
	return user, nil
}

func (r Root) group(name string) (uint32, error) {
	if gid, isNumber := parseID(name); isNumber {
		return gid, nil
	}
	if name == "root" {
		return 0, nil
	}
	entries, err := r.entries("/etc/group", 4)
	for _, fields := range entries {
		if gid, isValid := parseID(fields[2]); isValid && fields[0] == name {
			return gid, nil
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, errkind.Invalid.Errorf("the sandbox's /etc/group cannot be read: %w", err)
	}
	return 0, errkind.Invalid.Errorf("the sandbox's /etc/group has no group %.64q", name)
}

func (r Root) user(name string) (User, error) {
	entries, err := r.entries("/etc/passwd", 7)
	number, isNumber := parseID(name)
	if name == "root" {
		number, isNumber = 0, true
	}
	for _, fields := range entries {
		uid, hasUID := parseID(fields[2])
		gid, hasGID := parseID(fields[3])
		isFit := hasUID && hasGID && len(strings.Join(fields, ":")) <= maxLine
		if isFit && (isNumber && uid == number || !isNumber && fields[0] == name) {
			return User{
				Name: fields[0], UID: uid, GID: gid, Groups: r.groupsOf(fields[0], gid),
				Home: path.Join("/", fields[5]), Shell: cmp.Or(fields[6], "/bin/sh"),
			}, nil
		}
	}
	switch {
	case isNumber:
		return User{Name: name, UID: number, GID: number, Home: "/", Shell: "/bin/sh"}, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return User{}, errkind.Invalid.Errorf("the sandbox's /etc/passwd cannot be read: %w", err)
	}
	return User{}, errkind.Invalid.Errorf("the sandbox's /etc/passwd has no user %.64q", name)
}

func (r Root) groupsOf(name string, own uint32) []uint32 {
	groups := []uint32{own}
	entries, _ := r.entries("/etc/group", 4) // without it a user has only its own
	for _, fields := range entries {
		gid, isValid := parseID(fields[2])
		isMember := slices.Contains(strings.Split(fields[3], ","), name)
		if isValid && isMember && len(groups) < maxGroups && !slices.Contains(groups, gid) {
			groups = append(groups, gid)
		}
	}
	return groups
}

// entries returns the lines that have so many fields.
func (r Root) entries(file string, count int) (entries [][]string, err error) {
	content, err := r.Read(file)
	for line := range strings.SplitSeq(string(content), "\n") {
		if strings.Count(line, ":") == count-1 && !strings.Contains(line, "\x00") {
			entries = append(entries, strings.Split(line, ":"))
		}
	}
	return entries, err
}

func parseID(text string) (id uint32, isValid bool) {
	number, err := strconv.ParseUint(text, 10, 32)
	return uint32(number), err == nil && number <= math.MaxInt32
}
