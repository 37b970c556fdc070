package gateapi

import (
	"encoding/json"
	"errors"
	"hardened/internal/fdpass"
	"net"
	"sync"
)

// Monitor is the gate's connection to the monitor.
type Monitor struct {
	mu     sync.Mutex
	conn   *net.UnixConn
	buffer []byte
}

// NewMonitor takes a socket that keeps the bounds of messages.
func NewMonitor(conn *net.UnixConn) *Monitor {
	return &Monitor{conn: conn, buffer: make([]byte, MaxMessageSize)}
}

// Ask waits for the answer to a question.
func (m *Monitor) Ask(question Question) (Answer, error) {
	answer, fds, err := m.exchange(question)
	fdpass.CloseAll(fds)
	return answer, err
}

// DialNode returns a connection to one of the operator's servers. If that cannot be reached, the connection is reset.
func (m *Monitor) DialNode(address string) (*net.TCPConn, error) {
	_, fds, err := m.exchange(Question{NodeServer: address})
	if err != nil || len(fds) != 1 {
		fdpass.CloseAll(fds)
		return nil, errors.Join(errors.New("no way to "+address), err)
	}
	return fdpass.Conn[*net.TCPConn](fds[0])
}

func (m *Monitor) exchange(question Question) (answer Answer, fds []int, err error) {
	message, err := json.Marshal(question)
	if err != nil {
		return answer, nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, err := m.conn.Write(message); err != nil {
		return answer, nil, err
	}
	message, fds, err = fdpass.Receive(m.conn, m.buffer)
	if err == nil {
		err = json.Unmarshal(message, &answer)
	}
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer, fds, err
}
