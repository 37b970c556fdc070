package sandboxapi

import (
	"context"
	"crypto/rand"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

// addToken writes a new one, by which the tests then call in that name.
func addToken(t *testing.T, dir, name string) {
	t.Helper()
	service.Tokens[name] = rand.Text()
	check.NoError(t, os.WriteFile(dir+"/"+name, []byte(service.Tokens[name]), 0o600))
}

var sleeping = client.Command{Args: []string{"sleep", "300"}}

func TestTokensComeAndGoWithNoRestartAndTakeTheirStreams(t *testing.T) {
	submitters, operators := t.TempDir(), t.TempDir()
	replaceService(t, "--e2b", "--submitter-token-dir", submitters, "--operator-token-dir", operators)
	addToken(t, submitters, "carol")
	addToken(t, operators, "oscar")
	call(t, "carol", "GET /v1/node/waiting", "").expect(t, http.StatusForbidden)
	call(t, "oscar", "GET /v1/node/waiting", "").expect(t, http.StatusOK)

	sandbox := newLasting(t, "carol")
	hers := check.Must(sandbox.Start(t.Context(), sleeping))(t)
	his := check.Must(clientOf(t, "oscar").Lasting(sandbox.ID).Attach(t.Context(), hers.PID, 0))(t)
	port := check.Must(sandbox.Port(t.Context(), 3000))(t)
	visit := func() int {
		return call(t, "", "GET /", "", "Host", "3000-"+sandbox.ID+".localhost", "Hardened-Port-Token", port.Token).status
	}
	check.Equal(t, "a port at which nothing listens", visit(), http.StatusBadGateway)
	upload := dial(t)
	check.Must(fmt.Fprintf(upload, "PUT /v1/lasting/%s/file?path=quiet HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
		"Content-Length: 999999\r\nExpect: 100-continue\r\n\r\n", sandbox.ID, service.Tokens["carol"]))(t)
	check.Must(upload.Read(make([]byte, 1)))(t)

	check.NoError(t, os.Remove(submitters+"/carol"))
	call(t, "carol", "GET /v1/runs", "").expect(t, http.StatusUnauthorized)
	check.Equal(t, "the port", visit(), http.StatusNotFound)
	_, err := hers.Next()
	checkRefusal(t, err, http.StatusUnauthorized, "revoked")
	check.NoError(t, upload.SetDeadline(time.Now().Add(10*time.Second)))
	check.Must(io.ReadAll(upload))(t)

	addToken(t, submitters, "carol") // whose new holder is the same caller
	check.NoError(t, clientOf(t, "carol").Lasting(sandbox.ID).Signal(t.Context(), hers.PID, 9))
	check.Equal(t, "the old token for ports", visit(), http.StatusNotFound)
	check.Equal(t, "what the other's stream ends with", check.Must(his.Wait(io.Discard, io.Discard))(t).Signal, 9)
}

func TestStreamsHaveTheirOwnBoundAndTakeNoRequestOrConnection(t *testing.T) {
	const most = 40 // which is more than the 32 connections
	replaceService(t, "--e2b", "--requests-each", "1", "--streams-each", fmt.Sprint(most))
	sandbox := newLasting(t, alice)
	var pids []int
	for range 4 {
		pids = append(pids, check.Must(sandbox.Background(t.Context(), sleeping))(t).PID)
	}
	var last *client.Attachment
	for i := range most {
		last = check.Must(sandbox.Attach(t.Context(), pids[i%len(pids)], 0))(t)
	}
	_, err := sandbox.Attach(t.Context(), pids[0], 0)
	checkRefusal(t, err, http.StatusTooManyRequests, "you have 40 streams")
	check.Must(sandbox.Describe(t.Context()))(t)
	check.Must(clientOf(t, served.Operator).Lasting(sandbox.ID).Attach(t.Context(), pids[0], 0))(t)

	_ = last.Close()
	check.Eventually(t, "<nil>", func() string {
		_, err := sandbox.Attach(t.Context(), pids[0], 0)
		return fmt.Sprint(err)
	})
}

func TestConnectionsWithNoTokenGiveWay(t *testing.T) {
	replaceService(t, "--requests-each", "1") // and so 32 connections
	ask := func(connection net.Conn) string {
		check.NoError(t, connection.SetDeadline(time.Now().Add(5*time.Second))) // before any timeout frees one
		check.NoError(t, newRequest(t, served.Operator, "GET /v1/runs", nil).Write(connection))
		answer := make([]byte, 4096)
		return string(answer[:check.Must(connection.Read(answer))(t)])
	}
	known := dial(t)
	check.Contains(t, ask(known), "200 OK")
	elsewhere := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IP{127, 0, 0, 2}}}
	silent := check.Must(elsewhere.Dial("tcp", strings.TrimPrefix(service.URL, "http://")))(t)
	defer silent.Close()
	first := dial(t)
	for range 100 {
		dial(t)
	}
	for _, connection := range []net.Conn{dial(t), known, silent} {
		check.Contains(t, ask(connection), "200 OK")
	}
	_, err := first.Read(make([]byte, 1))
	check.Equal(t, "what became of the oldest", err, io.EOF)
}

