package files

import (
	"bufio"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	// keepTime is how long a server waits for another call. To start one costs an exec.
	keepTime = 2 * time.Second
	// maxAge is how long a server is used again, and so how long a change of its user's groups may go unnoticed.
	maxAge = time.Minute
	// maxKept is for each sandbox and user.
	maxKept = 4
)

type address struct{ id, user string }

// connection leads to a file server.
type connection struct {
	net.Conn
	in      *bufio.Reader
	address address
	started time.Time
	expiry  *time.Timer
	// isLost tells a failed read from a frame that makes no sense.
	isLost bool
}

func (c *connection) Read(buffer []byte) (int, error) {
	n, err := c.in.Read(buffer)
	c.isLost = err != nil
	return n, err
}

// pool has the connections that no call uses.
type pool struct {
	mutex sync.Mutex
	kept  map[address][]*connection
}

var idle = pool{kept: map[address][]*connection{}}

func (p *pool) put(c *connection) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.kept[c.address]) == maxKept || time.Since(c.started) > maxAge {
		_ = c.Close()
		return
	}
	p.kept[c.address] = append(p.kept[c.address], c)
	c.expiry = time.AfterFunc(keepTime, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.remove(c)
		_ = c.Close()
	})
}

func (p *pool) has(a address) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.kept[a]) > 0
}

// take returns the latest, or nil.
func (p *pool) take(a address) *connection {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, c := range slices.Backward(p.kept[a]) {
		if c.expiry.Stop() {
			p.remove(c)
			return c
		}
	}
	return nil
}

func (p *pool) remove(c *connection) {
	p.kept[c.address] = slices.DeleteFunc(p.kept[c.address], func(other *connection) bool { return other == c })
	if len(p.kept[c.address]) == 0 {
		delete(p.kept, c.address)
	}
}
