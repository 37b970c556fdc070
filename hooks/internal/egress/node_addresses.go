package egress

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/hooks/internal/bpf"
	"hardened/internal/linux"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// serviceDevice has the addresses of a cluster's services when kube-proxy uses IPVS. They lead to pods.
const serviceDevice = "kube-ipvs0"

// NodeAddresses follows the addresses of the node's interfaces, from the moment that a container needs them.
// An engine adds one for each network that it makes.
type NodeAddresses struct {
	Programs *bpf.Programs

	mu         sync.Mutex
	isFollowed bool
	addresses  map[netip.Addr]bool
}

// follow returns once the kernel's programs have the addresses.
func (n *NodeAddresses) follow() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isFollowed {
		return nil
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return fmt.Errorf("follow the node's addresses: %w", err)
	}
	changes := linux.Pollable(fd, "netlink")
	groups := &unix.SockaddrNetlink{Groups: unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR}
	if err := errors.Join(unix.Bind(fd, groups), n.refresh()); err != nil {
		return errors.Join(fmt.Errorf("follow the node's addresses: %w", err), changes.Close())
	}
	n.isFollowed = true
	go func() {
		for linux.Await(changes, unix.POLLIN) == nil {
			for linux.IsReadable(changes) {
				_, _ = changes.Read(make([]byte, 1)) // whatever it says, the whole list is read again
			}
			n.mu.Lock()
			if err := n.refresh(); err != nil {
				logrus.Errorf("follow the node's addresses: %v", err)
			}
			n.mu.Unlock()
		}
	}()
	return nil
}

func (n *NodeAddresses) refresh() error {
	prefixes, err := prefixesOf(net.InterfaceAddrs())
	if err != nil {
		return err
	}
	if device, err := net.InterfaceByName(serviceDevice); err == nil {
		services, _ := prefixesOf(device.Addrs())
		for _, service := range services {
			if i := slices.Index(prefixes, service); i >= 0 { // only once, since another interface may have it too
				prefixes = slices.Delete(prefixes, i, i+1)
			}
		}
	}
	addresses := map[netip.Addr]bool{}
	for _, prefix := range prefixes {
		if prefix.Addr().IsGlobalUnicast() {
			addresses[prefix.Addr()] = true
			addresses[broadcastOf(prefix)] = true
		}
	}
	n.addresses = addresses
	return n.Programs.SetNodeAddresses(addresses)
}

// broadcastOf returns the subnet's address at which the node hears too, or its own if the subnet has none.
func broadcastOf(prefix netip.Prefix) netip.Addr {
	switch {
	case prefix.Bits() >= prefix.Addr().BitLen()-1:
		return prefix.Addr()
	case prefix.Addr().Is6():
		return prefix.Masked().Addr() // the anycast address of the subnet's routers
	}
	bytes := prefix.Addr().As4()
	binary.BigEndian.PutUint32(bytes[:], binary.BigEndian.Uint32(bytes[:])|^uint32(0)>>prefix.Bits())
	return netip.AddrFrom4(bytes)
}

// has is true of any address until they are followed.
func (n *NodeAddresses) has(address netip.Addr) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !n.isFollowed || n.addresses[address.Unmap()]
}

func prefixesOf(addresses []net.Addr, err error) (prefixes []netip.Prefix, _ error) {
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes, err
}

// ownAddresses lists those of the calling thread's network namespace.
func ownAddresses() (addresses []netip.Addr, err error) {
	prefixes, err := prefixesOf(net.InterfaceAddrs())
	for _, prefix := range prefixes {
		addresses = append(addresses, prefix.Addr())
	}
	return addresses, err
}
