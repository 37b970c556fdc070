package bpf

import (
	"errors"
	"hardened/hooks/internal/assess"

	"github.com/cilium/ebpf"
)

// The slots of c/traffic.h that follow those of the destinations.
const (
	furtherSlot = assess.MaxDestinations + iota
	inboundSlot
)

// startCounting keeps what an earlier monitor's programs have counted.
func (a *Attachment) startCounting() error {
	err := a.programs.objects.Traffic.Update(a.id, new(bpfTraffic), ebpf.UpdateNoExist)
	if errors.Is(err, ebpf.ErrKeyExist) {
		return nil
	}
	return err
}

// LimitUpload has the kernel drop whatever the container and its scopes send past so many bytes. Zero is no limit.
func (a *Attachment) LimitUpload(bytes int64) error {
	if bytes == 0 {
		return remove(a.programs.objects.UploadLimits, a.id)
	}
	return a.programs.objects.UploadLimits.Put(a.id, uint64(bytes))
}

// stopIfLimited is for a cgroup whose counts are about to go. Its sockets outlive it, and would go on sending.
func (p *Programs) stopIfLimited(id, owner uint64) {
	if p.objects.UploadLimits.Lookup(owner, new(uint64)) == nil {
		_ = p.objects.Egress.Update(id, bpfEgress{}, ebpf.UpdateExist)
	}
}

func (a *Attachment) observeTraffic(seen *assess.Observation) error {
	traffic := new(bpfTraffic)
	if err := a.programs.objects.Traffic.Lookup(a.id, traffic); err != nil {
		return err
	}
	tallyAt := func(slot int) assess.Tally {
		t := &traffic.Tallies[slot]
		return assess.Tally{
			Peer: t.Peer.addrPort(), Protocol: int(t.Peer.Protocol), IsGated: t.Route == uint32(throughGate),
			IsUnlisted:  t.Route&uint32(unlistedDirect) != 0,
			Connections: t.Connections, Sent: t.Sent, Received: t.Received,
		}
	}
	seen.Traffic = assess.Traffic{
		Uploaded: int64(traffic.Uploaded), Further: tallyAt(furtherSlot), Inbound: tallyAt(inboundSlot),
	}
	// A slot that is claimed and not yet written ends the list, so that each keeps its place in it.
	for slot := 0; slot < furtherSlot && traffic.Tallies[slot].Route != 0; slot++ {
		seen.Traffic.Destinations = append(seen.Traffic.Destinations, tallyAt(slot))
	}
	return nil
}
