package sandboxapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/policy"
	"hardened/sandbox/client"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	listRequests = "GET /v1/node/waiting"
	allowRequest = "POST /v1/node/waiting/allow"
	denyRequest  = "POST /v1/node/waiting/deny"
)

// echoProxy leads nowhere. It sends back what comes through each tunnel, and counts those.
type echoProxy struct {
	url     string
	tunnels atomic.Int64
}

func newEchoProxy(t *testing.T) *echoProxy {
	proxy := &echoProxy{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		proxy.tunnels.Add(1)
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_, _ = io.Copy(conn, buffered)
	}))
	t.Cleanup(server.Close)
	proxy.url = server.URL
	return proxy
}

// offer makes "online" the one profile, with these further keys, and waits until it has a warm sandbox.
func (p *echoProxy) offer(t *testing.T, keys string) {
	t.Helper()
	offerOnline(t, fmt.Sprintf("network.proxy = %q\n%s", p.url, keys))
}

func offerOnline(t *testing.T, keys string) {
	t.Helper()
	dropIn(t, "online", `sandbox.profiles = ["online"]
		[profiles.online]
		extends = "white"
		network.mode = "allowlist"
		`+keys)
	awaitWarmOnline(t)
}

func awaitWarmOnline(t *testing.T) {
	t.Helper()
	check.Eventually(t, `"warm":1`, func() string { return call(t, alice, "GET /v1/service", "").body })
}

var online = client.Confinement{Profile: "online"}

// greet sends six bytes to port 7 of a host, and prints the line that comes back.
func greet(host string) []string {
	return []string{"/bin/bash", "-c", `exec 3<>/dev/tcp/$0/7 && echo hello >&3 && read line <&3 && echo $line`, host}
}

// tenant is a submitter with a sandbox under the profile "online".
type tenant struct {
	*client.Client
	t  *testing.T
	id string
}

func newTenant(t *testing.T, holder string, confinement client.Confinement) tenant {
	t.Helper()
	c := clientOf(t, holder)
	id := check.Must(c.Create(t.Context(), confinement))(t).ID
	t.Cleanup(func() { _ = c.Destroy(context.Background(), id) })
	return tenant{c, t, id}
}

func (n tenant) exec(command ...string) client.Result {
	n.t.Helper()
	return check.Must(n.Exec(n.t.Context(), n.id, client.ExecRequest{Command: command}, client.Progress{}))(n.t)
}

// ask greets a host, and returns once that is held. The function then waits for the command's result.
func (n tenant) ask(host string) (body string, result func() client.Result) {
	n.t.Helper()
	ended := make(chan client.Result, 1)
	go func() {
		result, _ := n.Exec(n.t.Context(), n.id, client.ExecRequest{Command: greet(host)}, client.Progress{})
		ended <- result
	}()
	check.Eventually(n.t, host+":7", n.waiting)
	return answerFor(n.id, host+":7"), func() client.Result { return <-ended }
}

// waiting lists the destinations of the sandbox's requests.
func (n tenant) waiting() string {
	n.t.Helper()
	var list struct {
		Requests []struct {
			Container   record.Container
			Destination string
		}
	}
	body := call(n.t, served.Operator, listRequests, "").expect(n.t, http.StatusOK).body
	check.NoError(n.t, json.Unmarshal([]byte(body), &list))
	var destinations []string
	for _, request := range list.Requests {
		if request.Container.ID == n.id {
			destinations = append(destinations, request.Destination)
		}
	}
	return strings.Join(destinations, " ")
}

func answerFor(id, destination string) string {
	return fmt.Sprintf(`{"container_id": %q, "destination": %q}`, id, destination)
}

// checkGreeted wants the one connection of greet, and no other traffic.
func checkGreeted(t *testing.T, result client.Result, host string, isUnlisted bool) {
	t.Helper()
	want := []record.Traffic{{
		Kind: record.TCP, Destination: host + ":7",
		Connections: 1, SentBytes: 6, ReceivedBytes: 6, IsUnlisted: isUnlisted,
	}}
	if result.Stdout != "hello\n" || !slices.Equal(result.Reached, want) {
		t.Errorf("want hello and %+v, got %+v", want, result.Execution)
	}
}

func checkDenied(t *testing.T, result client.Result) {
	t.Helper()
	if result.Stdout != "" || len(result.Denials) == 0 || len(result.Reached) > 0 {
		t.Errorf("want a denial and no traffic, got %+v", result.Execution)
	}
}

