package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/fdpass"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"net"
	"net/netip"
	"os"
	"slices"
)

// answerQuestions serves a gate until it ends. It trusts the gate with nothing that is not its own container's.
func (c *Controller) answerQuestions(gate *net.UnixConn) {
	defer context.AfterFunc(c.ctx, func() { _ = gate.Close() })()
	for buffer := make([]byte, gateapi.MaxMessageSize); ; {
		var question gateapi.Question
		size, err := gate.Read(buffer)
		if err != nil || json.Unmarshal(buffer[:size], &question) != nil {
			return
		}
		var (
			answer gateapi.Answer
			files  []*os.File
		)
		c.container.Throttle(func() { answer, files, err = c.answer(question) })
		if err != nil {
			answer = gateapi.Answer{Error: err.Error()}
		}
		message, _ := json.Marshal(answer)
		err = fdpass.Send(gate, message, files...)
		for _, file := range files {
			_ = file.Close()
		}
		if err != nil {
			return
		}
	}
}

func (c *Controller) answer(question gateapi.Question) (answer gateapi.Answer, files []*os.File, err error) {
	switch {
	case question.NodeServer != "":
		files, err = c.connectToNode(question.NodeServer)
	case question.Server != nil && c.isRouted():
		files, err = c.connectToServer(*question.Server)
	case question.Query != nil && c.isRouted():
		files, err = c.forwardQuery(*question.Query)
	case question.Caller.IsValid():
		answer.Origin, err = c.container.Attachment.Origin(question.Caller)
		answer.Hosts = c.HostsAt(answer.Origin.Addr())
		answer.IsSynthetic = isSynthetic(answer.Origin.Addr())
		c.setBusy(true)
	case question.HostsAt.IsValid():
		answer.Hosts, answer.IsSynthetic = c.HostsAt(question.HostsAt), isSynthetic(question.HostsAt)
	case question.IsIdle:
		c.setBusy(false)
	case question.IsOrphan.IsValid():
		answer.Is, err = c.isOrphan(question.IsOrphan)
	case question.AddressesFor != "":
		answer.IPv4, answer.IPv6, err = c.assign(question.AddressesFor, question.Resolved)
	case question.IsPeer != "":
		answer.Is = c.container.Egress.Peers && c.container.IsPeer(question.IsPeer)
	case question.Peer != "" && c.container.Egress.Peers:
		err = c.notePeer(question.Peer, question.Resolved)
	case question.IsOpenUnlisted.IsValid():
		answer.Is = c.isOpenUnlisted(question.IsOpenUnlisted)
	case question.Hold != "":
		answer.HoldFor, err = c.ask(question.Hold)
	case question.Passage != nil:
		c.container.Passed(*question.Passage, c.Egress().Decide(question.Passage.Destination()) == policy.Record)
	case question.Refusal != nil:
		c.container.Refused(*question.Refusal)
	case slices.Contains(c.container.Egress.SecretFiles(), question.Secret):
		answer.Secret, err = rootfile.ReadSecret(question.Secret)
		if err != nil {
			c.warn(err)
		}
	default:
		err = errors.New("not a question that this gate may ask")
	}
	return answer, files, err
}

func (c *Controller) assign(name policy.Host, resolved []netip.Addr) (ipv4, ipv6 netip.Addr, err error) {
	host, err := policy.ParseHost(string(name))
	if err != nil {
		return ipv4, ipv6, err
	}
	select {
	case <-c.container.Namespaces.adopted:
	case <-c.ctx.Done():
		return ipv4, ipv6, c.ctx.Err()
	}
	ipv4, ipv6, isReused := c.namespace.Load().assign(host)
	if isReused {
		limit := fmt.Sprintf("%d names, so those unused for longest have lost their addresses", maxSynthetic)
		c.container.Refused(gateapi.Refusal{Cause: gateapi.OverLimit, Detail: limit})
	}
	c.applying.Lock()
	defer c.applying.Unlock()
	if err := errors.Join(c.routeDatagrams(host, ipv4, resolved), c.routeDatagrams(host, ipv6, resolved)); err != nil {
		c.warn(err) // UDP stays closed, and TCP needs no route
	}
	return ipv4, ipv6, nil
}
