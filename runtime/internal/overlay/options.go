package overlay

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// options are those with which an overlay was mounted.
type options struct {
	// data are the lower folders that only hold the content of other layers' files.
	lower, data []string
	// Both are empty if the overlay is read-only.
	upper, work string
	flags       uintptr
	// others are passed on as they are.
	others []string
}

var mountFlags = map[string]uintptr{
	"ro": unix.MS_RDONLY, "nosuid": unix.MS_NOSUID, "nodev": unix.MS_NODEV, "noexec": unix.MS_NOEXEC,
	"noatime": unix.MS_NOATIME, "nodiratime": unix.MS_NODIRATIME, "nosymfollow": unix.MS_NOSYMFOLLOW,
}

func parseOptions(mount *mountinfo.Info) (o options) {
	for name := range strings.SplitSeq(mount.Options, ",") {
		o.flags |= mountFlags[name]
	}
	// SELinux quotes a context that has commas. In any other value they are escaped.
	for _, option := range regexp.MustCompile(`[a-z]*context="[^"]*"|[^,]+`).FindAllString(mount.VFSOptions, -1) {
		name, value, _ := strings.Cut(option, "=")
		value = decodeOctal(value)
		switch name {
		case "lowerdir":
			o.lower, o.data = splitLayers(value)
		case "lowerdir+":
			o.lower = append(o.lower, value)
		case "datadir+":
			o.data = append(o.data, value)
		case "upperdir":
			o.upper = unescape(value)
		case "workdir":
			o.work = unescape(value)
		case "ro", "rw":
			o.flags |= mountFlags[name]
		case "index", "nfs_export":
			// With an index, the kernel refuses an upper folder that another overlay has.
		default:
			o.others = append(o.others, option)
		}
	}
	o.others = append(o.others, "index=off", "nfs_export=off")
	o.makeAbsolute(mount.Mountpoint)
	return o
}

// makeAbsolute is for an engine that changed folder to fit many layers into one page of options. Docker and Podman
// then mount at HOME/ID/merged from HOME. containerd has an upper folder SNAPSHOTS/ID/fs, and mounts from SNAPSHOTS.
func (o *options) makeAbsolute(mountPoint string) {
	base := filepath.Join(mountPoint, "../..")
	if filepath.IsAbs(o.upper) {
		base = filepath.Join(o.upper, "../..")
	}
	absolute := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(base, path)
	}
	o.upper = absolute(o.upper)
	o.work = absolute(o.work)
	for _, layers := range [][]string{o.lower, o.data} {
		for i, path := range layers {
			layers[i] = absolute(path)
		}
	}
}

// splitLayers splits at the colons that are not escaped. Two of them come before each data-only layer.
func splitLayers(list string) (lower, data []string) {
	for _, match := range regexp.MustCompile(`(?s)(:*)((?:\\.|[^:\\])+)`).FindAllStringSubmatch(list, -1) {
		if match[1] == "::" {
			data = append(data, unescape(match[2]))
		} else {
			lower = append(lower, unescape(match[2]))
		}
	}
	return lower, data
}

// unescape removes the backslashes that the engine wrote for the overlay's parser.
func unescape(path string) string { return replaceEscapes(path, 1, func(s string) string { return s }) }

// decodeOctal undoes the escapes of mountinfo.
func decodeOctal(value string) string {
	return replaceEscapes(value, 3, func(digits string) string {
		code, _ := strconv.ParseUint(digits, 8, 8)
		return string([]byte{byte(code)})
	})
}

// replaceEscapes decodes each backslash together with the bytes that follow it.
func replaceEscapes(text string, length int, decode func(string) string) string {
	before, after, _ := strings.Cut(text, `\`)
	if len(after) < length {
		return text
	}
	return before + decode(after[:length]) + replaceEscapes(after[length:], length, decode)
}
