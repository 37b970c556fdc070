package faults

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
)

func sh(t *testing.T, script string) { t.Helper(); check.OK(t, rig.Run("sh", "-ec", script)) }

// onSmallDisk gives the records a filesystem of their own.
func onSmallDisk(t *testing.T) {
	check.StopMonitor(t, syscall.SIGTERM)
	sh(t, "mkdir -p "+layout.RecordsDir+"; mount -t tmpfs -o size=256k,mode=700 small "+layout.RecordsDir)
	t.Cleanup(func() {
		check.StopMonitor(t, syscall.SIGTERM)
		sh(t, "umount --recursive --lazy "+layout.RecordsDir)
	})
}

func TestABrokenDiskLosesNoKillAndAdmitsNoCreate(t *testing.T) {
	const dir = layout.RecordsDir
	for _, fault := range []struct{ name, begin, end, cause string }{
		{"full", "cat /dev/zero >" + dir + "/filler || true", "rm " + dir + "/filler", "no space left"},
		{"read-only", "mount --bind -o ro " + dir + " " + dir, "umount --lazy " + dir, "read-only file system"},
	} {
		t.Run(fault.name, func(t *testing.T) {
			onSmallDisk(t)
			setProfile(t, "")
			b := newBox(t, onCue("probe call init_module; sleep 3600")).start()
			sh(t, fault.begin)
			check.CrashMonitor(t) // so that it must open the log anew
			// The last page of a full disk has room for a few entries more.
			var late box
			check.Eventually(t, fault.cause, func() string {
				late = newBox(t, "echo ran >/root/out")
				if result := hardened("run --bundle", late.bundle, late.id); result.Code != 0 {
					return result.Stderr
				}
				return "it ran"
			})
			check.Equal(t, "what a container that is not on record did", late.out(), "")
			b.cue()
			b.verdict(record.PolicyViolation)
			check.CrashMonitor(t)
			sh(t, fault.end)
			check.Eventually(t, "kill end", func() string { return eventsOf(t, b.id) })
			check.OK(t, hardened("run --bundle", late.bundle, late.id))
			check.OK(t, hardened("audit verify"))
		})
	}
}

func TestATornLastRecordIsSetAside(t *testing.T) {
	onSmallDisk(t)
	setProfile(t, "")
	b := newBox(t, idle).start()
	inGap(t, func() { sh(t, `printf '{"version":1,"seq":9,"ti' >>`+layout.RecordsDir+"/audit.jsonl") })
	check.Prints(t, b.exec("probe mount"), "EPERM")
	check.Contains(t, check.OK(t, hardened("audit")), "the last entry was cut short")
	check.OK(t, hardened("audit verify"))
}

// damage returns a file as a power cut or a bad disk may leave it.
func damage(content []byte, way int) []byte {
	at := dice().IntN(len(content))
	switch way {
	case 0:
		return nil
	case 1:
		return content[:at]
	}
	return append(append(content[:at:at], make([]byte, len(content)-at-1)...), content[len(content)-1]^1)
}

func damageFile(t *testing.T, path string, way int) {
	t.Helper()
	check.NoError(t, os.WriteFile(path, damage(check.Must(os.ReadFile(path))(t), way), 0o600))
}

func TestADamagedFilterCacheIsCompiledAnew(t *testing.T) {
	setProfile(t, "")
	b := newBox(t, "probe mount; probe call io_uring_setup")
	for way := range 4 {
		check.Prints(t, hardened("run --bundle", b.bundle, b.id), "EPERM\nENOSYS")
		for _, path := range check.Must(filepath.Glob(layout.FilterCache + "/*"))(t) {
			if info, _ := os.Stat(path); info.Size() > 0 {
				damageFile(t, path, way)
			}
		}
	}
}

func TestADamagedStateFileAdmitsNoExecAndCanBeDeleted(t *testing.T) {
	setProfile(t, "")
	before := cleanSlate(t)
	for _, name := range []string{"hardened.json", "state.json"} {
		for way := range 3 {
			b := newBox(t, idle).start()
			damageFile(t, filepath.Join(layout.Containers, b.id, name), way)
			check.Fails(t, b.exec("true"), name)
			check.OK(t, hardened("list"))
			check.OK(t, hardened("delete --force", b.id))
			b.verdict(record.Signaled)
		}
	}
	checkNothingIsLeft(t, before)
}

// A state folder on a disk outlives a reboot, after which its pids and its cgroups' names are others'.
func TestStaleStateHarmsNobody(t *testing.T) {
	setProfile(t, "")
	stale, copies := newBox(t, idle).start(), t.TempDir()
	sh(t, "cp -a "+layout.Containers+"/"+stale.id+" "+layout.Registrations+" "+copies)
	check.OK(t, hardened("delete --force", stale.id))
	check.StopMonitor(t, syscall.SIGTERM)
	sh(t, "cp -a "+copies+"/"+stale.id+" "+layout.Containers+"; cp -a "+copies+"/registrations "+layout.StateDir)
	// This test's own process takes the place of its init.
	for _, path := range append(check.Must(filepath.Glob(layout.Registrations+"/*"))(t), filepath.Join(layout.Containers, stale.id, "state.json")) {
		content := regexp.MustCompile(`(init_pid|init_process_pid)":\d+`).ReplaceAll(check.Must(os.ReadFile(path))(t), []byte(`$1":`+check.OK(t, rig.Run("sh", "-c", "echo $PPID"))))
		check.NoError(t, os.WriteFile(path, content, 0o600))
	}
	check.Contains(t, check.OK(t, hardened("state", stale.id)), `"stopped"`)
	check.Fails(t, stale.exec("true"))
	check.Fails(t, hardened("kill", stale.id, "KILL"))
	check.OK(t, hardened("delete", stale.id))
	check.Prints(t, stale.start().exec("probe mount"), "EPERM")
	check.Equal(t, "registrations", len(check.Must(os.ReadDir(layout.Registrations))(t)), 1)
}
