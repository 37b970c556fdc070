package monitorapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"hardened/internal/fdpass"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
)

// Files are the open files that travel with a message, by their roles. Their descriptors go in the order of those.
type Files map[string]*os.File

// The roles.
const (
	// InitFile is a pidfd of the container's first process.
	InitFile           = "init"
	TerminationLogFile = "termination log"
	// GuestReportFile is what a container's guest kernel has reported.
	GuestReportFile = "tally"

	rulesetPrefix = "ruleset "
)

// RulesetFile is the role of a scope's Landlock ruleset. The scope is empty for the profile's own.
func RulesetFile(scope string) string { return rulesetPrefix + scope }

// IsRulesetFile reports whether a role is that of a ruleset.
func IsRulesetFile(role string) bool { return strings.HasPrefix(role, rulesetPrefix) }

// OutputFile names the two ends of one stream that a relay carries.
type OutputFile struct{ From, To string }

// OutputFiles are stdout and stderr, in that order.
var OutputFiles = [2]OutputFile{{"from stdout", "to stdout"}, {"from stderr", "to stderr"}}

// MarshalJSON writes the roles alone.
func (f Files) MarshalJSON() ([]byte, error) {
	roles := map[string]any{}
	for role := range f {
		roles[role] = nil
	}
	return json.Marshal(roles)
}

// Take removes a file, so that Close spares it. It returns nil if there is none.
func (f Files) Take(role string) *os.File {
	defer delete(f, role)
	return f[role]
}

// Close closes each file.
func (f Files) Close() {
	for _, file := range f {
		_ = file.Close()
	}
}

// Send writes a message that has the given files among its fields.
func Send(conn *net.UnixConn, message any, files Files) error {
	content, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if limit := sizeLimit(message); len(content) > limit {
		return tooLarge(limit)
	}
	var ordered []*os.File
	for _, role := range slices.Sorted(maps.Keys(files)) {
		ordered = append(ordered, files[role])
	}
	return fdpass.Send(conn, content, ordered...)
}

// Receive reads a message, and opens the files of the given field of it.
func Receive(conn *net.UnixConn, message any, files *Files) error {
	fds, err := ReceiveDescriptors(conn, message)
	if err != nil {
		return err
	}
	roles := slices.Sorted(maps.Keys(*files))
	if len(fds) != len(roles) {
		// A peer of another version names none, and is told so.
		fdpass.CloseAll(fds)
		if len(roles) > 0 {
			return errors.New("a message lacks some of its files")
		}
	}
	for i, role := range roles {
		(*files)[role] = os.NewFile(uintptr(fds[i]), role)
	}
	return nil
}

// ReceiveDescriptors reads one JSON message, and returns the descriptors that came with it.
func ReceiveDescriptors(conn *net.UnixConn, message any) ([]int, error) {
	start, fds, err := fdpass.Receive(conn, make([]byte, 8<<10))
	if err != nil {
		return nil, err
	}
	limit := sizeLimit(message)
	whole := &io.LimitedReader{R: io.MultiReader(bytes.NewReader(start), conn), N: int64(limit)}
	if err := json.NewDecoder(whole).Decode(message); err != nil {
		fdpass.CloseAll(fds)
		if whole.N == 0 {
			return nil, tooLarge(limit)
		}
		return nil, err
	}
	return fds, nil
}
