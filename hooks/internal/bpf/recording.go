package bpf

import (
	"fmt"
	"hardened/hooks/internal/behaviour"
	"io"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// byMonitorsPID is as in c/recording.h.
const byMonitorsPID = 1 << 32

// recorders are the tracepoints of c/recorders.h, which are attached only while some container is recorded.
type recorders struct {
	sync.Mutex
	users int
	links []io.Closer
}

func (p *Programs) acquireRecorders() (err error) {
	r := &p.recorders
	r.Lock()
	defer r.Unlock()
	if r.users == 0 {
		r.links, err = p.trace("recorders", map[string]*ebpf.Program{
			"sys_enter":          p.objects.RecordCall,
			"sched_process_exec": p.objects.RecordExec,
			"sched_process_fork": p.objects.RecordFork,
			"sched_process_exit": p.objects.RecordExit,
			"signal_generate":    p.objects.RecordStop,
		})
	}
	if err == nil {
		r.users++
	}
	return err
}

func (p *Programs) releaseRecorders() {
	r := &p.recorders
	r.Lock()
	defer r.Unlock()
	r.users--
	if r.users > 0 {
		return
	}
	closeAll(r.links)
	p.saved.Part("links").Drop(p.nameOf("recorders"))
	// A process that was still dying will now never be seen to end.
	var pid uint64
	for p.objects.Processes.NextKey(nil, &pid) == nil && p.objects.Processes.Delete(pid) == nil {
		continue
	}
}

// Recording is the kernel's record of what one container's programs do.
type Recording struct {
	programs *Programs
	id       uint64
	changes  uint64
}

func (p *Programs) record(id uint64, hasStage bool) (*Recording, error) {
	if err := p.acquireRecorders(); err != nil {
		return nil, err
	}
	empty := &bpfRecording{Seed: rand.Uint64(), HasStage: uint32(flag(hasStage))}
	if err := p.objects.Recordings.Put(id, empty); err != nil {
		p.releaseRecorders()
		return nil, fmt.Errorf("start to record the container: %w", err)
	}
	return &Recording{programs: p, id: id}, nil
}

func (r *Recording) forget() {
	r.programs.eraseRecording(r.id)
	r.programs.releaseRecorders()
}

func (p *Programs) eraseRecording(id uint64) {
	_ = p.objects.Recordings.Delete(id)
	for slot := range len(bpfRecording{}.Identities) {
		_ = p.objects.Programs.Delete(bpfProgramKey{Container: id, Slot: uint64(slot)})
	}
}

// Process returns the slot of the program that a process runs, and since when. The pid is the monitor's.
func (r *Recording) Process(pid int) (slot int, since time.Duration, ok bool) {
	var process bpfProcess
	err := r.programs.objects.Processes.Lookup(uint64(pid)|byMonitorsPID, &process)
	return int(process.Program.Slot), time.Duration(process.StartedAt), err == nil && process.Program.Container == r.id
}

// Snapshot returns all that has been recorded, or nil if that is what it returned last.
func (r *Recording) Snapshot() (*behaviour.Snapshot, error) {
	var state bpfRecording
	if err := r.programs.objects.Recordings.Lookup(r.id, &state); err != nil || state.Changes == r.changes {
		return nil, err
	}
	r.changes = state.Changes
	snapshot := &behaviour.Snapshot{
		MostTasks: int64(state.MostTasks), WasStopped: state.WasStopped != 0, HasGaps: state.HasGaps != 0,
		Slots: map[int]behaviour.Slot{},
	}
	for slot := range min(int(state.ProgramsClaimed), len(state.Identities)) {
		var program bpfProgram
		// A slot that is claimed and not yet filled will count as a change.
		if r.programs.objects.Programs.Lookup(bpfProgramKey{Container: r.id, Slot: uint64(slot)}, &program) == nil {
			snapshot.Slots[slot] = program.slot()
		}
	}
	return snapshot, nil
}

func (p *bpfProgram) slot() behaviour.Slot {
	slot := behaviour.Slot{
		File: pathOf(p.Identity.File[:]), Called: unix.ByteSliceToString(p.Identity.Called[:]),
		IsScript: p.Identity.IsScript != 0, Children: setBits(p.Children[:]),
		Longest: time.Duration(p.LongestNs), AskedDNSAt: time.Duration(p.AskedDnsAt),
		IsCommand: p.IsCommand != 0, WasStopped: p.WasStopped != 0,
	}
	if !path.IsAbs(slot.Called) {
		slot.Called = path.Join(pathOf(p.Identity.Folder[:]), slot.Called)
	}
	for _, number := range setBits(p.Calls[:]) {
		slot.Syscalls = append(slot.Syscalls, Arch.Name(number))
	}
	for _, peer := range p.Contacts {
		if peer.Port != 0 {
			contact := behaviour.Contact{Peer: peer.addrPort(), Protocol: int(peer.Protocol)}
			slot.Contacts = append(slot.Contacts, contact)
		}
	}
	return slot
}

// pathOf reads a path as c/identity.h writes it.
func pathOf(reversed []byte) string {
	parts := strings.FieldsFunc(string(reversed), func(r rune) bool { return r == 0 })
	slices.Reverse(parts)
	return "/" + strings.Join(parts, "/")
}

func setBits(words []uint64) (bits []int) {
	for bit := range 64 * len(words) {
		if words[bit/64]>>(bit%64)&1 != 0 {
			bits = append(bits, bit)
		}
	}
	return bits
}