func TestOneCallersFloodNeitherFillsTheQueueNorGoesFirst(t *testing.T) {
	check.NodeConfig(t, strings.Replace(config, "queue = 0", "queue = 4", 1))
	ctx, leave := context.WithCancel(t.Context())
	defer awaitSleepers(t, "0")
	defer leave()
	one, endOne := context.WithCancel(ctx)
	defer endOne()
	awaitNoRequests(t, alice)
	inBackground(t, sleepingRun(one, clientOf(t, bob)))
	inBackground(t, sleepingRun(ctx, clientOf(t, bob)))
	flood := fillQueue(ctx, t, plain, 4, plain.request(t, bob, "", object{"command": sleeper.Command, "profile": "red"}))

	hers, request := make(chan reply), plain.request(t, alice, "", doNothing)
	go func() { hers <- plain.send(ctx, request) }()
	check.Contains(t, (<-flood).problem, "try again")
	endOne()
	(<-hers).isAccepted(t)
}

func TestTheAuditLogNamesTheCaller(t *testing.T) {
	check.Eventually(t, `"warm":1`, func() string { return call(t, alice, "GET /v1/service", "").body })
	warm := plain.do(t, alice, "", doNothing).isAccepted(t)
	compiled := plain.do(t, alice, "", object{"language": "c", "source": "int main(void) { return x; }"})
	check.Equal(t, "the outcome", compiled.Outcome, "compile_error")
	id := check.Must(clientOf(t, alice).Create(t.Context(), client.Confinement{Profile: "red", Network: "blocked"}))(t).ID
	plain.do(t, served.Operator, id, doNothing).isAccepted(t)
	check.Contains(t, rig.Run(rig.Hardened, "status").Stdout, id+" of alice")
	check.NoError(t, clientOf(t, alice).Destroy(t.Context(), id))
	for _, id := range []string{warm.AuditID, compiled.AuditID, id} {
		check.Contains(t, rig.Run(rig.Hardened, "why", id).Stdout, "Owner      alice")
		check.Contains(t, rig.Run(rig.Hardened, "audit", "--container", id).Stdout, "start      "+id+" of alice")
	}
}

func TestTheAuditLogNamesTheOperatorWhoAnswered(t *testing.T) {
	newEchoProxy(t).offer(t, `network.unlisted = "ask"`)
	hers := newTenant(t, alice, online)
	for route, verb := range map[string]string{allowRequest: "allowed", denyRequest: "denied"} {
		body, result := hers.ask(verb + ".example")
		call(t, served.Operator, route, body).expect(t, http.StatusOK)
		result()
		check.Contains(t, rig.Run(rig.Hardened, "audit", "--container", hers.id).Stdout, "the operator olga "+verb+" "+verb+".example:7")
	}
}
