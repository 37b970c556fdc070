package manager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/lasting"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

var alice, bob = lasting.Owner{Name: "alice"}, lasting.Owner{Name: "bob"}

func newFake(sandboxesEach int) *Manager {
	return &Manager{
		options: Options{SandboxesEach: sandboxesEach}, life: context.Background(),
		sandboxes: map[string]*sandbox{}, snapshots: map[string]*snapshot{},
	}
}

func (m *Manager) fake(owner lasting.Owner) *sandbox {
	return m.newSandbox(sandboxRecord{Sandbox: lasting.Sandbox{ID: instance.NewID(), Owner: owner}})
}

func TestRecordsOfVersion1OpenWhole(t *testing.T) {
	for name, record := range map[string]interface{ version() int }{
		sandboxFile: &sandboxRecord{}, snapshotFile: &snapshotRecord{},
	} {
		fixture, again := filepath.Join("testdata/v1", name), filepath.Join(t.TempDir(), name)
		if err := errors.Join(load(fixture, record), save(again, record)); err != nil {
			t.Fatal(err)
		}
		if got, want := fieldsOf(t, again), fieldsOf(t, fixture); !reflect.DeepEqual(got, want) {
			t.Errorf("%s has become\n%v, from\n%v", name, got, want)
		}
	}
}

func fieldsOf(t *testing.T, path string) (fields map[string]any) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err := errors.Join(err, json.Unmarshal(content, &fields)); err != nil {
		t.Fatal(err)
	}
	return fields
}

func TestARecordOfALaterReleaseIsNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), sandboxFile)
	err := save(path, sandboxRecord{common: common{Version: recordVersion + 1}})
	if err = errors.Join(err, load(path, &sandboxRecord{})); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}

func TestQuotasOfSandboxes(t *testing.T) {
	m := newFake(2)
	add := func(owner lasting.Owner, fits bool) *sandbox {
		t.Helper()
		s := m.fake(owner)
		if err := (view{m, owner}).add(s, 6); (err == nil) != fits || !fits && !errors.Is(err, errkind.Busy) {
			t.Errorf("for %s: %v", owner.Name, err)
		}
		return s
	}
	first := add(alice, true)
	add(alice, true)
	add(alice, false)
	first.End = &lasting.End{}
	add(alice, true)
	add(bob, true)
	operator := lasting.Owner{Name: "alice", IsOperator: true}
	for range 3 {
		add(operator, true)
	}
	add(bob, false)
	add(operator, false)
}

func TestQuotaOfSnapshots(t *testing.T) {
	m := newFake(1)
	take := func(owner lasting.Owner) (*snapshot, error) { return view{m, owner}.addSnapshot(m.fake(owner), "") }
	var last *snapshot
	for range snapshotsPerSandbox {
		last, _ = take(alice)
	}
	if _, err := take(alice); last == nil || !errors.Is(err, errkind.Busy) {
		t.Fatalf("at the edge %v, and past it %v", last, err)
	}
	_, othersErr := take(bob)
	delete(m.snapshots, last.ID)
	if _, err := take(alice); err != nil || othersErr != nil {
		t.Errorf("once freed %v, and for another %v", err, othersErr)
	}
}

func TestEndedSandboxesAreKeptForAWhile(t *testing.T) {
	m, now := newFake(2), time.Now()
	var want []*sandbox
	ended := func(owner lasting.Owner, hasFiles bool, ago time.Duration, isOutdated bool) {
		s := m.fake(owner)
		s.End = &lasting.End{Time: now.Add(-ago), HasFiles: hasFiles}
		m.sandboxes[s.ID] = s
		if isOutdated {
			want = append(want, s)
		}
	}
	for i := range keptEach + 1 {
		ended(alice, false, time.Duration(i)*time.Second, i == keptEach)
	}
	ended(bob, false, keptTime, false)
	ended(bob, false, keptTime+1, true)
	for i := range 3 {
		ended(alice, true, time.Duration(i+1)*time.Hour, i == 2)
	}
	ended(bob, true, keptTimeWithFiles, false)
	ended(bob, true, keptTimeWithFiles+1, true)
	m.sandboxes["running"] = m.fake(bob)
	if got := m.outdated(now); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSamplesAreBoundedAndGiveTheShareOfTheCPUs(t *testing.T) {
	s := newFake(1).fake(alice)
	s.Created, s.Limits.MilliCPUs = time.Now(), 2000
	var all []lasting.Sample
	for i := range keptSamples + 10 {
		at := s.Created.Add(time.Duration(i+1) * time.Second)
		all = s.addSample(sample{lasting.Sample{Time: at}, 500 * int64(i+1)})
	}
	if got := fmt.Sprint(len(s.samples), all[0].CPUPercent, all[len(all)-1].CPUPercent); got != "120 25 25" {
		t.Errorf("the count, the first and the last are %s", got)
	}
}

func TestNamesOfSnapshots(t *testing.T) {
	for name, isValid := range map[string]bool{
		"": true, "team/app:v1.2_b-c": true, strings.Repeat("a", 128): true,
		strings.Repeat("a", 129): false, "-a": false, "../a": false, "a b": false, "a\n": false,
	} {
		if err := checkSnapshotName(name); (err == nil) != isValid {
			t.Errorf("%q: %v", name, err)
		}
	}
}
