package bpf

import (
	"encoding/binary"
	"hardened/hooks/internal/keeper"
	"hardened/policy"
	"net/netip"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// datagram returns an Ethernet frame with a UDP packet for port 80.
func datagram(to netip.Addr) []byte {
	frame, udp := make([]byte, 12), []byte{0x10, 0, 0, 80, 0, 8, 0, 0}
	if to.Is4() {
		header := []byte{0x45, 0, 0, 28, 0, 0, 0, 0, 64, unix.IPPROTO_UDP, 0, 0, 127, 0, 0, 1}
		return slices.Concat(binary.BigEndian.AppendUint16(frame, unix.ETH_P_IP), header, to.AsSlice(), udp)
	}
	header := []byte{0x60, 0, 0, 0, 0, 8, unix.IPPROTO_UDP, 64}
	frame = binary.BigEndian.AppendUint16(frame, unix.ETH_P_IPV6)
	return slices.Concat(frame, header, netip.IPv6Loopback().AsSlice(), to.AsSlice(), udp)
}

// The kernel runs the program on a made-up packet. Nothing is attached, and nothing is sent.
func TestNoRuleAllowsAMetadataAddress(t *testing.T) {
	p, err := loadDetached(new(keeper.Store).Bucket(""))
	if err != nil {
		t.Fatalf("%v (this test needs root)", err)
	}
	defer p.Close()
	passesThrough := func(program *ebpf.Program, to netip.Addr) bool {
		verdict, err := program.Run(&ebpf.RunOptions{Data: datagram(to)})
		if err != nil {
			t.Fatal(err)
		}
		return verdict == 1
	}
	passes := func(to netip.Addr) bool { return passesThrough(p.objects.OnSend, to) }
	ordinary := []string{"169.254.169.253", "2001:db8::1", "64:ff9b::cb00:710a"}
	for _, text := range ordinary {
		if passes(netip.MustParseAddr(text)) {
			t.Errorf("%s passes with no rule", text)
		}
	}

	for _, everything := range []string{"0.0.0.0/0", "::/0"} {
		key := allowKey(0, policy.Destination{Addresses: netip.MustParsePrefix(everything), Port: 80})
		if err := p.objects.Allowed.Put(key, direct); err != nil {
			t.Fatal(err)
		}
	}
	for _, text := range ordinary {
		if !passes(netip.MustParseAddr(text)) || !passesThrough(p.objects.OnGateSend, netip.MustParseAddr(text)) {
			t.Errorf("the control %s does not pass", text)
		}
	}
	disguised := []netip.Addr{
		netip.MustParseAddr("::ffff:169.254.169.254"), netip.MustParseAddr("64:ff9b::169.254.169.254"),
	}
	for _, address := range append(policy.ForbiddenAddresses(), disguised...) {
		if passes(address) {
			t.Errorf("%s passes", address)
		}
		if !address.IsLoopback() && passesThrough(p.objects.OnGateSend, address) {
			t.Errorf("%s passes the gate's own filter", address)
		}
	}
}
