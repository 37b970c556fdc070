package mcptools

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"hash/crc32"
	"strings"
)

// tagPrefix begins the tag of a process from lasting_exec. The marks of the denials before its start follow,
// so that the holder keeps them for lasting_process, also across a restart of the service.
const tagPrefix = "mcp"

type (
	denials struct {
		Denied        []denial `json:"denied,omitempty"`
		DeniedOmitted int      `json:"denied_omitted,omitempty"`
		// Held are the destinations for which connections wait for an operator's answer.
		Held []string `json:"held_for_the_operator,omitempty"`
	}
	denial struct {
		Code policy.Code `json:"code"`
		What string      `json:"what"`
		Fix  string      `json:"fix"`
	}
)

// markOf changes when a denial is repeated.
func markOf(d record.Denial) string {
	return fmt.Sprintf(" %08x", crc32.ChecksumIEEE(fmt.Appendln(nil, d.Kind, d.What, d.Count)))
}

// tagNow has no marks if there is no report, so that earlier denials are shown too.
func (x *exchange) tagNow(id string) string {
	report, _ := x.Lasting().Report(x.ctx, id)
	tag := []byte(tagPrefix)
	for _, d := range report.Denials {
		tag = append(tag, markOf(d)...)
	}
	return string(tag)
}

func deniedSince(tag string, report record.Report) (out denials) {
	for _, d := range report.Denials {
		if !strings.Contains(tag, markOf(d)) {
			out.Denied = append(out.Denied, denial{d.Code, d.What, d.Hint})
		}
	}
	out.Denied, out.DeniedOmitted = latest(out.Denied)
	for _, request := range report.Waiting {
		out.Held = append(out.Held, request.Destination)
	}
	out.Held, _ = latest(out.Held)
	return out
}
