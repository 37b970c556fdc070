// Package users tests user_namespace = "private". Whatever a container or its engine can see of owners must be as it is
// under runc, while the node sees other ids.
package users

import (
	"encoding/json"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var (
	root string // with busybox, the probe, and files of several owners
	lan  *rig.Network
)

const furnish = `cd "$0" && mkdir -p srv/app home/dev && echo one >srv/app/edited && echo two >srv/app/removed &&
	echo secret >srv/owned && ln srv/owned srv/link && chown 1000:50 srv/owned && chmod 640 srv/owned &&
	touch srv/setuid && chown 33:33 srv/setuid && chmod 6755 srv/setuid && chown 1000:1000 home/dev &&
	touch srv/large && chown 1234567:7654321 srv/large && chmod 600 srv/large`

func TestMain(m *testing.M) {
	fixture := rig.SetUp()
	root, lan = fixture.Root, fixture.LAN
	rig.OrExit(rig.Run("sh", "-c", furnish, root).Err())
	os.Exit(m.Run())
}

// private gives every container of the test private users, and some further keys.
func private(t *testing.T, keys ...string) {
	check.NodeConfig(t, "[profiles.default]\nuser_namespace = 'private'\n"+strings.Join(keys, "\n"))
}

func shell(script string) *specs.Spec { return rig.NewSpec(root, "sh", "-c", script) }

func bind(spec *specs.Spec, source, destination string) *specs.Spec {
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: source, Destination: destination, Options: []string{"rbind"}})
	return spec
}

// launch runs a command that makes a container, which is deleted when the test ends.
func launch(t *testing.T, runtime string, spec *specs.Spec, command ...string) (rig.Result, string) {
	t.Helper()
	id := check.UniqueName("c")
	t.Cleanup(func() { rig.Run(runtime, "delete", "--force", id) })
	bundle := check.Must(rig.WriteBundle(spec))(t)
	return rig.Run(runtime, slices.Concat(command, []string{"--bundle", bundle, id})...), id
}

func run(t *testing.T, runtime string, spec *specs.Spec) rig.Result {
	t.Helper()
	result, _ := launch(t, runtime, spec, "run")
	return result
}

// container is one that runs.
type container struct {
	id   string
	proc string // its init's folder in /proc
}

func start(t *testing.T, runtime string, spec *specs.Spec) container {
	t.Helper()
	result, id := launch(t, runtime, spec, "run", "--detach")
	check.OK(t, result)
	var state specs.State
	check.NoError(t, json.Unmarshal([]byte(check.OK(t, rig.Run(runtime, "state", id))), &state))
	return container{id, "/proc/" + strconv.Itoa(state.Pid)}
}

func idle() *specs.Spec { return rig.NewSpec(root, "sleep", "3600") }

// uidOnNode returns the real user of a process, as the node sees it.
func uidOnNode(t *testing.T, proc string) int {
	t.Helper()
	_, rest, _ := strings.Cut(string(check.Must(os.ReadFile(proc+"/status"))(t)), "\nUid:")
	return check.Must(strconv.Atoi(strings.Fields(rest)[0]))(t)
}

// sameAsRunc has each runtime produce a text, and returns it.
func sameAsRunc(t *testing.T, runc, ours string, produce func(runtime string) string) string {
	t.Helper()
	want := produce(runc)
	if got := produce(ours); got != want {
		t.Errorf("under runc:\n%s\nwith private users:\n%s", want, got)
	}
	return want
}

func runsAsUnderRunc(t *testing.T, spec *specs.Spec) (output string) {
	t.Helper()
	produce := func(runtime string) string { return check.OK(t, run(t, runtime, spec)) }
	return sameAsRunc(t, rig.Runc, rig.Hardened, produce)
}
