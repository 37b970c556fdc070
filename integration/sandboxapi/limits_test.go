package sandboxapi

import (
	"context"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestSizesAreBounded(t *testing.T) {
	c := clientOf(t, alice)
	id := newSandbox(t, c)
	check.NoError(t, c.PutFile(t.Context(), id, "largest", make([]byte, 16<<20)))
	checkRefusal(t, c.PutFile(t.Context(), id, "larger", make([]byte, 16<<20+1)), http.StatusRequestEntityTooLarge, "16 MiB")

	_, err := c.Run(t.Context(), client.RunRequest{Language: "shell", Source: strings.Repeat("#", 1<<20+1)}, client.Progress{})
	checkRefusal(t, err, http.StatusRequestEntityTooLarge, "source")

	for _, route := range []string{"POST /v1/runs", "POST /v1/mcp"} {
		ofUnknownLength := io.MultiReader(strings.NewReader("{"), strings.NewReader(strings.Repeat(" ", 32<<20)))
		send(t, newRequest(t, alice, route, ofUnknownLength)).expect(t, http.StatusRequestEntityTooLarge, "32 MiB")
		call(t, alice, route, `{"stdin": "\\", "cases": [`+strings.Repeat("{},", 100_000)+"{}]}").expect(t, http.StatusRequestEntityTooLarge, "JSON values")
	}
	call(t, alice, "POST /v1/runs", `{"command": ["true"], "stdin": "\"`+strings.Repeat(",", 200_000)+`"}`).expect(t, http.StatusOK, "accepted")
}

func TestAFullQueueSaysToTryAgain(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	for range 2 {
		inBackground(t, sleepingRun(ctx, clientOf(t, alice)))
	}
	const request = `{"command": ["true"]}`
	refused := call(t, bob, "POST /v1/runs", request, "Accept", streamType).expect(t, http.StatusTooManyRequests, "try again")
	check.Equal(t, "Retry-After", refused.header.Get("Retry-After"), "1")

	awaitSleepers(t, "2")
	leave()
	awaitSleepers(t, "0")
	check.Eventually(t, `"accepted"`, func() string { return call(t, bob, "POST /v1/runs", request).body })
}

func TestOneSubmitterCannotTakeEverySandbox(t *testing.T) {
	c := clientOf(t, bob)
	var last string
	for range 3 {
		last = newSandbox(t, c)
	}
	_, err := c.Create(t.Context(), client.Confinement{})
	checkRefusal(t, err, http.StatusTooManyRequests, "you have 3 sandboxes")
	newSandbox(t, clientOf(t, alice))
	check.NoError(t, c.Destroy(t.Context(), last))
	newSandbox(t, c)
}

func TestOneSubmitterCannotTakeEveryRequest(t *testing.T) {
	var stalled []net.Conn
	for range 32 {
		connection := check.Must(net.Dial("tcp", strings.TrimPrefix(service.URL, "http://")))(t)
		stalled = append(stalled, connection)
		check.Must(fmt.Fprintf(connection, "POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
			"Content-Type: application/json\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n", service.Tokens[bob]))(t)
		check.Must(connection.Read(make([]byte, 1)))(t) // it has been admitted, and asked for its body
	}
	call(t, bob, "GET /v1/runs", "").expect(t, http.StatusTooManyRequests, "you have 32 requests")
	call(t, alice, "GET /v1/runs", "").expect(t, http.StatusOK)
	for _, connection := range stalled {
		check.NoError(t, connection.Close())
	}
	check.Eventually(t, `"runs"`, func() string { return call(t, bob, "GET /v1/runs", "").body })
}
