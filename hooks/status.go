package hooks

import (
	"cmp"
	"errors"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"hardened/internal/node/rootfile"
	"hardened/internal/node/unenforced"
	"hardened/policy"
	"slices"
	"time"
)

const indicatorPeriod = 24 * time.Hour

// NodeStatus is the state of a node at one moment.
type NodeStatus struct {
	Monitor MonitorStatus `json:"monitor"`
	// Containers are those in the monitor's care, the oldest first. It is never nil.
	Containers []record.Report `json:"containers"`
	// Indicators counts by severity those raised since IndicatorsSince, also by containers that have ended.
	Indicators      map[string]int `json:"indicators"`
	IndicatorsSince time.Time      `json:"indicators_since"`
	// ConfigMistakes are those in the node's config and its drop-ins. It is never nil.
	ConfigMistakes []policy.Mistake `json:"config_mistakes"`
	// UnenforcedProfiles are those whose network.unlisted is "record", each as "PROFILE", or as
	// "PROFILE for SELECTOR" if only an exception makes it so. It is never nil.
	UnenforcedProfiles []string `json:"unenforced_profiles"`
}

// MonitorStatus says whether a monitor is listening.
type MonitorStatus struct {
	IsRunning bool `json:"running"`
	// PID is nil if there is no monitor, or it is outside our pid namespace. Zero would be dangerous to give to kill.
	PID *int `json:"pid"`
	// KeeperPID is nil if PID is, or if no keeper would replace the monitor. Its death would then end the containers.
	KeeperPID *int `json:"keeper_pid"`
}

// Status describes the node. It starts no monitor.
func Status() (NodeStatus, error) {
	live, err := liveReports("")
	if err != nil {
		return NodeStatus{}, err
	}
	monitor, err := findMonitor() // after an answer, since between two monitors the socket still names the old one
	if err != nil {
		return NodeStatus{}, err
	}
	names := presentNames(layout.RecordsDir)
	for i := range live {
		rename(&live[i].Container, names)
	}
	slices.SortFunc(live, func(a, b record.Report) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
	})
	since := time.Now().Add(-indicatorPeriod)
	if kept := audit.KeptSince(layout.RecordsDir); kept.After(since) {
		since = kept
	}
	status := NodeStatus{
		Monitor: monitor, Containers: append([]record.Report{}, live...),
		IndicatorsSince:    since.UTC().Truncate(time.Second),
		ConfigMistakes:     rootfile.ConfigMistakes(layout.ConfigFile, true)(),
		UnenforcedProfiles: unenforced.Profiles(layout.ConfigFile, true)(),
	}
	status.Indicators, err = audit.CountIndicators(layout.RecordsDir, severities, status.IndicatorsSince)
	return status, err
}

func findMonitor() (MonitorStatus, error) {
	pid, err := monitorapi.ListenerPID(layout.MonitorSocket)
	if errors.Is(err, monitorapi.ErrNotRunning) {
		return MonitorStatus{}, nil
	}
	status := MonitorStatus{IsRunning: err == nil}
	if err == nil && pid != 0 {
		status.PID = &pid
		if keeper := monitorapi.KeeperPID(pid); keeper != 0 {
			status.KeeperPID = &keeper
		}
	}
	return status, err
}
