package faults

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/atomicfile"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// withOtherPrograms changes a constant in the egress program: for how long a UDP peer may be answered.
func withOtherPrograms(t *testing.T, monitor []byte) []byte {
	instruction := func(window time.Duration) []byte { // the two halves of a 64-bit load
		return binary.LittleEndian.AppendUint32(append(binary.LittleEndian.AppendUint32(nil, uint32(window)), 0, 0, 0, 0), uint32(window>>32))
	}
	check.Equal(t, "places that have the constant", bytes.Count(monitor, instruction(180*time.Second)), 1)
	return bytes.Replace(monitor, instruction(180*time.Second), instruction(179*time.Second), 1)
}

// egressTags has the hash of each program on a container's outgoing packets.
func (b box) egressTags() (tags []string) {
	for _, path := range []string{"/sys/fs/cgroup/unified/", "/sys/fs/cgroup/"} {
		for _, found := range slices.Concat(check.Must(filepath.Glob(path+b.id))(b.t), check.Must(filepath.Glob(path+"*/"+b.id))(b.t)) {
			cgroup := check.Must(os.Open(found))(b.t)
			attached, err := link.QueryPrograms(link.QueryOptions{Target: int(cgroup.Fd()), Attach: ebpf.AttachCGroupInetEgress})
			if _ = cgroup.Close(); err != nil {
				continue
			}
			for _, each := range attached.Programs {
				if program, err := ebpf.NewProgramFromID(each.ID); err == nil {
					tags = append(tags, check.Must(program.Info())(b.t).Tag)
					_ = program.Close()
				}
			}
			return tags
		}
	}
	return nil
}

func TestAnUpgradeLosesNoContainer(t *testing.T) {
	setProfile(t, "")
	check.StopMonitor(t, syscall.SIGTERM)
	t.Cleanup(func() { check.StopMonitor(t, syscall.SIGTERM) })
	installed := t.TempDir()
	runtime, monitor := filepath.Join(installed, layout.RuntimeProgram), filepath.Join(installed, layout.MonitorProgram)
	release := check.Must(os.ReadFile(rig.Monitor))(t)
	install := func(content []byte) {
		check.NoError(t, atomicfile.Write(runtime, check.Must(os.ReadFile(rig.Hardened))(t), 0o755))
		check.NoError(t, atomicfile.Write(monitor, content, 0o755))
	}
	install(release)
	var boxes []box
	for range 50 {
		b := newBox(t, onCue("{ probe mount; probe connect tcp "+allowed+"; probe connect tcp "+forbidden+"; } >/root/out; probe call init_module; sleep 3600"))
		check.OK(t, rig.Run(runtime, "run", "--detach", "--bundle", b.bundle, b.id))
		check.OK(t, hardened("pause", b.id)) // so that fifty loops do not starve a small machine
		boxes = append(boxes, b)
	}
	check.OK(t, hardened("resume", boxes[0].id))
	before := boxes[0].egressTags()

	install([]byte("#!/bin/sh\nexit 1"))
	old := rig.MonitorPID()
	check.NoError(t, syscall.Kill(old, syscall.SIGHUP))
	check.AwaitMonitorAfter(t, old)
	check.Contains(t, lastNote(t), "did not start", "the program is the old one", "took over 50 containers")

	install(withOtherPrograms(t, release))
	check.OK(t, rig.Run(monitor, "--replace"))
	check.Contains(t, lastNote(t), "handed over; this one took over 50 containers")
	for i, b := range boxes {
		check.Eventually(t, "1 new", func() string {
			now := b.egressTags()
			return fmt.Sprint(len(now), map[bool]string{true: " old", false: " new"}[slices.Equal(now, before)])
		})
		if b.cue(); i > 0 {
			check.OK(t, hardened("resume", b.id))
		}
		check.Contains(t, b.verdict(record.PolicyViolation).Reason, "init_module")
		check.Equal(t, "what it met", b.out(), "EPERM\nok\nEPERM")
	}
}