func TestOnlyAnOperatorSeesAndAnswersARequest(t *testing.T) {
	proxy := newEchoProxy(t)
	proxy.offer(t, `network.unlisted = "ask"`)
	hers := newTenant(t, alice, online)
	body, result := hers.ask("new.example")

	for _, route := range []string{listRequests, allowRequest, denyRequest} {
		for _, holder := range []string{alice, bob} {
			call(t, holder, route, body).expect(t, http.StatusForbidden, "operator").lacks(t, "new.example")
		}
		call(t, served.Operator, route, body, "Origin", "http://other.example.com").expect(t, http.StatusForbidden)
		call(t, served.Operator, route, body, "Host", "other.example.com").expect(t, http.StatusForbidden)
	}
	call(t, served.Operator, allowRequest, body, "Content-Type", "text/plain").
		expect(t, http.StatusUnsupportedMediaType)
	call(t, served.Operator, "GET /v1/node/waiting/allow", body).expect(t, http.StatusMethodNotAllowed)
	check.Equal(t, "what waits", hers.waiting(), "new.example:7")
	check.Equal(t, "tunnels", proxy.tunnels.Load(), 0)
	call(t, served.Operator, "GET /v1/node", "").expect(t, http.StatusOK)

	call(t, served.Operator, allowRequest, body).expect(t, http.StatusOK).lacks(t, "obstacle")
	checkGreeted(t, result(), "new.example", false)
	check.Equal(t, "what waits", hers.waiting(), "")
}

func TestAnAnswerIsOnlyForARequestThatWaits(t *testing.T) {
	proxy := newEchoProxy(t)
	proxy.offer(t, `network.unlisted = "ask"`)
	hers := newTenant(t, alice, online)
	body, result := hers.ask("new.example")
	for _, route := range []string{allowRequest, denyRequest} {
		try := func(body string, status int, why string) {
			t.Helper()
			call(t, served.Operator, route, body).expect(t, status, why)
		}
		try(`{}`, http.StatusBadRequest, "needs the container_id and the destination")
		try(`{"container": "db"}`, http.StatusBadRequest, "unknown field")
		try(answerFor(hers.id[:12], "new.example:7"), http.StatusNotFound, "none has the id")
		for _, other := range []string{"other.example:7", "*.example:7", "new.example:*", "new.example"} {
			try(answerFor(hers.id, other), http.StatusConflict, "no request for")
		}
	}
	call(t, served.Operator, denyRequest, body).expect(t, http.StatusOK)
	checkDenied(t, result())
	call(t, served.Operator, allowRequest, body).expect(t, http.StatusConflict, "has been answered")
	checkDenied(t, hers.exec(greet("new.example")...))

	body, _ = hers.ask("last.example")
	check.NoError(t, hers.Destroy(t.Context(), hers.id))
	check.Eventually(t, "the container has ended", func() string {
		return call(t, served.Operator, denyRequest, body).body
	})
	check.Equal(t, "tunnels", proxy.tunnels.Load(), 0)
}

func TestAnAnswerHoldsForOneSandbox(t *testing.T) {
	newEchoProxy(t).offer(t, `network.unlisted = "ask"`)
	hers := newTenant(t, alice, online)
	body, result := hers.ask("new.example")
	call(t, served.Operator, allowRequest, body).expect(t, http.StatusOK)
	checkGreeted(t, result(), "new.example", false)
	checkGreeted(t, hers.exec(greet("new.example")...), "new.example", false)

	awaitWarmOnline(t)
	body, result = newTenant(t, bob, online).ask("new.example")
	call(t, served.Operator, denyRequest, body).expect(t, http.StatusOK)
	checkDenied(t, result())
	checkGreeted(t, hers.exec(greet("new.example")...), "new.example", false)
}

func TestARequestThatRunsOutCannotBeAllowed(t *testing.T) {
	proxy := newEchoProxy(t)
	proxy.offer(t, "network.unlisted = 'ask'\nnetwork.ask_time = '1s'")
	hers := newTenant(t, alice, online)
	checkDenied(t, hers.exec(greet("new.example")...))
	call(t, served.Operator, allowRequest, answerFor(hers.id, "new.example:7")).
		expect(t, http.StatusConflict, "its time has run out")
	check.Equal(t, "tunnels", proxy.tunnels.Load(), 0)
}

func TestAResultHasWhatItsOwnCommandReached(t *testing.T) {
	newEchoProxy(t).offer(t, "network.unlisted = 'record'\nnetwork.allow = ['listed.example:7']")
	call(t, alice, "GET /v1/service", "").expect(t, http.StatusOK, `"unlisted":"record"`)
	hers := newTenant(t, alice, online)
	for range 2 {
		checkGreeted(t, hers.exec(greet("listed.example")...), "listed.example", false)
		checkGreeted(t, hers.exec(greet("new.example")...), "new.example", true)
	}
	request := client.RunRequest{Confinement: online, Command: greet("new.example")}
	result := check.Must(hers.Run(t.Context(), request, client.Progress{}))(t)
	checkGreeted(t, result, "new.example", true)
	check.Equal(t, "unlisted", result.Unlisted, policy.UnlistedRecord)

	arguments := object{"profile": "online", "command": greet("new.example")}
	check.Contains(t, newAgent(t, alice, "").use("run", arguments), `"destination":"new.example:7"`, `"sent_bytes":6`)
	check.NoError(t, hers.Destroy(t.Context(), hers.id))
	time.Sleep(time.Second) // one reading of the node serves for a while
	call(t, served.Operator, "GET /v1/node", "").
		expect(t, http.StatusOK, `"destination":"new.example:7"`).lacks(t, `"event":"unlisted"`)
}

