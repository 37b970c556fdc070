package rig

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// The main thread stands for the process in /proc, so no other goroutine may take it into a namespace.
func init() { runtime.LockOSThread() }

// Network is a network namespace with a cable to the private host, which routes between them all.
type Network struct {
	// Path is where a container can join it.
	Path   string
	handle netns.NsHandle
}

// Do runs a function in the namespace. Sockets that it makes stay there.
func (n *Network) Do(function func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		if err := netns.Set(n.handle); err != nil {
			done <- err
		} else {
			done <- function()
		}
	}()
	return <-done
}

// newNetwork gives the host's end the gateway addresses, and the other end the rest. All are in CIDR form.
func newNetwork(name string, gateways, addresses []string) (*Network, error) {
	n := &Network{Path: "/run/netns/" + name}
	made := make(chan error)
	go func() {
		runtime.LockOSThread()
		var err error
		n.handle, err = netns.NewNamed(name)
		made <- err
	}()
	if err := errors.Join(<-made, sysctl("ipv4/ip_forward", "1"), sysctl("ipv6/conf/all/forwarding", "1"), sysctl("ipv6/conf/default/accept_dad", "0"),
		n.Do(func() error { return sysctl("ipv6/conf/default/accept_dad", "0") })); err != nil {
		return nil, err
	}
	cable := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "eth0", PeerNamespace: netlink.NsFd(n.handle)}
	cable.Name = name
	if err := errors.Join(netlink.LinkAdd(cable), bringUp(name, gateways)); err != nil {
		return nil, err
	}
	return n, n.Do(func() error {
		problems := []error{bringUp("lo", nil), bringUp("eth0", addresses), sysctl("ipv4/ping_group_range", "0 2147483647")}
		for _, gateway := range gateways {
			address, _, _ := net.ParseCIDR(gateway)
			problems = append(problems, netlink.RouteAdd(&netlink.Route{Gw: address}))
		}
		return errors.Join(problems...)
	})
}

func sysctl(name, value string) error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) }

func bringUp(name string, addresses []string) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	for _, text := range addresses {
		address, err := netlink.ParseAddr(text)
		if err == nil {
			address.Flags |= unix.IFA_F_NODAD // or one of IPv6 could not be bound at once
			err = netlink.AddrAdd(link, address)
		}
		if err != nil {
			return fmt.Errorf("give %s the address %s: %w", name, text, err)
		}
	}
	return netlink.LinkSetUp(link)
}

// The addresses of the network that NewLAN makes.
const (
	LANAddress4 = "10.99.0.2"
	LANAddress6 = "fd99::2"
)

// NewLAN makes a network for containers that have no engine to make them one.
func NewLAN() (*Network, error) {
	return newNetwork("lan", []string{"10.99.0.1/24", "fd99::1/64"}, []string{LANAddress4 + "/24", LANAddress6 + "/64"})
}
