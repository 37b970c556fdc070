package shim

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"strings"

	runc "github.com/containerd/containerd/api/types/runc/options"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// readOptions takes those that containerd's clients add for a task. They replace the runtime's own, so
// those cannot be relied on to confine, and are refused.
func readOptions(given *anypb.Any) (*runc.Options, error) {
	var o runc.Options
	switch {
	case len(given.GetValue()) == 0:
	case !strings.HasSuffix(given.TypeUrl, "containerd.runc.v1.Options"):
		return nil, errors.New("the shim takes no runtime options; " +
			"for another config, register the plain runtime: hardened --config FILE install")
	case proto.Unmarshal(given.Value, &o) != nil:
		return nil, errors.New("the task's options are damaged")
	case o.BinaryName+o.Root+o.ShimCgroup != "":
		return nil, fmt.Errorf("the options BinaryName, Root and ShimCgroup are for runc's shim; "+
			"to pin a profile, call this one %s", layout.ShimFor("PROFILE"))
	}
	return &o, nil
}

// isSystemdPath reports whether a cgroup path is "slice:prefix:name".
// Engines tell only runc's shim which driver they use.
func isSystemdPath(path string) bool {
	parts := strings.Split(path, ":")
	return len(parts) == 3 && (parts[0] == "" || strings.HasSuffix(parts[0], ".slice")) && !strings.Contains(path, "/")
}