func TestARequestGetsNoMoreThanItsProfileGives(t *testing.T) {
	proxy := newEchoProxy(t)
	for _, unlisted := range []string{"record", "ask"} {
		proxy.offer(t, fmt.Sprintf("network.unlisted = %q\nnetwork.deny = ['denied.example']", unlisted))
		checkDenied(t, newTenant(t, alice, online).exec(greet("denied.example")...))
		for _, mode := range []policy.NetworkMode{policy.NetworkLocalhostOnly, policy.NetworkBlocked} {
			tightened := client.Confinement{Profile: "online", Network: mode}
			request := client.RunRequest{Confinement: tightened, Command: greet("new.example")}
			result := check.Must(clientOf(t, alice).Run(t.Context(), request, client.Progress{}))(t)
			check.Equal(t, "stdout", result.Stdout, "")
			check.Equal(t, "unlisted", result.Unlisted, "")
		}
	}

	proxy.offer(t, "") // which replaces the sandbox that was prepared under "ask"
	checkDenied(t, newTenant(t, alice, online).exec(greet("new.example")...))
	for _, body := range []string{`{"unlisted": "record"}`, `{"network": "record"}`, `{"network": {"unlisted": "ask"}}`} {
		call(t, alice, "POST /v1/sandboxes", body).expect(t, http.StatusBadRequest)
	}
	newAgent(t, alice, "").fails("create_sandbox", object{"profile": "online", "unlisted": "record"}, "unlisted")
	check.Equal(t, "tunnels", proxy.tunnels.Load(), 0)
}

func TestACommandInAScopeWithItsOwnHostsGetsOnlyThose(t *testing.T) {
	proxy := newEchoProxy(t)
	proxy.offer(t, `network.unlisted = "record"
		network.allow = ["listed.example:7"]
		tools.wide = { programs = ["/bin/bash"] }
		tools.narrow = { programs = ["/usr/bin/env", "/bin/bash"], allow = ["listed.example:7"] }`)
	hers := newTenant(t, alice, online)
	narrowly := func(host string) client.Result { return hers.exec(append([]string{"env"}, greet(host)...)...) }
	checkGreeted(t, hers.exec(greet("new.example")...), "new.example", true)
	checkGreeted(t, narrowly("listed.example"), "listed.example", false)
	checkDenied(t, narrowly("new.example"))
	check.Equal(t, "tunnels", proxy.tunnels.Load(), 2)
}

var newOutside = sync.OnceValues(rig.NewOutside)

func TestNeitherAnAnswerNorRecordingGivesASandboxARoute(t *testing.T) {
	outside := check.Must(newOutside())(t)
	hosts := []string{"new.example", rig.Server4}
	for _, host := range hosts {
		command := greet(host)
		check.Prints(t, rig.Run(command[0], command[1:]...), "hello") // the node itself has a route
	}
	check.NoError(t, rig.Await(func() error { // for the last packets of the controls
		time.Sleep(200 * time.Millisecond)
		if outside.Packets() > 0 {
			return errors.New("packets still arrive")
		}
		return nil
	}))

	for _, host := range hosts {
		offerOnline(t, `network.unlisted = "ask"`)
		body, result := newTenant(t, alice, online).ask(host)
		call(t, served.Operator, allowRequest, body).expect(t, http.StatusOK, `"obstacle":"its network has only`)
		check.Equal(t, "the outcome", result().Outcome, client.RuntimeError)

		offerOnline(t, `network.unlisted = "record"`)
		check.Equal(t, "the outcome", newTenant(t, bob, online).exec(greet(host)...).Outcome, client.RuntimeError)
	}
	check.Equal(t, "packets", outside.Packets(), 0)
}

func TestASandboxIsStoppedAtItsUploadBudget(t *testing.T) {
	newEchoProxy(t).offer(t, "network.allow = ['listed.example:7']\nlimits.upload = '1m'")
	hers := newTenant(t, alice, online)
	result := hers.exec(greet("listed.example")...)
	checkGreeted(t, result, "listed.example", false)
	check.Equal(t, "the budget", result.Limits.Upload, 1<<20)

	result = hers.exec("bash", "-c", "exec 3<>/dev/tcp/listed.example/7; cat <&3 >/dev/null & cat /dev/zero >&3; sleep 60")
	check.Equal(t, "the verdict", result.Verdict, record.UploadExceeded)
	check.Contains(t, result.Explanation.Summary, "1 MiB of uploads")
}
