package kernel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/policy"
	"net/netip"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// Attachment is one container's share of the programs.
type Attachment struct {
	programs *Programs
	id       uint64
	allowed  []bpfAllowKey
}

// Attach starts observing a cgroup v2 folder with the given id, and puts it under the egress
// programs. They are not attached by a link, so they last as long as the cgroup whatever becomes of us.
func (p *Programs) Attach(cgroup *os.File, id uint64, initPID int, egress policy.Egress) (_ *Attachment, err error) {
	err = p.objects.Containers.Update(id, &bpfContainer{InitPid: uint32(initPID)}, ebpf.UpdateNoExist)
	switch {
	case errors.Is(err, ebpf.ErrKeyExist):
		return nil, fmt.Errorf("the cgroup %s is another container's", cgroup.Name())
	case errors.Is(err, unix.E2BIG):
		return nil, fmt.Errorf("the node has its most containers, %d", p.objects.Containers.MaxEntries())
	case err != nil:
		return nil, err
	}
	a := &Attachment{programs: p, id: id}
	defer func() {
		if err != nil {
			a.Forget()
		}
	}()

	for hook, program := range map[ebpf.AttachType]*ebpf.Program{
		ebpf.AttachCGroupInetEgress: p.objects.OnSend, ebpf.AttachCGroupInetIngress: p.objects.OnReceive,
		ebpf.AttachCGroupInet4Connect: p.objects.OnConnect4, ebpf.AttachCGroupInet6Connect: p.objects.OnConnect6,
	} {
		options := link.RawAttachProgramOptions{Target: int(cgroup.Fd()), Program: program, Attach: hook, Flags: unix.BPF_F_ALLOW_MULTI}
		if err := link.RawAttachProgram(options); err != nil {
			return nil, fmt.Errorf("put %s under the egress filter: %w", cgroup.Name(), err)
		}
	}
	for _, destination := range egress.Allow {
		key := allowKey(id, destination)
		if err := p.objects.Allowed.Put(key, uint8(1)); err != nil {
			return nil, fmt.Errorf("allow %s: %w", destination, err)
		}
		a.allowed = append(a.allowed, key)
	}
	rules := bpfEgress{Container: id}
	if egress.Loopback {
		rules.Loopback = 1
	}
	if err := p.objects.Egress.Update(id, rules, ebpf.UpdateExist); err != nil {
		return nil, err
	}
	return a, nil
}

// Forget frees the container's state. Whatever is left in its cgroup stays denied.
func (a *Attachment) Forget() {
	for _, key := range a.allowed {
		_ = a.programs.objects.Allowed.Delete(key)
	}
	_ = a.programs.objects.Containers.Delete(a.id)
}

func allowKey(id uint64, destination policy.Destination) bpfAllowKey {
	address := destination.Addresses.Addr()
	key := bpfAllowKey{Container: [2]uint32{uint32(id), uint32(id >> 32)}, Port: destination.Port}
	key.Address.Words = wordsOf(address)
	if address.Is4() {
		key.IsIpv4 = 1
	}
	const keyBits = 8 * (8 + 2 + 2 + 16)
	key.PrefixBits = uint32(keyBits - (address.BitLen() - destination.Addresses.Bits()))
	return key
}

func wordsOf(address netip.Addr) (words [4]uint32) {
	bytes := address.As16()
	for i := range words {
		words[i] = binary.NativeEndian.Uint32(bytes[4*i:])
	}
	return words
}

func addressOf(words [4]uint32) netip.Addr {
	var bytes [16]byte
	for i, word := range words {
		binary.NativeEndian.PutUint32(bytes[4*i:], word)
	}
	return netip.AddrFrom16(bytes).Unmap()
}
