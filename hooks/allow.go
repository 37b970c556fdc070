package hooks

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"slices"
	"time"
)

// Allow lets a running container reach a destination, written as in network.allow, for a time unless that is zero.
// The query is as for [Why], and must mean one container, which is returned.
func Allow(query, destination string, lifetime time.Duration) (record.Container, error) {
	container, _, err := Grant(query, destination, lifetime)
	return container, err
}

// Grant is like [Allow], and also says what still keeps the container from the destination, if anything does.
func Grant(query, destination string, lifetime time.Duration) (_ record.Container, obstacle string, _ error) {
	change := monitorapi.EgressChange{Destination: destination, For: lifetime}
	return changeEgress(monitorapi.ChangeEgress, query, change)
}

// Revoke takes a destination from a running container, whoever allowed it, and cuts its open connections.
// A destination without a port means every port.
func Revoke(query, destination string) (record.Container, error) {
	change := monitorapi.EgressChange{Destination: destination, IsRevoke: true}
	container, _, err := changeEgress(monitorapi.ChangeEgress, query, change)
	return container, err
}

// Deny refuses a running container a destination, as an entry of network.deny would, until a later [Allow] of it.
// That answers the connections which wait for it, and cuts those that are open. No port means every port.
func Deny(query, destination string) (record.Container, error) {
	container, _, err := changeEgress(monitorapi.DenyEgress, query, monitorapi.EgressChange{Destination: destination})
	return container, err
}

func changeEgress(
	operation monitorapi.Operation, query string, change monitorapi.EgressChange,
) (_ record.Container, obstacle string, _ error) {
	live, err := liveReports("")
	if err != nil {
		return record.Container{}, "", err
	}
	names := presentNames(layout.RecordsDir)
	meant, err := onlyRunning(layout.RecordsDir, query, live, names)
	if err != nil {
		return record.Container{}, "", err
	}
	request := monitorapi.Request{Operation: operation, Query: meant, EgressChange: &change}
	response, err := monitorapi.Call(request)
	if err != nil {
		return record.Container{}, "", err
	}
	container := response.Reports[0].Container
	rename(&container, names)
	return container, response.Reports[0].Reason, nil
}

// onlyRunning returns the id, or the pod, that a query means among the running containers.
// The monitor knows only the names that they were created with.
func onlyRunning(dir, text string, live []record.Report, names map[string]string) (string, error) {
	query := askEngines(text, names)
	var found []string
	best := monitorapi.ByPrefix
	for _, report := range live {
		rename(&report.Container, names)
		switch match, meant := query.match(report.Container), query.meant(report.Container); {
		case match > best:
			found = []string{meant}
			best = match
		case match == best && !slices.Contains(found, meant):
			found = append(found, meant)
		}
	}
	notRunning := fmt.Errorf("no running container is called %.100q", text)
	if text == "" || len(found) == 0 {
		return "", notRunning
	}
	if best == monitorapi.ByPrefix {
		// What was meant for a container called db, which has ended, must not go to one whose id begins so.
		if named, err := lastNamed(dir, query); err != nil || named != "" {
			return "", cmp.Or(err, notRunning)
		}
	}
	if len(found) > 1 {
		return "", ambiguous(text, found[0], found[1])
	}
	return found[0], nil
}
