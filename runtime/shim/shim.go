// Package shim is a containerd shim that has the runtime in process.
//
// It does not use the entry point of containerd's own shim package, which only containerd 2.3 and later can start.
package shim

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/version"
	"hardened/runtime"
	"os"
	"path/filepath"

	"github.com/containerd/containerd/api/types"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"github.com/containerd/typeurl/v2"
	"github.com/opencontainers/runtime-spec/specs-go/features"
	"github.com/sirupsen/logrus"
	"google.golang.org/protobuf/proto"
)

// invocation is what containerd has said on the command line.
type invocation struct {
	// name is the one by which we were called, and profile what that pins.
	name, profile                  string
	namespace, id, address, bundle string
	isDebug                        bool
}

func (in invocation) context() context.Context {
	return namespaces.WithNamespace(context.Background(), in.namespace)
}

func (in invocation) runtime() *runtime.Runtime {
	return &runtime.Runtime{Root: filepath.Join(layout.Tasks, in.namespace), Profile: in.profile}
}

// Run does what a command line of containerd's asks. The program must have called [runtime.Init], and have locked its
// main thread in an init function: libcontainer leaves a thread in each container's mounts, and /proc/self goes by the
// main one. why gives the report on a container, for when its cgroup is gone before its end has been looked into.
func Run(args []string, why func(id string) (record.Report, error)) error {
	in := invocation{name: filepath.Base(args[0])}
	flags := flag.NewFlagSet(in.name, flag.ContinueOnError)
	flags.StringVar(&in.namespace, "namespace", "", "containerd's namespace")
	flags.StringVar(&in.id, "id", "", "the task's id")
	flags.StringVar(&in.address, "address", "", "containerd's socket")
	flags.StringVar(&in.bundle, "bundle", ".", "the task's bundle")
	flags.BoolVar(&in.isDebug, "debug", false, "log more, including each change that policy makes")
	flags.String("publish-binary", "", "has no effect")
	wantsInfo := flags.Bool("info", false, "describe the runtime to containerd")
	wantsVersion := flags.Bool("version", false, "print the version")
	flags.BoolVar(wantsVersion, "v", false, "the same as -version")
	if err := flags.Parse(args[1:]); errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	if in.isDebug {
		logrus.SetLevel(logrus.DebugLevel)
	}
	var isKnown bool
	in.profile, isKnown = layout.ProfileOfShim(in.name)
	switch {
	case *wantsVersion:
		fmt.Printf("%s version %s\ncommit: %s\n", layout.ShimProgram, version.Number, version.Commit)
		return nil
	case !isKnown:
		return fmt.Errorf("the shim is called %s, or %s to pin a profile, and not %q",
			layout.ShimProgram, layout.ShimFor("PROFILE"), in.name)
	case *wantsInfo:
		return describe()
	case !filepath.IsLocal(in.namespace) || in.id == "":
		return errors.New("containerd starts this program; to register it, run: hardened install containerd")
	}
	switch action := flags.Arg(0); action {
	case "start":
		return in.start()
	case serveAction:
		return in.serve(flags.Arg(1), why)
	case "delete":
		return in.cleanUp()
	default:
		return fmt.Errorf("unknown action %q", action)
	}
}

func describe() error {
	typeurl.Register(&features.Features{},
		"types.containerd.io", "opencontainers/runtime-spec", "1", "features", "Features")
	known, err := typeurl.MarshalAnyToProto(new(runtime.Features()))
	if err != nil {
		return err
	}
	return answer(&types.RuntimeInfo{
		Name:     "io.containerd.hardened.v1",
		Version:  &types.RuntimeVersion{Version: version.Number, Revision: version.Commit},
		Features: known,
	})
}

func answer(message proto.Message) error {
	content, err := proto.Marshal(message)
	if err == nil {
		_, err = os.Stdout.Write(content)
	}
	return err
}
