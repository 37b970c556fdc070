package hooks

import (
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/monitorapi"
	"time"
)

// Allow lets a running container reach a destination, written as in network.allow, for a time unless that is zero.
// The query is as for [Why], and must mean one container, which is returned.
func Allow(query, destination string, lifetime time.Duration) (record.Container, error) {
	return changeEgress(query, monitorapi.EgressChange{Destination: destination, For: lifetime})
}

// Revoke takes a destination from a running container, whoever allowed it, and cuts its open connections.
// A destination without a port means every port.
func Revoke(query, destination string) (record.Container, error) {
	return changeEgress(query, monitorapi.EgressChange{Destination: destination, IsRevoke: true})
}

func changeEgress(query string, change monitorapi.EgressChange) (record.Container, error) {
	response, err := monitorapi.Call(monitorapi.Request{Operation: monitorapi.ChangeEgress, Query: query, EgressChange: &change})
	if errors.Is(err, monitorapi.ErrNotRunning) {
		err = fmt.Errorf("no running container is called %.100q", query)
	}
	if err != nil {
		return record.Container{}, err
	}
	return response.Reports[0].Container, nil
}
