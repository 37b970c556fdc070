package shim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"strings"

	runc "github.com/containerd/containerd/api/types/runc/options"
	generic "github.com/containerd/containerd/api/types/runtimeoptions/v1"
	"github.com/pelletier/go-toml/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// options are those of a runtime in the engine's config.
type options struct {
	// ConfigPath takes the place of the node's config.
	ConfigPath                string
	NoPivotRoot, NoNewKeyring bool
	// SystemdCgroup has no effect: the form of a container's cgroup path tells.
	SystemdCgroup bool
}

// readOptions refuses what it does not know, since that may have been meant to confine.
func readOptions(given *anypb.Any) (o options, err error) {
	switch kind := given.GetTypeUrl(); {
	case len(given.GetValue()) == 0:
	case strings.HasSuffix(kind, "containerd.runc.v1.Options"):
		var runcs runc.Options
		if err = proto.Unmarshal(given.Value, &runcs); err == nil && runcs.BinaryName+runcs.Root+runcs.ShimCgroup != "" {
			err = fmt.Errorf("BinaryName, Root and ShimCgroup are for runc's shim; to pin a profile, call this one %s", layout.ShimFor("PROFILE"))
		}
		o.NoPivotRoot, o.NoNewKeyring = runcs.NoPivotRoot, runcs.NoNewKeyring
	case strings.HasSuffix(kind, "runtimeoptions.v1.Options"):
		var others generic.Options
		if err = proto.Unmarshal(given.Value, &others); err == nil {
			err = toml.NewDecoder(bytes.NewReader(others.ConfigBody)).DisallowUnknownFields().Decode(&o)
		}
		if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
			err = fmt.Errorf("there is no %q; the shim takes ConfigPath and NoNewKeyring", strings.Join(unknown.Errors[0].Key(), "."))
		}
		o.ConfigPath = cmp.Or(others.ConfigPath, o.ConfigPath)
	default:
		err = fmt.Errorf("they are of the unknown type %.100q", kind)
	}
	if err != nil {
		return options{}, fmt.Errorf("the runtime's options: %w", err)
	}
	return o, nil
}

// isSystemdPath reports whether a cgroup path is "slice:prefix:name". Engines tell only runc's shim which driver they use.
func isSystemdPath(path string) bool {
	parts := strings.Split(path, ":")
	return len(parts) == 3 && (parts[0] == "" || strings.HasSuffix(parts[0], ".slice")) && !strings.Contains(path, "/")
}
