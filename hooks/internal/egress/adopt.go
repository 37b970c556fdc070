package egress

import (
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress/ca"
	"hardened/hooks/internal/keeper"
	"hardened/policy"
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
	c.container.Saved.Put("opening", saved, keeper.FDs(append([]*os.File{c.network}, c.sockets.files...)...)...)
}

// saveGrants is needed only once they are no longer the profile's.
func (c *Controller) saveGrants() { c.container.Saved.Put("grants", c.grants) }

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

// Adopt carries on with what the last monitor saved. Its gate has ended with it, and the next packet starts another.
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
		for _, fd := range fds[1:] {
			c.sockets.files = append(c.sockets.files, os.NewFile(uintptr(fd), "gate"))
		}
		if err := c.joinNamespace(); err != nil {
			return c, err
		}
		c.mergeOwnAddresses()
		c.running.Go(c.superviseGate)
	}
	return c, c.setKernelRules()
}
