// Package peers completes the fix for a denied look-up of another Docker container.
//
// A look-up has no port, and a program that cannot find its database never tries its cache. So a fix from the denial
// alone would take a round for each name and another for each port. Docker knows both.
package peers

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/node/enginenames"
	"hardened/policy"
	"slices"
	"strconv"
	"strings"
)

// Complete gives such fixes the peer's ports, and for a Compose service those of all that it depends on.
func Complete(report *record.Report, stores enginenames.Stores) {
	if report.Caller.Image == "" || !slices.ContainsFunc(report.Denials, isLookup) {
		return
	}
	near, needs := neighbours(report, stores.DockerContainers())
	for i, d := range report.Denials {
		isNamed := func(c enginenames.DockerContainer) bool { return c.IsCalled(d.Subject) }
		if !isLookup(d) || !slices.ContainsFunc(near, isNamed) {
			continue
		}
		fix := d.Fix.Get()
		complete(fix, near, d.Subject, needs)
		report.Denials[i].Fix = fix.Value()
		report.Denials[i].Hint = fix.String()
		if report.Verdict == record.Running {
			report.Denials[i].Hint = fix.ForRunning(report.Query())
		}
	}
}

// isLookup reports whether a denial is of a look-up that the config can permit.
func isLookup(d record.Denial) bool {
	fix := d.Fix.Get()
	return d.Code == codes.Lookup && fix != nil && len(fix.Edits) > 0
}

// neighbours returns the containers on the same networks as a report's, and the services that it depends on.
func neighbours(report *record.Report, all map[string]enginenames.DockerContainer) (
	near []enginenames.DockerContainer, needs []string,
) {
	self, exists := all[report.ID]
	project, _, _ := strings.Cut(report.Caller.Service, "/")
	for _, other := range all {
		// Docker has forgotten the networks of a container that was removed.
		if self.SharesNetwork(other) || !exists && other.Project() == project {
			near = append(near, other)
		}
	}
	return near, self.DependsOn()
}

const orAllPeers = `; or allow "` + policy.PeersEntry + `", which is every running container on the same networks`

func complete(fix *policy.Fix, near []enginenames.DockerContainer, host string, needs []string) {
	own := destinations(near, host)
	if len(own) == 0 {
		fix.Advice = "that opens only ports 80 and 443; ask again while " + host + " runs, and the fix has its own" +
			orAllPeers
		return
	}
	var hosts, all []string
	for _, name := range append([]string{host}, needs...) {
		if more := destinations(near, name); len(more) > 0 && !slices.Contains(hosts, name) {
			hosts = append(hosts, name)
			all = append(all, more...)
		}
	}
	for i, edit := range fix.Edits {
		if len(edit.Add) > 0 {
			fix.Edits[i].Add = quoted(all)
		}
	}
	// A proxy forwards its clients' Host header. One container is behind such a name, so that can mislead nobody.
	fix.Edits = append(fix.Edits, policy.Edit{Key: "network.unchecked", Add: quoted(hosts)})
	if fix.Allow != "" {
		fix.Allow = own[0]
	}
	fix.Advice = "the ports are those that " + host + " serves"
	if len(hosts) > 1 {
		fix.Advice += ", and the service also depends on " + strings.Join(hosts[1:], ", ")
	}
	fix.Advice += "; unchecked lets a proxy pass on its clients' Host header" + orAllPeers
}

// destinations returns host:port for each port of the containers that go by a name.
func destinations(near []enginenames.DockerContainer, host string) (found []string) {
	const most = 8
	if _, err := policy.ParseHost(host); err != nil {
		return nil
	}
	var ports []int
	for _, container := range near {
		if container.IsCalled(host) {
			ports = append(ports, container.Ports()...)
		}
	}
	slices.Sort(ports)
	ports = slices.Compact(ports)
	for _, port := range ports[:min(len(ports), most)] {
		found = append(found, fmt.Sprintf("%s:%d", host, port))
	}
	return found
}

func quoted(items []string) (list []string) {
	for _, item := range items {
		list = append(list, strconv.Quote(item))
	}
	return list
}
