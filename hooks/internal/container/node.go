package container

import (
	"fmt"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/live"
	"hardened/hooks/internal/notify"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/internal/plaintext"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/sirupsen/logrus"
)

// Node has every container in the monitor's care, and what they share.
type Node struct {
	// dir has a file for each container, for a monitor that finds no keeper.
	dir        string
	log        live.Log
	store      *keeper.Store
	listeners  notify.Listeners
	programs   *bpf.Programs
	namespaces *egress.Namespaces
	addresses  *egress.NodeAddresses
	// unreleased counts the containers that still use the programs. Some have left the maps below.
	unreleased sync.WaitGroup

	mu       sync.Mutex
	byToken  map[string]*Container
	byCgroup map[uint64]*Container
}

// NewNode returns a node that can register containers once it has had [Node.TakeOver].
func NewNode(dir string, log live.Log, store *keeper.Store) *Node {
	return &Node{
		dir: dir, log: log, store: store, listeners: notify.Listeners{Saved: store.Bucket("listeners")},
		byToken: map[string]*Container{}, byCgroup: map[uint64]*Container{},
	}
}

// Find returns nil for an unknown token.
func (n *Node) Find(token string) *Container {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.byToken[token]
}

func (n *Node) all() []*Container {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Values(n.byToken))
}

func (n *Node) add(c *Container) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.unreleased.Add(1)
	n.byToken[c.token] = c
	n.byCgroup[c.cgroup.ID] = c
}

func (n *Node) remove(c *Container) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.byToken, c.token)
	delete(n.byCgroup, c.cgroup.ID)
}

// FollowKernel acts on the kernel's events. It returns only when it can have no more.
func (n *Node) FollowKernel() error {
	for {
		id, err := n.programs.NextChange()
		if err != nil {
			return fmt.Errorf("read the kernel's events: %w", err)
		}
		n.mu.Lock()
		c := n.byCgroup[id]
		n.mu.Unlock()
		if c != nil {
			go c.refresh() // so that no container's kill waits behind another's
		}
	}
}

// AcceptListener receives a seccomp listener, and passes it to its container.
func (n *Node) AcceptListener(conn *net.UnixConn) error {
	l, err := n.listeners.Receive(conn)
	if err == nil {
		n.route(l)
	}
	return err
}

func (n *Node) route(l notify.Listener) {
	token, ticket, _ := strings.Cut(l.Metadata, "/")
	if c := n.Find(token); c != nil {
		go c.execs.Follow(ticket, l)
	} else {
		go n.listeners.Offer(l)
	}
}

// Freeze brings the keeper and the log up to date, and lets nothing more happen. The process must then exit.
func (n *Node) Freeze() {
	for _, c := range n.all() {
		c.state.Freeze()
	}
}

// Abandon kills every container, and returns once their endings are on record.
func (n *Node) Abandon() {
	for _, c := range n.all() {
		go c.abandon() // so that no kill waits for another container's ending to reach the disk
	}
	n.unreleased.Wait()
}

// Record writes an entry for what has happened already.
func (n *Node) Record(entry record.Entry) { live.Note(n.log, entry) }

// Note writes an entry about the monitor itself.
func (n *Node) Note(text string) { n.Record(record.Entry{Event: record.EventMonitor, Note: text}) }

// Warn writes to both of the monitor's logs, since a fault of its own may leave a gap in the node's records.
func (n *Node) Warn(text string) {
	text = plaintext.Clip(text, monitorapi.MaxText)
	logrus.Warn(text)
	n.Note(text)
}
