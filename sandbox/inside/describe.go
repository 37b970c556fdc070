package inside

import (
	"hardened/sandbox/internal/lasting"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
	"time"
)

// JSON has no time outside these years, and a file may.
var (
	firstTime = time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)
	lastTime  = time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)
)

func (s *server) describe(path string, info fs.FileInfo) *lasting.File {
	status := statusOf(info)
	file := &lasting.File{
		Path: path, Kind: kindOf(info), Size: info.Size(), Mode: status.Mode & 0o7777, Modified: info.ModTime().UTC(),
		Owner: s.names.of(account{id: status.Uid}), Group: s.names.of(account{id: status.Gid, isGroup: true}),
	}
	if seconds := status.Mtim.Sec; seconds < firstTime.Unix() {
		file.Modified = firstTime
	} else if seconds > lastTime.Unix() {
		file.Modified = lastTime
	}
	if file.Kind == lasting.Link {
		file.Target, _ = os.Readlink(path)
		if target, err := os.Stat(path); err == nil {
			file.TargetKind = kindOf(target)
		}
	}
	return file
}

func statusOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func kindOf(info fs.FileInfo) lasting.FileKind {
	switch info.Mode().Type() {
	case 0:
		return lasting.Regular
	case fs.ModeDir:
		return lasting.Folder
	case fs.ModeSymlink:
		return lasting.Link
	default:
		return lasting.Special
	}
}

type account struct {
	id      uint32
	isGroup bool
}

// names remembers those of users and groups. One without a name goes by its number.
type names map[account]string

func (n names) of(a account) string {
	if _, isKnown := n[a]; !isKnown {
		n[a] = a.lookUp()
	}
	return n[a]
}

func (a account) lookUp() string {
	number := strconv.FormatUint(uint64(a.id), 10)
	if a.isGroup {
		if found, err := user.LookupGroupId(number); err == nil {
			return found.Name
		}
	} else if found, err := user.LookupId(number); err == nil {
		return found.Username
	}
	return number
}
