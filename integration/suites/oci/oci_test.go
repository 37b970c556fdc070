//go:build lane

// Package oci runs the validation programs of opencontainers/runtime-tools, with runc and with us.
package oci

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/suites/internal/compare"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// inspector is the program that the others run in a container, to compare it with its request.
const inspector = "runtimetest"

// devices are those that the programs ask for, as mknod takes them.
var devices = []string{"c 10 666", "b 8 666", "c 10 229", "b 8 20", "b 10 200"}

func TestMain(m *testing.M) {
	rig.SetUp("oci-validation") // with its networks, since a program names the host's second interface
	os.Exit(m.Run())
}

func TestOCI(t *testing.T) {
	usual, lingering := workingFolder(t, "exit"), workingFolder(t, "exec sleep 600")
	suite := compare.Suite{Refusals: refusals, Run: func(t *testing.T, runtime string) compare.Results {
		results := compare.Results{}
		for _, program := range check.Must(filepath.Glob(rig.Built("suites/oci/*")))(t) {
			switch name := filepath.Base(program); name {
			case inspector:
			case "process_rlimits":
				// Its RLIMIT_AS is less than libcontainer's init has mapped, so under either runtime it starts only by chance.
			case "pidfile": // it runs `true`, and then fails unless it is in time to kill it
				maps.Copy(results, casesOf(name, runProgram(t, program, lingering, runtime)))
			default:
				maps.Copy(results, casesOf(name, runProgram(t, program, usual, runtime)))
			}
		}
		return results
	}}
	for _, device := range devices {
		node := filepath.Join(usual, check.UniqueName("device"))
		check.OK(t, rig.Run("mknod", append([]string{node}, strings.Fields(device)...)...))
		suite.Devices = append(suite.Devices, node)
	}
	suite.Test(t)
}

// workingFolder has the inspector and a root, which is not the suite's own, since that has no build for arm64.
func workingFolder(t *testing.T, scriptForTrue string) string {
	dir, root := t.TempDir(), t.TempDir()
	check.NoError(t, rig.MakeRoot(root, true))
	check.NoError(t, os.Remove(filepath.Join(root, "bin/probe"))) // each container unpacks the root anew
	check.NoError(t, os.Remove(filepath.Join(root, "bin/true")))
	check.NoError(t, os.WriteFile(filepath.Join(root, "bin/true"), []byte("#!/bin/sh\n"+scriptForTrue+"\n"), 0o755))
	// misc_props runs the inspector without copying it in. The others write over this one.
	check.NoError(t, os.WriteFile(filepath.Join(root, inspector), []byte("#!/bin/sh\n"), 0o755))
	check.OK(t, rig.Run("tar", "-C", root, "-cf", filepath.Join(dir, "rootfs-"+runtime.GOARCH+".tar.gz"), "."))
	check.NoError(t, rig.CopyProgram(rig.Built("suites/oci/"+inspector), filepath.Join(dir, inspector)))
	return dir
}

func runProgram(t *testing.T, program, dir, runtime string) rig.Result {
	cmd := exec.Command(program)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "RUNTIME="+runtime)
	result := rig.RunCmd(cmd)
	// Some leave a container behind, in a cgroup that the next would use.
	for id := range strings.FieldsSeq(check.OK(t, rig.Run(runtime, "list", "--quiet"))) {
		check.OK(t, rig.Run(runtime, "delete", "--force", id))
	}
	return result
}
