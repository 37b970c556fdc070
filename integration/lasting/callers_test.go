package lasting

import (
	"encoding/json"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

const storeDir = "/var/lib/hardened-sandbox/lasting"

// leftovers lists all that sandboxes can leave on the node. Templates are not theirs.
func leftovers(t *testing.T) []string {
	t.Helper()
	const script = `
		find ` + storeDir + `/sandboxes ` + storeDir + `/snapshots -mindepth 1 -maxdepth 1
		find /run/hardened/ranges -type l
		find /run/hardened-lasting -maxdepth 2 | grep -E '[0-9a-f]{32}'
		find /sys/fs/cgroup -type d | grep -E 'lasting|holder|[0-9a-f]{32}'
		grep -o ' ` + storeDir + `[^ ]*' /proc/self/mountinfo
		ps h -eo pid,uid,args | awk '$2 > 2000000000 || /hardened-(holder|inside)/ && !/awk/'
		true`
	return strings.FieldsFunc(rig.Run("sh", "-c", script).Stdout, func(c rune) bool { return c == '\n' })
}

func awaitNothingLeft(t *testing.T, before []string) {
	t.Helper()
	check.Eventually(t, "[]", func() string {
		wasThere := func(line string) bool { return slices.Contains(before, line) }
		return fmt.Sprint(slices.DeleteFunc(leftovers(t), wasThere))
	})
}

// ask sends a request to the service's address, under another Host if the headers have one.
func ask(t *testing.T, method, path string, headers ...string) (status int, body string) {
	t.Helper()
	request := check.Must(http.NewRequestWithContext(t.Context(), method, service.URL+path, strings.NewReader("{}")))(t)
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	check.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(check.Must(io.ReadAll(response.Body))(t))
}

// tenant is a sandbox with a secret in a file, which a server of its own offers on the same port as all the others.
type tenant struct {
	*client.Lasting
	owner, secret string
	pid           int
	portToken     string
	snapshot      client.Snapshot
}

func newTenant(t *testing.T, owner string) tenant {
	t.Helper()
	n := tenant{owner: owner, secret: check.UniqueName("secret")}
	n.Lasting = createAs(t, clientOf(t, owner), client.Spec{})
	check.Must(n.Write(t.Context(), "secret", strings.NewReader(n.secret), client.DefaultMode))(t)
	n.pid = check.Must(n.Background(t.Context(), shell("exec busybox httpd -f -p 8000")))(t).PID
	n.portToken = check.Must(n.Port(t.Context(), 8000))(t).Token
	n.snapshot = snapshotOf(t, n.Lasting, n.secret)
	return n
}

func (n tenant) fetch(t *testing.T, token string) (status int, body string) {
	t.Helper()
	return ask(t, "GET", "/secret", "Host", "8000-"+n.ID+".localhost:8080", "E2B-Traffic-Access-Token", token)
}

// tryAll takes each of our routes to a sandbox. Those that change nothing come first.
func (n tenant) tryAll(t *testing.T, c *client.Client) []error {
	ctx, s := t.Context(), c.Lasting(n.ID)
	second := func(_ any, err error) error { return err }
	return []error{
		second(s.Describe(ctx)), second(s.Report(ctx)), second(s.Samples(ctx)), second(s.Port(ctx, 8000)),
		second(s.Processes(ctx)), second(s.Run(ctx, shell("true"))), second(s.Attach(ctx, n.pid, 0)),
		second(s.ReadFile(ctx, "secret")), second(s.Stat(ctx, "secret")), second(s.List(ctx, ".", 1)),
		second(s.Watch(ctx, ".", false)), second(s.Write(ctx, "a", strings.NewReader(""), client.DefaultMode)),
		second(s.MakeFolder(ctx, "b", client.DefaultMode)), second(s.MakeLink(ctx, "c", "secret")),
		second(s.Move(ctx, "a", "d")), s.Remove(ctx, "d"), s.Signal(ctx, n.pid, 18),
		second(s.SetTimeout(ctx, time.Hour)), second(s.Pause(ctx)), second(s.Resume(ctx)),
		c.RemoveSnapshot(ctx, n.snapshot.ID), s.Kill(ctx),
	}
}

// checkClosedTo has the owner of another sandbox try all that it has against this one.
func (n tenant) checkClosedTo(t *testing.T, other tenant) {
	t.Helper()
	c := clientOf(t, other.owner)
	for _, err := range n.tryAll(t, c) {
		checkRefusal(t, err, http.StatusNotFound)
	}
	_, err := c.Lasting(n.ID).Snapshot(t.Context(), "")
	checkRefusal(t, err, http.StatusNotFound)
	for _, name := range []string{n.snapshot.ID, n.snapshot.Name, n.ID, "../snapshots/" + n.snapshot.ID} {
		_, err := c.CreateLasting(t.Context(), client.Spec{Template: name})
		checkRefusal(t, err, http.StatusNotFound)
	}
	key := service.Tokens[other.owner]
	for _, route := range []string{
		"GET /sandboxes/ID", "GET /sandboxes/ID/metrics", "POST /v2/sandboxes/ID/connect", "POST /sandboxes/ID/pause",
		"POST /sandboxes/ID/snapshots", "DELETE /sandboxes/ID", "DELETE /templates/" + n.snapshot.ID,
	} {
		method, path, _ := strings.Cut(strings.Replace(route, "ID", n.ID, 1), " ")
		status, _ := ask(t, method, path, "X-API-Key", key)
		check.Equal(t, route, status, http.StatusNotFound)
	}
	for _, token := range []string{"", key, other.portToken, other.controlToken(t)} {
		for _, answer := range [][2]any{pair(n.fetch(t, token)), pair(n.readAsE2B(t, token))} {
			if answer[0].(int) < 400 || strings.Contains(answer[1].(string), n.secret) {
				t.Errorf("%s has reached a sandbox of %s: %v", other.owner, n.owner, answer)
			}
		}
	}
	found := sh(t, other.As("root"), "grep -rsl "+n.secret+" /home /tmp /run /var/tmp /dev/shm; "+
		"busybox wget -qO- http://127.0.0.1:8000/secret; "+
		"busybox nc -w1 127.0.0.1 8080 </dev/null 2>/dev/null || echo .")
	check.Equal(t, "what it finds from inside", found, other.secret+".")
}

func pair(status int, body string) [2]any { return [2]any{status, body} }

func (n tenant) controlToken(t *testing.T) string {
	t.Helper()
	_, body := ask(t, "POST", "/v2/sandboxes/"+n.ID+"/connect", "X-API-Key", service.Tokens[n.owner])
	var connected struct{ EnvdAccessToken string }
	check.NoError(t, json.Unmarshal([]byte(body), &connected))
	return connected.EnvdAccessToken
}

func (n tenant) readAsE2B(t *testing.T, token string) (status int, body string) {
	t.Helper()
	return ask(t, "GET", "/files?path=secret",
		"E2b-Sandbox-Id", n.ID, "E2b-Sandbox-Port", "49983", "X-Access-Token", token)
}

func TestTwoCallersReachNothingOfEachOthers(t *testing.T) {
	before := leftovers(t)
	tenants := map[string][]tenant{}
	for range sandboxesEach {
		for _, owner := range []string{alice, bob} {
			tenants[owner] = append(tenants[owner], newTenant(t, owner))
		}
	}
	for owner, own := range tenants {
		c := clientOf(t, owner)
		for _, listed := range check.Must(c.ListLasting(t.Context()))(t) {
			check.Equal(t, "the owner of a listed sandbox", listed.Owner.Name, owner)
		}
		check.Equal(t, "the snapshots", len(check.Must(c.Snapshots(t.Context()))(t)), len(own))
		for _, path := range []string{"/v2/sandboxes", "/snapshots"} {
			_, body := ask(t, "GET", path, "X-API-Key", service.Tokens[owner])
			for _, n := range slices.Concat(tenants[alice], tenants[bob]) {
				isListed := strings.Contains(body, n.ID) || strings.Contains(body, n.snapshot.ID)
				check.Equal(t, "whether "+path+" has one of "+n.owner, isListed, n.owner == owner)
			}
		}
		_, err := c.CreateLasting(t.Context(), client.Spec{})
		checkRefusal(t, err, http.StatusTooManyRequests, "25 lasting sandboxes")
	}
	for i := range sandboxesEach {
		tenants[alice][i].checkClosedTo(t, tenants[bob][i])
		tenants[bob][i].checkClosedTo(t, tenants[alice][i])
	}
	// The control: each is whole, and all of that works for its owner, or for an operator. The last route kills it.
	for i, n := range slices.Concat(tenants[alice], tenants[bob]) {
		check.Equal(t, "its port", pair(n.fetch(t, n.portToken)), pair(http.StatusOK, n.secret))
		check.Equal(t, "its file", pair(n.readAsE2B(t, n.controlToken(t))), pair(http.StatusOK, n.secret))
		for _, err := range n.tryAll(t, clientOf(t, []string{n.owner, served.Operator}[i%2])) {
			check.NoError(t, err)
		}
	}
	check.NoError(t, create(t, client.Spec{}).Kill(t.Context())) // the quota is free again
	awaitNothingLeft(t, before)
}
