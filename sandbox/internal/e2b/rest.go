package e2b

import (
	"cmp"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"net/http"
	"time"
)

const (
	// envdVersion has a client use all that we have. It also turns on metadata for files, which we refuse.
	envdVersion = "0.6.4"
	// clientID is no longer used by clients, but must be there.
	clientID = "hardened"
	// defaultTimeout is E2B's.
	defaultTimeout seconds = 300
)

func (d *door) restRoutes() routes {
	return routes{
		"POST /sandboxes":                 d.create,
		"POST /v2/sandboxes":              d.create,
		"GET /sandboxes":                  listRunning,
		"GET /v2/sandboxes":               list,
		"GET /sandboxes/{id}":             alive(d.describe),
		"DELETE /sandboxes/{id}":          kill,
		"POST /sandboxes/{id}/connect":    alive(d.connect),
		"POST /v2/sandboxes/{id}/connect": alive(d.connect),
		"POST /sandboxes/{id}/resume":     alive(d.resume),
		"POST /sandboxes/{id}/pause":      alive(pause),
		"POST /sandboxes/{id}/timeout":    alive(setTimeout),
		"POST /sandboxes/{id}/refreshes":  alive(refresh),
		"GET /sandboxes/{id}/metrics":     alive(listMetrics),
		"POST /sandboxes/{id}/snapshots":  takeSnapshot,
		"GET /snapshots":                  listSnapshots,
		"DELETE /templates/{id}":          removeSnapshot,
		"GET /templates/aliases/{name}":   findTemplate,

		"POST /sandboxes/{id}/fork":   refuse("forks (take a snapshot, and create sandboxes from that)"),
		"PUT /sandboxes/{id}/network": refuse("a change to the network of a sandbox that has started"),
		"GET /sandboxes/metrics":      refuse("the metrics of several sandboxes at once"),
		"/templates/":                 refuse(templateBuilds),
		"/v3/templates":               refuse(templateBuilds),
		"/templates":                  refuse(templateBuilds),
		"/volumes":                    refuse("volumes"),
		"/volumes/":                   refuse("volumes"),
		"/secrets":                    refuse(storedSecrets),
		"/secrets/":                   refuse(storedSecrets),
	}
}

const (
	templateBuilds = "builds or tags of templates (the operator names images as templates)"
	storedSecrets  = "stored secrets (put a key in network.rules)"
	restart        = "a restart from the files alone (a pause keeps the processes)"
)

func refuse(what string) handler { return func(*exchange) error { return notOffered("%s", what) } }

// alive finds the sandbox that the path names. To a client, one that has ended does not exist.
func alive(handle handler) handler {
	return func(x *exchange) (err error) {
		if x.sandbox, err = x.backend.Get(x.r.Context(), x.r.PathValue("id")); err != nil {
			return err
		}
		if x.sandbox.State == lasting.Ended {
			return errkind.NotFound.Errorf("%s", whyEnded(x.sandbox))
		}
		return handle(x)
	}
}

type seconds int32

func (s seconds) duration() time.Duration { return time.Duration(s) * time.Second }

func (s seconds) check(least seconds) error {
	if s < least {
		return errkind.Invalid.Errorf("the timeout is %d s, and must be at least %d s", s, least)
	}
	return nil
}

// description is a sandbox as every route gives it.
type description struct {
	ID          string            `json:"sandboxID"`
	Template    string            `json:"templateID"`
	Alias       string            `json:"alias"`
	ClientID    string            `json:"clientID"`
	EnvdVersion string            `json:"envdVersion"`
	State       lasting.State     `json:"state"`
	Started     time.Time         `json:"startedAt"`
	Ends        time.Time         `json:"endAt"`
	CPUs        int64             `json:"cpuCount"`
	MemoryMiB   int64             `json:"memoryMB"`
	DiskMiB     int64             `json:"diskSizeMB"`
	Metadata    map[string]string `json:"metadata"`
	Lifecycle   struct {
		OnTimeout  string `json:"onTimeout"`
		AutoResume bool   `json:"autoResume"`
	} `json:"lifecycle"`
	// A list has none of these.
	Domain       string `json:"domain,omitempty"`
	ControlToken string `json:"envdAccessToken,omitempty"`
	PortsToken   string `json:"trafficAccessToken,omitempty"`
}

func descriptionOf(s lasting.Sandbox) description {
	d := description{
		ID: s.ID, Template: s.Template, Alias: s.Template, ClientID: clientID, EnvdVersion: envdVersion,
		State: s.State, Started: s.Created, Metadata: callersMetadata(s),
		CPUs: cpusOf(s), MemoryMiB: s.Limits.Memory >> 20, DiskMiB: s.Limits.DiskWrite >> 20,
	}
	// Clients need a time also for one that is paused, or that ends when it is idle.
	d.Ends = cmp.Or(s.Expires, s.Deadline, time.Now().UTC().AddDate(1, 0, 0))
	d.Lifecycle.AutoResume = s.ResumesOnUse
	d.Lifecycle.OnTimeout = "kill"
	if s.PausesOnExpiry {
		d.Lifecycle.OnTimeout = "pause"
	}
	return d
}

func cpusOf(s lasting.Sandbox) int64 { return (s.Limits.MilliCPUs + 999) / 1000 }

// grant answers with all that a client needs to use the sandbox.
func (d *door) grant(x *exchange, status int) (err error) {
	granted := descriptionOf(x.sandbox)
	granted.Domain = d.ports.For(x.r)
	if granted.ControlToken, err = x.call.SandboxToken(x.sandbox, access.Control); err != nil {
		return err
	}
	if granted.PortsToken, err = x.call.SandboxToken(x.sandbox, access.Ports); err != nil {
		return err
	}
	return x.reply(status, granted)
}

func (d *door) describe(x *exchange) error { return d.grant(x, http.StatusOK) }
