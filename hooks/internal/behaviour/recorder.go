// Package behaviour turns what was seen of a container's programs into a record, merges
// records, and compares one with a baseline. It makes no system call and reads no clock.
package behaviour

import (
	"hardened/hooks/record"
	"hardened/internal/paths"
	"hardened/internal/syscalls"
	"hardened/policy"
	"maps"
	"net/netip"
	"path"
	"slices"
	"syscall"
	"time"
)

const maxDeniedHosts = 128

// Snapshot is all that the kernel has recorded of a container.
type Snapshot struct {
	Slots               map[int]Slot
	MostTasks           int64
	WasStopped, HasGaps bool
}

// Slot is a file, run under one name. Several may be one program.
type Slot struct {
	// File is the interpreter, if Called is a script. Both are absolute.
	File, Called                    string
	IsScript, IsCommand, WasStopped bool
	Syscalls                        []string
	Children                        []int
	Contacts                        []Contact
	Longest, AskedDNSAt             time.Duration
}

// Contact is somewhere outside the container that a socket was pointed at, whether or not it was allowed.
type Contact struct {
	Peer     netip.AddrPort
	Protocol int
}

// Network knows a container's names and rules as they are now.
type Network interface {
	HostsAt(netip.Addr) []policy.Host
	Egress() policy.Egress
}

// Recorder follows one container. Moments are durations on the kernel's monotonic clock.
type Recorder struct {
	network Network
	seen    Snapshot
	running map[int]time.Duration
	writes  writes
	// contacts are each classified once, since names and rules can change.
	contacts map[Contact]destination
	// lookups are the names that were denied, and when first.
	lookups map[string]time.Duration
}

type destination struct {
	text      string
	isAllowed bool
}

// NewRecorder is for a container that has mounts at these paths.
func NewRecorder(network Network, mounts []string) *Recorder {
	return &Recorder{
		network: network, writes: newWrites(mounts),
		contacts: map[Contact]destination{}, lookups: map[string]time.Duration{},
	}
}

// Observe takes in the kernel's record, or nil if that is as before, and for how long each slot's
// oldest process has run.
func (r *Recorder) Observe(seen *Snapshot, running map[int]time.Duration) {
	r.running = running
	if seen == nil {
		return
	}
	r.seen = *seen
	for _, slot := range seen.Slots {
		for _, contact := range slot.Contacts {
			if _, isKnown := r.contacts[contact]; !isKnown {
				r.contacts[contact] = r.classify(contact)
			}
		}
	}
}

// classify prefers a name to an address. It counts as allowed only what a rule is seen to allow, or "record" to.
func (r *Recorder) classify(contact Contact) destination {
	address, port := contact.Peer.Addr(), contact.Peer.Port()
	isTCP := contact.Protocol == syscall.IPPROTO_TCP
	hosts := r.network.HostsAt(address)
	forms := []policy.Destination{policy.DestinationOf(contact.Peer)}
	for _, host := range slices.Backward(hosts) {
		forms = slices.Insert(forms, 0, policy.Destination{Name: policy.Pattern(host), Port: port})
	}
	isQUIC := !isTCP && len(hosts) > 0 && slices.Contains(policy.WebPorts(), port)
	switch allowed := slices.IndexFunc(forms, r.network.Egress().Allows); {
	case policy.IsForbidden(address), isQUIC, !isTCP && port == 0:
	case allowed >= 0:
		return destination{forms[allowed].String(), true}
	case r.network.Egress().Decide(forms[0]) == policy.Record:
		return destination{forms[0].String(), true}
	case isTCP: // programs connect a UDP socket just to learn their own address
		return destination{text: forms[0].String()}
	}
	return destination{}
}

// Wrote takes in a change that the program in a slot made to a file.
func (r *Recorder) Wrote(slot int, write Write) { r.writes.add(slot, write) }

// DeniedLookup takes in a name that the container could not resolve.
func (r *Recorder) DeniedLookup(now time.Duration, host policy.Host) {
	if _, isKnown := r.lookups[string(host)]; !isKnown && len(r.lookups) < maxDeniedHosts {
		r.lookups[string(host)] = now
	}
}

// Behaviour returns the record so far. What still runs counts as stopped.
func (r *Recorder) Behaviour() record.Behaviour {
	all := record.Behaviour{
		DeniedHosts: slices.Collect(maps.Keys(r.lookups)), Mounts: r.writes.mountsWritten(),
		MostTasks: r.seen.MostTasks, WasStopped: r.seen.WasStopped, HasGaps: r.seen.HasGaps || r.writes.hasGaps,
	}
	for _, number := range slices.Sorted(maps.Keys(r.seen.Slots)) {
		program, denied := r.program(number)
		all.Programs = append(all.Programs, program)
		all.DeniedHosts = append(all.DeniedHosts, denied...)
	}
	all = Merge(all)
	all.DeniedHosts = all.DeniedHosts[:min(len(all.DeniedHosts), maxDeniedHosts)]
	return all
}

func (r *Recorder) program(number int) (program record.Program, deniedHosts []string) {
	slot := r.seen.Slots[number]
	age, isRunning := r.running[number]
	needsPermit := func(name string) bool { return !syscalls.IsAllowed(name) }
	program = record.Program{
		Executable: r.executable(slot), IsCommand: slot.IsCommand, Writes: r.writes.places[number],
		Syscalls:  slices.DeleteFunc(slices.Clone(slot.Syscalls), needsPermit),
		LongestMS: max(slot.Longest, age).Milliseconds(), WasStopped: slot.WasStopped || isRunning,
	}
	if slot.IsScript {
		program.Interpreters = []string{r.writes.fold(slot.File)}
	}
	for _, child := range slot.Children {
		if started, ok := r.seen.Slots[child]; ok {
			program.Children = append(program.Children, r.executable(started))
		}
	}
	for _, contact := range slot.Contacts {
		if to := r.contacts[contact]; to.isAllowed {
			program.Hosts = append(program.Hosts, to.text)
		} else if to.text != "" {
			deniedHosts = append(deniedHosts, to.text)
		}
	}
	return program, deniedHosts
}

func (r *Recorder) executable(slot Slot) record.Executable {
	file, called := slot.File, path.Clean(slot.Called)
	if slot.IsScript {
		file = called
	}
	// A name in /proc or /dev/fd has a number in it, which differs from run to run.
	isNumbered := paths.IsAtOrBelow(called, "/proc") || paths.IsAtOrBelow(called, "/dev")
	if folded := r.writes.fold(file); folded != file || called == file || isNumbered {
		return record.Executable{Path: folded}
	}
	return record.Executable{Path: file, Called: called}
}

// nameOf is what a person would call a program.
func nameOf(e record.Executable) string {
	if folder, isMade := MadeIn(e.Path); isMade {
		return "a program made in " + folder
	}
	return baseName(e)
}
