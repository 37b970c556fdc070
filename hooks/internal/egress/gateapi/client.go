package gateapi

import (
	"encoding/json"
	"errors"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"net"
	"sync"
)

// Monitor is the gate's connection to whichever monitor there is. Between two, a question waits for the next.
type Monitor struct {
	// turn is held for a question and its answer.
	turn   sync.Mutex
	buffer []byte

	replaced *sync.Cond
	conn     *net.UnixConn
}

// NewMonitor returns one that is not connected yet.
func NewMonitor() *Monitor {
	return &Monitor{buffer: make([]byte, MaxMessageSize), replaced: sync.NewCond(new(sync.Mutex))}
}

// Connect takes over a socket that keeps the bounds of messages, in the place of the last one.
func (m *Monitor) Connect(conn *net.UnixConn) {
	m.replaced.L.Lock()
	defer m.replaced.L.Unlock()
	if m.conn != nil {
		_ = m.conn.Close()
	}
	m.conn = conn
	m.replaced.Broadcast()
}

// connOtherThan waits until there is one.
func (m *Monitor) connOtherThan(failed *net.UnixConn) *net.UnixConn {
	m.replaced.L.Lock()
	defer m.replaced.L.Unlock()
	for m.conn == failed {
		m.replaced.Wait()
	}
	return m.conn
}

// Ask waits for the answer to a question.
func (m *Monitor) Ask(question Question) (Answer, error) {
	answer, fds, err := m.exchange(question)
	fdpass.CloseAll(fds)
	return answer, err
}

// DialNode returns a connection to one of the operator's servers.
func (m *Monitor) DialNode(address string) (*net.TCPConn, error) {
	_, fds, err := m.exchange(Question{NodeServer: address})
	if err == nil && len(fds) == 1 {
		fds, err = receiveOn(fds[0])
	}
	if err != nil || len(fds) != 1 {
		fdpass.CloseAll(fds)
		return nil, errors.Join(errors.New("no way to "+address), err)
	}
	return fdpass.Conn[*net.TCPConn](fds[0])
}

func receiveOn(fd int) (fds []int, err error) {
	socket, err := fdpass.UnixConn(fd)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	_, fds, err = fdpass.Receive(socket, make([]byte, 1))
	return fds, err
}

func (m *Monitor) exchange(question Question) (answer Answer, fds []int, err error) {
	message, err := json.Marshal(question)
	if err != nil {
		return answer, nil, err
	}
	m.turn.Lock()
	defer m.turn.Unlock()
	var reply []byte
	for conn := m.connOtherThan(nil); ; conn = m.connOtherThan(conn) {
		if _, err = conn.Write(message); err == nil {
			reply, fds, err = fdpass.Receive(conn, m.buffer)
		}
		if err == nil || !linux.HasHungUp(conn) {
			break
		}
	}
	if err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer, fds, err
}
