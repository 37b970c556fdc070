package egress

import (
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress/ca"
	"hardened/hooks/internal/keeper"
	"hardened/policy"
	"net/netip"
	"os"
)

// opening is what Open has settled. With it go the network namespace and the sockets.
type opening struct {
	nameService
	Endpoint bpf.GateEndpoint `json:"Entrance"`
	CA       ca.Keys          `json:"Authority"`
}

func (c *Controller) saveOpening() {
	saved := opening{c.names, c.sockets.endpoint, c.caKeys}
	c.container.Saved.Put("syns", nil, keeper.FDs(c.sockets.syns...)...)
	c.container.Saved.Put("opening", saved, keeper.FDs(append([]*os.File{c.network}, c.sockets.files...)...)...)
}

// saveGrants is needed only once they are no longer the profile's.
func (c *Controller) saveGrants() {
	c.container.Saved.Put("grants", c.grants)
	c.container.Saved.Put("denied", c.denied)
}

// mergeOwnAddresses is for a container to which the first release gave a table of its own. That stays with the
// keeper, in case this monitor fails to start and the old one returns.
func (c *Controller) mergeOwnAddresses() {
	own := c.container.Saved.Part("names")
	hosts := takeNumbered[policy.Host](own)
	if _, isMerged := own.Take("merged", nil); isMerged || len(hosts) == 0 {
		return
	}
	c.namespace.Load().merge(c.container.Token, hosts)
	own.Put("merged", nil)
}

// Adopt carries on with what the last monitor saved. That includes its gate, if it has connections.
// The controller is for the caller to close, also after an error.
func Adopt(container Container) (*Controller, error) {
	c := newController(container)
	c.mu.Lock()
	defer c.mu.Unlock()
	var (
		grants []*grant
		opened opening
	)
	if _, ok := container.Saved.Take("grants", &grants); ok {
		c.grants = nil
	}
	container.Saved.Take("denied", &c.denied)
	container.Saved.Take("requests", &c.requests.list)
	var peers map[netip.Addr][]policy.Host
	container.Saved.Take("peers", &peers)
	c.peersAt.Store(&peers)
	for _, each := range grants {
		c.grant(each)
	}
	if fds, ok := container.Saved.Take("opening", &opened); ok {
		c.names = opened.nameService
		c.caKeys = opened.CA
		for i, each := range c.names.Copies {
			c.names.Copies[i] = each.hold()
		}
		c.network = os.NewFile(uintptr(fds[0]), "network")
		c.sockets.endpoint = opened.Endpoint
		c.sockets.files = asFiles(fds[1:])
		syns, _ := container.Saved.Take("syns", nil)
		c.sockets.syns = asFiles(syns)
		if err := c.joinNamespace(); err != nil {
			return c, err
		}
		c.mergeOwnAddresses()
		defer c.running.Go(c.superviseGate)
	}
	return c, c.setKernelRules(false)
}

func asFiles(fds []int) (files []*os.File) {
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "gate"))
	}
	return files
}
