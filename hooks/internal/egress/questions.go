package egress

import (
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
func (g *Controller) answerQuestions(gate *net.UnixConn) {
	defer closeWith(g.ctx, gate)()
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
		g.container.Throttle(func() {
			if question.NodeServer != "" {
				files, err = g.leadToNode(question.NodeServer)
			} else {
				answer, err = g.answer(question)
			}
		})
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

func (g *Controller) answer(question gateapi.Question) (answer gateapi.Answer, err error) {
	switch {
	case question.Caller.IsValid():
		answer.Origin, err = g.container.Attachment.Origin(question.Caller)
		answer.Hosts = g.HostsAt(answer.Origin.Addr())
		g.setBusy(true)
	case question.IsIdle:
		g.setBusy(false)
	case question.IsOrphan.IsValid():
		answer.IsOrphan, err = g.isOrphan(question.IsOrphan)
	case question.StandInFor != "":
		answer.IPv4, answer.IPv6, err = g.assign(question.StandInFor)
	case question.Refusal != nil:
		g.container.Refused(*question.Refusal)
	case slices.Contains(g.container.Egress.SecretFiles(), question.Secret):
		if answer.Secret, err = rootfile.ReadSecret(question.Secret); err != nil {
			g.complain(err)
		}
	default:
		err = errors.New("not a question that this gate may ask")
	}
	return answer, err
}

func (g *Controller) assign(name policy.Host) (ipv4, ipv6 netip.Addr, err error) {
	host, err := policy.ParseHost(string(name))
	if err != nil {
		return ipv4, ipv6, err
	}
	select {
	case <-g.container.Namespaces.adopted:
	case <-g.ctx.Done():
		return ipv4, ipv6, g.ctx.Err()
	}
	ipv4, ipv6, isReused := g.namespace.Load().assign(host)
	if isReused {
		limit := fmt.Sprintf("%d names, so those unused for longest have lost their addresses", maxStandIns)
		g.container.Refused(gateapi.Refusal{Cause: gateapi.OverLimit, Detail: limit})
	}
	return ipv4, ipv6, nil
}
