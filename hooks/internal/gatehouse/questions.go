package gatehouse

import (
	"encoding/json"
	"errors"
	"hardened/hooks/internal/gateapi"
	"hardened/internal/fdpass"
	"hardened/internal/rootfile"
	"hardened/policy"
	"net"
	"os"
	"slices"

	"github.com/sirupsen/logrus"
)

// answerQuestions serves a gate until it ends. It trusts the gate with nothing that is not its own container's.
func (g *Gatehouse) answerQuestions(gate *net.UnixConn) {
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
		if question.NodeServer != "" {
			files, err = g.leadToNode(question.NodeServer)
		} else {
			answer, err = g.answer(question)
		}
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

func (g *Gatehouse) answer(question gateapi.Question) (answer gateapi.Answer, err error) {
	switch {
	case question.Caller.IsValid():
		answer.Origin, err = g.container.Attachment.Origin(question.Caller)
		answer.Hosts = g.HostsAt(answer.Origin.Addr())
	case question.StandInFor != "":
		var host policy.Host
		if host, err = policy.ParseHost(string(question.StandInFor)); err == nil {
			answer.IPv4, answer.IPv6 = g.standIns.assign(host)
		}
	case question.Refusal != nil:
		g.container.Refused(*question.Refusal)
	case slices.Contains(g.container.Egress.SecretFiles(), question.Secret):
		if answer.Secret, err = rootfile.ReadSecret(question.Secret); err != nil {
			g.complaints.Do(func() { logrus.Errorf("the gate of %s: %v", g.container.ID, err) })
		}
	default:
		err = errors.New("not a question that this gate may ask")
	}
	return answer, err
}
