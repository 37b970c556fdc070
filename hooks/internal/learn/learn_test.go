package learn

import (
	"hardened/hooks/record"
	"hardened/internal/codes"
	_ "hardened/internal/testutil/seeded"
	"hardened/policy"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type failer interface{ Fatalf(string, ...any) }

func parse(t failer, text string) *policy.Config {
	config, err := policy.ParseConfig(
		"learned.toml",
		[]byte(text),
		policy.Node{Size: policy.Limits{Memory: 64 << 30, MilliCPUs: 8000, Tasks: 1 << 20}},
	)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return config
}

// learned returns the text and the profile that one run teaches, under a profile with some more keys.
func learned(t failer, keys string, did record.Behaviour, change func(*record.Report)) (string, *policy.Profile) {
	node := "\n[profiles.trial]\nlearn = true\n" + keys
	lesson := Lesson{Name: "job"}
	lesson.Under, _ = parse(t, node).Profile("trial")
	lesson.Default, _ = parse(t, node).Profile("default")
	for _, description := range parse(t, node).Describe() {
		lesson.Exceptions = append(lesson.Exceptions, description.Exceptions...)
	}
	run := record.NewReport(record.Container{ID: "abc"}, record.Exited, "exited with code 0")
	run.Behaviour, run.Limits, run.ExitCode = &did, &lesson.Under.Limits, new(0)
	if change != nil {
		change(&run)
	}
	lesson.Runs = []record.Report{run}
	text := lesson.Profile()
	profile, _ := parse(t, text+node).Profile("job")
	return text, profile
}

func ran(paths ...string) (did record.Behaviour) {
	for _, each := range paths {
		did.Programs = append(did.Programs, record.Program{Executable: record.Executable{Path: each}})
	}
	return did
}

func TestAContainersTextNeverBecomesAKey(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"a", "/", "\n", "\r", `"`, `\`, "]", "[", "?", "*", "\x1b[2J", "\u2028",
		"\npermit.syscalls = ['ptrace']\n", "%s", " ",
	})
	text := rapid.Map(rapid.SliceOfN(piece, 1, 6), func(pieces []string) string { return strings.Join(pieces, "") })
	file := rapid.Map(text, func(name string) string { return path.Clean("/srv/" + name) })
	rapid.Check(t, func(t *rapid.T) {
		did := ran(rapid.SliceOfN(file, 1, 5).Draw(t, "programs")...)
		did.Programs[0].Writes = rapid.SliceOf(file).Draw(t, "writes")
		did.DeniedHosts = rapid.SliceOf(text).Draw(t, "hosts")
		page, profile := learned(t, "", did, func(run *record.Report) {
			run.Name, run.Verdict, run.Reason = text.Draw(t, "name"), record.Timeout, text.Draw(t, "reason")
			run.Denials = []record.Denial{{Kind: record.WriteDenial, What: text.Draw(t, "denial")}}
		})
		if !reflect.DeepEqual(profile.Permit, policy.Permit{}) || len(profile.Network.Allow) > 0 ||
			strings.ContainsAny(page, "\x1b\r\u2028") {
			t.Fatalf("%+v from:\n%s", profile, page)
		}
	})
}

func TestProgramsFoldOnlyInAPackagesOwnFolder(t *testing.T) {
	_, profile := learned(t, "", ran("/usr/bin/a", "/usr/bin/b", "/usr/bin/c", "/usr/bin/[",
		"/usr/lib/git/a", "/usr/lib/git/b", "/usr/lib/git/c", "/usr/lib/git/d"), nil)
	want := []string{`/usr/bin/\[`, "/usr/bin/a", "/usr/bin/b", "/usr/bin/c", "/usr/lib/git/**"}
	if !slices.Equal(profile.Programs, want) {
		t.Errorf("%q", profile.Programs)
	}
	page, profile := learned(t, "", ran("/bin/sh", "/memfd:plugin"), nil)
	if profile.Programs != nil || !strings.Contains(page, "from memory") {
		t.Errorf("a list that would break the job:\n%s", page)
	}
}

func TestWritablePlaces(t *testing.T) {
	did := ran("/bin/sh")
	did.Mounts = []string{"/data", "/dev/shm"}
	did.Programs[0].Writes = []string{
		"/data/a/b", "/dev/shm", "/tmp", "/usr/lib/__pycache__",
		"/srv/app/cache/a", "/srv/app/cache/b", "/srv/app/cache/c", "/srv/app/cache/d",
	}
	for keys, want := range map[string]string{
		"":                              "read_only /data /dev/shm /srv/app/cache /tmp",
		"filesystem.mode = 'temp_only'": "temp_only /data /srv/app/cache",
	} {
		_, p := learned(t, keys, did, nil)
		if string(p.Filesystem.Mode)+" "+strings.Join(p.Filesystem.Writable, " ") != want {
			t.Errorf("under %q: %+v", keys, p.Filesystem)
		}
	}
}

func TestItKeepsWhatTheRunsProfileHadAndGivesNoMore(t *testing.T) {
	const keys = `permit.syscalls = ['ptrace']
limits = {memory = '100MiB', wall_time = '90s'}
network.allow = ['*.example.com']`
	page, profile := learned(t, keys, ran("/bin/sh"), func(run *record.Report) {
		run.Usage, run.Risk = record.Usage{MemoryPeakBytes: 90 << 20, WallMS: 80000}, record.MediumRisk
	})
	if profile.Learns || len(profile.Permit.Syscalls) != 1 || len(profile.Network.Allow) > 0 ||
		profile.Limits.Memory != 100<<20 ||
		profile.Limits.WallMS != 90000 ||
		!strings.Contains(page, "CAUTION") {
		t.Errorf("%+v from:\n%s", profile, page)
	}
	page, _ = learned(t, "network.allow = ['*.example.com']", ran("/bin/sh"), nil)
	if strings.Contains(page, "extends") {
		t.Errorf("it would widen whenever the profile for learning does:\n%s", page)
	}
}

func TestADeniedHostIsListedOnce(t *testing.T) {
	did := ran("/bin/sh")
	did.DeniedHosts = []string{"db:5432"}
	page, _ := learned(t, "", did, func(run *record.Report) {
		run.Denials = []record.Denial{
			{Kind: record.NetworkDenial, What: "twice", Code: codes.Connection, Subject: "db"},
			{Kind: record.NetworkDenial, What: "a ping", Code: codes.Protocol, Subject: "db"},
		}
	})
	if strings.Contains(page, "twice") || !strings.Contains(page, "a ping") || !strings.Contains(page, "db:5432") {
		t.Error(page)
	}
}

func TestTheRunsExceptionsAreListedAndNotGranted(t *testing.T) {
	page, profile := learned(t, `
[[exceptions.trial."image:a"]]
permit.syscalls = ["ptrace"]
[[exceptions.trial."image:b"]]
permit.syscalls = ["mount"]`, ran("/bin/sh"), func(run *record.Report) { run.Caller.Image = "a" })
	isListed := strings.Contains(page, `#   permit.syscalls = ["ptrace"]`)
	if !isListed || strings.Contains(page, "mount") || profile.Permit.Syscalls != nil {
		t.Error(page)
	}
}
