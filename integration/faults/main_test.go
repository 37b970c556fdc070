// Package faults kills the node's processes, breaks its disks and floods it, and checks that nothing is lost or let through.
package faults

import (
	"encoding/json"
	"flag"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the faults and their moments")
	isLong = flag.Bool("long", false, "run the lane's full number of rounds")

	fixture rig.Fixture
)

const (
	allowedName = "allowed.example.com"
	allowed     = allowedName + ":" + rig.EchoPort
	forbidden   = rig.Other4 + ":" + rig.EchoPort
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	fixture.Outside.SetName(allowedName, rig.Server4)
	rig.OrExit(os.WriteFile(filepath.Join(fixture.Root, "etc/resolv.conf"), []byte("nameserver "+rig.Resolver), 0o644))
	os.Exit(m.Run())
}

func rounds(short, long int) int {
	if *isLong {
		return max(long/rig.Slowdown()/rig.Slowdown(), short)
	}
	return short
}

func dice() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }

func hardened(words string, more ...string) rig.Result {
	return rig.Run(rig.Hardened, append(strings.Fields(words), more...)...)
}

// box is a container on the LAN, with a folder of the host's at /root.
type box struct {
	t               *testing.T
	id, dir, bundle string
}

// newBox runs a script under the profile default, which the test has set.
func newBox(t *testing.T, script string) box {
	t.Helper()
	b := box{t: t, id: check.UniqueName("box"), dir: t.TempDir()}
	spec := rig.NewSpec(fixture.Root, "sh", "-c", script)
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: b.dir, Destination: "/root", Options: []string{"rbind", "rw"}})
	rig.JoinNamespace(spec, specs.NetworkNamespace, fixture.LAN.Path)
	b.bundle = check.Must(rig.WriteBundle(spec))(t)
	t.Cleanup(func() { hardened("delete --force", b.id) })
	return b
}

func setProfile(t *testing.T, keys string) {
	t.Helper()
	check.NodeConfig(t, "[profiles.default]\nnetwork.allow = ['"+allowed+"']\n"+keys)
}

const idle = "exec sleep 3600"

// onCue is a script that waits until the test calls cue.
func onCue(script string) string { return "until [ -e /root/cue ]; do sleep 0.02; done; " + script }

func (b box) cue() { check.NoError(b.t, os.WriteFile(b.dir+"/cue", nil, 0o644)) }

// out is what the script has written to /root/out.
func (b box) out() string { return rig.Run("cat", b.dir+"/out").Stdout }

func (b box) start() box {
	b.t.Helper()
	check.OK(b.t, hardened("run --detach --bundle", b.bundle, b.id))
	return b
}

func (b box) exec(command string) rig.Result { return hardened("exec " + b.id + " " + command) }

func (b box) report() record.Report {
	b.t.Helper()
	return check.Must(rig.Why(b.id))(b.t)
}

func (b box) verdict(want record.Verdict) record.Report {
	b.t.Helper()
	return check.Verdict(b.t, b.id, want)
}

func (b box) deniedTimes(what string) uint64 {
	denials := b.report().Denials
	if i := slices.IndexFunc(denials, func(d record.Denial) bool { return strings.Contains(d.What, what) }); i >= 0 {
		return denials[i].Count
	}
	return 0
}

// inGap does something while there is no monitor, but its keeper lives.
func inGap(t *testing.T, deed func()) {
	t.Helper()
	keeper, old := rig.KeeperPID(), rig.MonitorPID()
	if keeper <= 1 {
		t.Fatal("there is no keeper")
	}
	check.NoError(t, syscall.Kill(keeper, syscall.SIGSTOP))
	defer check.AwaitMonitorAfter(t, old)
	defer func() { check.NoError(t, syscall.Kill(keeper, syscall.SIGCONT)) }()
	check.NoError(t, syscall.Kill(old, syscall.SIGKILL))
	deed()
}

func auditLog(t *testing.T) (entries []record.Entry) {
	t.Helper()
	for line := range strings.Lines(check.OK(t, hardened("audit --json"))) {
		var entry record.Entry
		check.NoError(t, json.Unmarshal([]byte(line), &entry))
		entries = append(entries, entry)
	}
	return entries
}

func eventsOf(t *testing.T, id string) string {
	t.Helper()
	var events []string
	for _, entry := range auditLog(t) {
		if entry.Container != nil && entry.Container.ID == id {
			events = append(events, string(entry.Event))
		}
	}
	return strings.Join(events, " ")
}

func lastNote(t *testing.T) string {
	t.Helper()
	for _, entry := range slices.Backward(auditLog(t)) {
		if entry.Event == record.EventMonitor {
			return entry.Note
		}
	}
	return ""
}
