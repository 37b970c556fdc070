package egress

import (
	"hardened/hooks/internal/keeper"
	"slices"
	"sync"
)

const namespacePrefix = "network "

// A namespace can outlast its containers, as between a pod's init container and the next. To hold it would keep it
// alive, and nothing tells of its end. So the addresses of those left last are remembered, up to these bounds.
const (
	maxIdleNamespaces = 1024
	maxIdleAddresses  = 16 * maxSynthetic
)

// Namespaces has the synthetic addresses of each network namespace on the node.
type Namespaces struct {
	store *keeper.Store
	// adopted is closed once the addresses that running containers know are all here. None is given out before.
	adopted chan struct{}

	mu       sync.Mutex
	byCookie map[string]*namespace
	idle     []*namespace // the longest idle first
}

type namespace struct {
	*addressTable
	// cookie is the kernel's number for it, which unlike its inode is never used again.
	cookie string
	users  int
}

// LoadNamespaces takes what the last monitor saved. Call [Namespaces.Resume] once its containers are adopted.
func LoadNamespaces(store *keeper.Store) *Namespaces {
	n := &Namespaces{store: store, adopted: make(chan struct{}), byCookie: map[string]*namespace{}}
	for _, cookie := range store.Owners(namespacePrefix) {
		n.idle = append(n.idle, n.load(cookie))
	}
	return n
}

// Resume lets addresses be given out.
func (n *Namespaces) Resume() { close(n.adopted) }

func (n *Namespaces) load(cookie string) *namespace {
	table := loadAddressTable(n.store.Bucket(namespacePrefix + cookie))
	n.byCookie[cookie] = &namespace{addressTable: table, cookie: cookie}
	return n.byCookie[cookie]
}

func (n *Namespaces) join(cookie string) *namespace {
	n.mu.Lock()
	defer n.mu.Unlock()
	joined := n.byCookie[cookie]
	if joined == nil {
		joined = n.load(cookie)
	}
	joined.users++
	n.idle = slices.DeleteFunc(n.idle, func(idle *namespace) bool { return idle == joined })
	return joined
}

func (n *Namespaces) leave(left *namespace) {
	n.mu.Lock()
	defer n.mu.Unlock()
	left.users--
	if left.users > 0 {
		return
	}
	if left.size() == 0 {
		delete(n.byCookie, left.cookie)
		return
	}
	n.idle = append(n.idle, left)
	select {
	case <-n.adopted:
		n.trim()
	default: // some that seem idle have containers that are yet to be adopted
	}
}

func (n *Namespaces) trim() {
	addresses := 0
	for _, idle := range n.idle {
		addresses += idle.size()
	}
	for len(n.idle) > maxIdleNamespaces || addresses > maxIdleAddresses {
		oldest := n.idle[0]
		n.idle = slices.Delete(n.idle, 0, 1)
		addresses -= oldest.size()
		delete(n.byCookie, oldest.cookie)
		oldest.saved.Close()
	}
}
