package bpf

import (
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// loadOnSavedMaps fails if a map's layout has changed. So a release that needs another layout
// gives the map another name.
func (p *Programs) loadOnSavedMaps(spec *ebpf.CollectionSpec) error {
	saved := p.saved.Part("maps")
	options := ebpf.CollectionOptions{MapReplacements: map[string]*ebpf.Map{}}
	for _, name := range saved.Names() {
		fds, _ := saved.Take(name, nil)
		old, err := ebpf.NewMapFromFD(fds[0])
		if err != nil {
			return err
		}
		defer old.Close()
		if spec.Maps[name] != nil {
			options.MapReplacements[name] = old
		}
	}
	loaded, err := ebpf.NewCollectionWithOptions(spec, options)
	if err != nil {
		return err
	}
	defer loaded.Close() // all but what is assigned
	for name, each := range loaded.Maps {
		if !strings.HasPrefix(name, ".") { // those are the programs' constants
			saved.Put(name, nil, each.FD())
		}
	}
	return loaded.Assign(&p.objects)
}

// leftovers are by cgroup id.
type leftovers struct {
	containers, recordings map[uint64]bool
	routes                 map[uint64]map[bpfAllowKey]uint8
	datagramRoutes         map[uint64]map[netip.Addr]bpfDatagramRoute
	holdsRecorders         bool
}

// takeOver puts this monitor's tracepoints in the place of the last one's.
func (p *Programs) takeOver() error {
	left := &leftovers{
		containers: idsIn(p.objects.Containers),
		recordings: idsIn(p.objects.Recordings),
		routes: entriesOf[uint8](p.objects.Allowed, func(key bpfAllowKey) (uint64, bpfAllowKey) {
			return join(key.Container), key
		}),
		datagramRoutes: entriesOf[bpfDatagramRoute](p.objects.DatagramRoutes,
			func(key bpfDatagramKey) (uint64, netip.Addr) {
				return join(key.Container), addressOf(key.Address.Words)
			}),
	}
	maps.Copy(left.containers, idsIn(p.objects.Ranges)) // a scope may have some
	links, err := p.trace("lifecycle", map[string]*ebpf.Program{
		"signal_generate":    p.objects.OnSignal,
		"mark_victim":        p.objects.OnOomKill,
		"sched_process_exit": p.objects.OnExit,
		"sched_process_exec": p.objects.OnExec,
		"sched_process_fork": p.objects.OnFork,
	})
	p.closers = append(p.closers, links...)
	p.unclaimed = left
	left.holdsRecorders = err == nil && len(left.recordings) > 0
	if left.holdsRecorders {
		err = p.acquireRecorders()
	}
	if err == nil {
		err = p.objects.InCharge.Put(uint32(0), p.generation)
	}
	if err != nil {
		return err
	}
	old := p.saved.Part("links")
	for _, name := range old.Names() {
		fds, _ := old.Take(name, nil)
		fdpass.CloseAll(fds)
		old.Drop(name)
	}
	return nil
}

// entriesOf sorts a trie's entries by their container.
func entriesOf[Value, Key any, Rest comparable](
	trie *ebpf.Map, parse func(Key) (uint64, Rest),
) map[uint64]map[Rest]Value {
	var (
		byID  = map[uint64]map[Rest]Value{}
		key   Key
		value Value
	)
	for entries := trie.Iterate(); entries.Next(&key, &value); {
		id, rest := parse(key)
		if byID[id] == nil {
			byID[id] = map[Rest]Value{}
		}
		byID[id][rest] = value
	}
	return byID
}

func idsIn(byID *ebpf.Map) map[uint64]bool {
	ids := map[uint64]bool{}
	var id uint64
	for err := byID.NextKey(nil, &id); err == nil; err = byID.NextKey(id, &id) {
		ids[id] = true
	}
	return ids
}

// Adopt takes over what the last monitor attached to a container.
func (p *Programs) Adopt(id uint64, r *monitorapi.Registration) (*Attachment, error) {
	if !p.unclaimed.containers[id] || r.Task.IsRecorded && !p.unclaimed.recordings[id] {
		return nil, errors.New("the kernel has no record of it")
	}
	a := p.newAttachment(id, id, r.Task.IsRecorded)
	if err := a.startCounting(); err != nil { // an earlier release did not
		return nil, err
	}
	if a.isRecorded {
		if err := p.acquireRecorders(); err != nil {
			return nil, err
		}
		a.Recording = &Recording{programs: p, id: id}
	}
	delete(p.unclaimed.recordings, id)
	a.claimRoutes()
	return a, nil
}

// AdoptScope does the same for one of its scopes.
func (a *Attachment) AdoptScope(id uint64) *Attachment {
	scope := a.programs.newAttachment(id, a.id, a.isRecorded)
	scope.claimRoutes()
	return scope
}

func (a *Attachment) claimRoutes() {
	left := a.programs.unclaimed
	maps.Copy(a.routes, left.routes[a.id])
	delete(left.routes, a.id)
	maps.Copy(a.datagramRoutes, left.datagramRoutes[a.id])
	delete(left.datagramRoutes, a.id)
	delete(left.containers, a.id)
	var rules bpfEgress
	a.hasRevoked = a.programs.objects.Egress.Lookup(a.id, &rules) != nil || rules.HasRevoked != 0
}

// ForgetUnclaimed is for when every container that can be has been adopted.
func (p *Programs) ForgetUnclaimed() {
	left := p.unclaimed
	for id := range left.containers {
		p.stopIfLimited(id, id)
		p.eraseContainer(id)
	}
	for id := range left.recordings {
		p.eraseRecording(id)
	}
	for _, routes := range left.routes {
		for key := range routes {
			_ = p.objects.Allowed.Delete(key)
		}
	}
	for id, routes := range left.datagramRoutes {
		for address := range routes {
			_ = p.objects.DatagramRoutes.Delete(datagramKey(id, address))
		}
	}
	p.unclaimed = nil
	if left.holdsRecorders {
		p.releaseRecorders()
	}
}

// Renew puts this monitor's egress programs in the place of the last one's, with no moment between.
// The task is empty for a scope.
func (p *Programs) Renew(cgroup *os.File, egress policy.Egress, task policy.Task) (err error) {
	for hook, program := range p.hooksFor(egress) {
		if flags := flagsFor(task); flags == unix.BPF_F_ALLOW_OVERRIDE { // it has room for one
			err = errors.Join(err, attach(cgroup, hook, program, flags))
		} else {
			err = errors.Join(err, p.replace(cgroup, hook, program))
		}
	}
	return err
}

// replace leaves the programs of others alone, and only attaches if none is ours.
func (p *Programs) replace(cgroup *os.File, hook ebpf.AttachType, program *ebpf.Program) error {
	attached, err := link.QueryPrograms(link.QueryOptions{Target: int(cgroup.Fd()), Attach: hook})
	if err != nil {
		return fmt.Errorf("list the programs of %s: %w", cgroup.Name(), err)
	}
	for _, each := range attached.Programs {
		old, err := ebpf.NewProgramFromID(each.ID)
		if err != nil {
			return err
		}
		defer old.Close()
		if p.isOurs(old) {
			return link.RawAttachProgram(link.RawAttachProgramOptions{
				Target: int(cgroup.Fd()), Program: program, Attach: hook,
				Flags: unix.BPF_F_ALLOW_MULTI, Anchor: link.ReplaceProgram(old),
			})
		}
	}
	return attach(cgroup, hook, program, unix.BPF_F_ALLOW_MULTI)
}

// isOurs goes by the maps that a program uses, which outlast any release's names.
func (p *Programs) isOurs(program *ebpf.Program) bool {
	info, err := program.Info()
	if err != nil {
		return false
	}
	used, _ := info.MapIDs()
	return slices.ContainsFunc([]*ebpf.Map{p.objects.Egress, p.objects.Forbidden}, func(ours *ebpf.Map) bool {
		info, err := ours.Info()
		if err != nil {
			return false
		}
		id, _ := info.ID()
		return slices.Contains(used, id)
	})
}
