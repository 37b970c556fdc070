package bpf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"maps"
	"net/netip"
	"os"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// Attachment is one container's share of the programs.
type Attachment struct {
	programs *Programs
	// id is that of the cgroup, and owner that of the container's. They differ for a scope.
	id, owner              uint64
	routes                 map[bpfAllowKey]uint8
	datagramRoutes         map[netip.Addr]bpfDatagramRoute
	hasRevoked, isRecorded bool
	// Recording is nil for a scope, and unless the container is recorded.
	Recording *Recording
}

// Attach starts observing a cgroup v2 folder with the given id, and puts it under the egress
// programs, with no more than its loopback allowed. They are not attached by a link, so they last as long as the
// cgroup whatever becomes of us.
func (p *Programs) Attach(cgroup *os.File, id uint64, initPID int, r *monitorapi.Registration) (*Attachment, error) {
	bounds, err := boundsOf(initPID, r.Profile, r.Task)
	if err != nil {
		return nil, err
	}
	err = p.objects.Containers.Update(id, &bpfContainer{InitPid: uint32(initPID), Bounds: bounds}, ebpf.UpdateNoExist)
	switch {
	case errors.Is(err, ebpf.ErrKeyExist):
		return nil, fmt.Errorf("the cgroup %s is another container's", cgroup.Name())
	case errors.Is(err, unix.E2BIG):
		return nil, fmt.Errorf("the node has its most containers, %d", p.objects.Containers.MaxEntries())
	case err != nil:
		return nil, err
	}
	a := p.newAttachment(id, id, r.Task.IsRecorded)
	err = a.startCounting()
	if err == nil && r.Profile.Permit.NewPrivileges {
		err = p.objects.NewPrivileges.Put(id, &bpfElevations{})
	}
	if err == nil && a.isRecorded {
		a.Recording, err = p.record(id, r.Task.HasAllowlist())
	}
	if err == nil {
		err = a.filter(cgroup, r.Egress, flagsFor(r.Task))
	}
	return a.forgetOnError(err)
}

func flagsFor(task policy.Task) uint32 {
	if slices.ContainsFunc(task.Tools, func(t policy.Tool) bool { return t.Allow != nil }) {
		return unix.BPF_F_ALLOW_OVERRIDE
	}
	return unix.BPF_F_ALLOW_MULTI
}

// AttachScope gives a cgroup below the container's rules of its own, in place of the container's.
func (a *Attachment) AttachScope(cgroup *os.File, id uint64, egress policy.Egress) (*Attachment, error) {
	scope := a.programs.newAttachment(id, a.id, a.isRecorded)
	return scope.forgetOnError(scope.filter(cgroup, egress, unix.BPF_F_ALLOW_MULTI))
}

func (p *Programs) newAttachment(id, owner uint64, isRecorded bool) *Attachment {
	return &Attachment{
		programs: p, id: id, owner: owner, isRecorded: isRecorded,
		routes: map[bpfAllowKey]uint8{}, datagramRoutes: map[netip.Addr]bpfDatagramRoute{},
	}
}

func (a *Attachment) forgetOnError(err error) (*Attachment, error) {
	if err != nil {
		a.Forget()
		return nil, err
	}
	return a, nil
}

func (a *Attachment) filter(cgroup *os.File, egress policy.Egress, flags uint32) error {
	for hook, program := range a.programs.hooksFor(egress) {
		if err := attach(cgroup, hook, program, flags); err != nil {
			return err
		}
	}
	return a.SetRules(Rules{Loopback: egress.Loopback})
}

func (p *Programs) hooksFor(egress policy.Egress) map[ebpf.AttachType]*ebpf.Program {
	hooks := map[ebpf.AttachType]*ebpf.Program{
		ebpf.AttachCGroupInetEgress: p.objects.OnSend, ebpf.AttachCGroupInetIngress: p.objects.OnReceive,
		ebpf.AttachCGroupInet4Connect: p.objects.OnConnect4, ebpf.AttachCGroupInet6Connect: p.objects.OnConnect6,
	}
	if egress.HasGate() {
		maps.Copy(hooks, map[ebpf.AttachType]*ebpf.Program{
			ebpf.AttachCGroupUDP4Sendmsg: p.objects.OnSendmsg4, ebpf.AttachCGroupUDP6Sendmsg: p.objects.OnSendmsg6,
			ebpf.AttachCGroupUDP4Recvmsg: p.objects.OnRecvmsg4, ebpf.AttachCGroupUDP6Recvmsg: p.objects.OnRecvmsg6,
			ebpf.AttachCgroupInet4GetPeername: p.objects.OnGetpeername4,
			ebpf.AttachCgroupInet6GetPeername: p.objects.OnGetpeername6,
		})
	}
	return hooks
}

// ConfineGate puts a gate's cgroup under the filter that keeps it from the metadata addresses.
func (p *Programs) ConfineGate(cgroup *os.File) error {
	return p.replace(cgroup, ebpf.AttachCGroupInetEgress, p.objects.OnGateSend)
}

func attach(cgroup *os.File, hook ebpf.AttachType, program *ebpf.Program, flags uint32) error {
	options := link.RawAttachProgramOptions{Target: int(cgroup.Fd()), Program: program, Attach: hook, Flags: flags}
	if err := link.RawAttachProgram(options); err != nil {
		return fmt.Errorf("put %s under the egress filter: %w", cgroup.Name(), err)
	}
	return nil
}

// Forget frees the container's state. Whatever is left in its cgroup stays denied.
func (a *Attachment) Forget() {
	a.programs.stopIfLimited(a.id, a.owner)
	for key := range a.routes {
		_ = a.programs.objects.Allowed.Delete(key)
	}
	for address := range a.datagramRoutes {
		_ = a.programs.objects.DatagramRoutes.Delete(datagramKey(a.id, address))
	}
	a.programs.eraseContainer(a.id)
	if a.Recording != nil {
		a.Recording.forget()
	}
}

func (p *Programs) eraseContainer(id uint64) {
	_ = p.objects.Containers.Delete(id)
	_ = p.objects.SetuidRuns.Delete(id)
	_ = p.objects.NewPrivileges.Delete(id)
	_ = p.objects.Ranges.Delete(id)
	_ = p.objects.Traffic.Delete(id)
	_ = p.objects.UploadLimits.Delete(id)
}

func wordsOf(address netip.Addr) (words [4]uint32) {
	bytes := address.As16()
	_, _ = binary.Decode(bytes[:], binary.NativeEndian, words[:])
	return words
}

func addressOf(words [4]uint32) netip.Addr {
	bytes, _ := binary.Append(nil, binary.NativeEndian, words[:])
	return netip.AddrFrom16([16]byte(bytes)).Unmap()
}

func (p bpfPeer) addrPort() netip.AddrPort {
	return netip.AddrPortFrom(addressOf(p.Address.Words), p.Port)
}
