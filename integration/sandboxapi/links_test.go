package sandboxapi

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// counting prints 11 MB, which is more than the sockets between it and a caller hold.
var counting = object{"command": []string{"seq", "1500000"}}

func resume(p protocol, connection net.Conn) reply {
	return p.read(http.ReadResponse(bufio.NewReader(connection), nil))
}

func (r reply) hasCounted(t *testing.T) {
	t.Helper()
	var want []byte
	for number := range int64(1_500_000) {
		want = append(strconv.AppendInt(want, number+1, 10), '\n')
	}
	if r.isAccepted(t).streamed != string(want) {
		t.Errorf("the %d bytes that were streamed are not the %d that were printed", len(r.streamed), len(want))
	}
}

func TestAStalledReaderChangesNoVerdictAndHoldsNoSlot(t *testing.T) {
	t.Cleanup(func() { awaitSleepers(t, "0") })
	history := func() string { return call(t, alice, "GET /v1/runs", "").body }
	var readers []net.Conn
	for range 2 {
		before := history()
		readers = append(readers, stall(t, streamed.request(t, alice, "", counting)))
		check.Eventually(t, "true", func() string { return fmt.Sprint(history() != before) })
	}
	for range 2 {
		inBackground(t, sleepingRun(t.Context(), clientOf(t, bob)))
	}
	for _, reader := range readers {
		resume(streamed, reader).hasCounted(t)
	}
	awaitSpools(t, 0)
}

func TestAStalledReaderHoldsNoSandbox(t *testing.T) {
	id := newSandbox(t, clientOf(t, alice))
	reader := stall(t, streamed.request(t, alice, id, object{"command": shell("touch begun; seq 1500000").Command}))
	check.Eventually(t, "200", func() string {
		return fmt.Sprint(call(t, alice, "GET /v1/sandboxes/"+id+"/file?path=begun", "").status)
	})
	awaitAccepted(t, alice, id)
	resume(streamed, reader).hasCounted(t)
}

func TestACallerThatHasGoneFreesAllThatItHeld(t *testing.T) {
	id := newSandbox(t, clientOf(t, alice))
	for _, p := range protocols {
		for kind, id := range map[string]string{"run": "", "exec": id} {
			t.Run(string(p)+" "+kind, func(t *testing.T) {
				ask := func(script string) *http.Request {
					arguments := object{"command": shell(script).Command, "stdin": strings.Repeat("x", 1<<20)}
					if id == "" {
						arguments["profile"] = "red"
					}
					return p.request(t, alice, id, arguments)
				}
				sending := dial(t)
				check.Must(io.CopyN(sending, wireOf(t, ask("true")), 1<<19))(t)
				awaitSpools(t, 1)
				plain.do(t, bob, "", object{"command": []string{"true"}, "stdin": strings.Repeat("x", 1<<20)}).isAccepted(t)
				check.NoError(t, sending.Close())
				awaitSpools(t, 0)

				receiving := stall(t, ask("head -c 1000000 /dev/zero"))
				check.Must(receiving.Read(make([]byte, 1)))(t)
				check.Eventually(t, "true", func() string { return fmt.Sprint(spools(t) > 0) })
				check.NoError(t, receiving.Close())
				awaitSpools(t, 0)
				awaitAccepted(t, alice, id)

				running := stall(t, ask("sleep 200"))
				awaitSleepers(t, "1")
				check.NoError(t, running.Close())
				awaitSleepers(t, "0")
				awaitAccepted(t, alice, id)
			})
		}
	}
}

func TestACallerThatLeavesTheQueueFreesItsPlace(t *testing.T) {
	dropIn(t, "queue", "[sandbox]\nqueue = 2")
	defer takeEverySlot(t)()
	for _, p := range protocols {
		ctx, leave := context.WithCancel(t.Context())
		fillQueue(ctx, t, p, 2, p.request(t, alice, "", doNothing))
		leave()
		awaitNoRequests(t, alice)
	}
}

// awaitNoRequests waits until a submitter can have all of its 32 requests under way again.
func awaitNoRequests(t *testing.T, holder string) {
	t.Helper()
	var connections []net.Conn
	for len(connections) < 32 {
		check.Eventually(t, "100 Continue", func() string {
			connection := dial(t)
			check.Must(fmt.Fprintf(connection, "POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
				"Content-Type: application/json\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n", service.Tokens[holder]))(t)
			status := check.Must(bufio.NewReader(connection).ReadString('\n'))(t)
			if strings.Contains(status, "100 Continue") {
				connections = append(connections, connection)
			}
			return status
		})
	}
	for _, connection := range connections {
		check.Must(io.WriteString(connection, "{}"))(t)
	}
	for _, connection := range connections {
		check.Must(connection.Read(make([]byte, 1)))(t) // a refusal is sent after its request has ended
	}
}

func TestARefusalReachesACallerThatSendsBeforeItReads(t *testing.T) {
	tooLarge := plain.request(t, alice, "", object{"stdin": strings.Repeat("x", 32<<20)})
	check.Contains(t, resume(plain, stall(t, tooLarge)).problem, "32 MiB")
}

func TestACacheIsFilledOnceThoughItsCallersLeave(t *testing.T) {
	check.NodeConfig(t, config+`[sandbox.languages.cached]
extensions = [".cached"]
source = "main.cached"
prepare = ["sh", "-c", "sleep 200; mkdir .cache; echo filled >.cache/out # `+rand.Text()+`"]
compile = ["cp", ".cache/out", "out"]
artefacts = ["out"]
run = ["cat", "out"]`)
	request, first := object{"language": "cached", "source": "any"}, ""
	for _, p := range protocols {
		caller := stall(t, p.request(t, alice, "", request))
		if p == streamed {
			for lines := bufio.NewScanner(caller); lines.Scan() && !strings.Contains(lines.Text(), "compiling"); {
				continue
			}
		}
		awaitSleepers(t, "1")
		preparing := rig.Run("pgrep", "-fx", "sleep 200").Stdout
		first = cmp.Or(first, preparing)
		check.Equal(t, "the process that fills the cache", preparing, first)
		check.NoError(t, caller.Close())
		awaitNoRequests(t, alice)
	}
	plain.do(t, bob, "", doNothing).isAccepted(t)
	check.NoError(t, syscall.Kill(check.Must(strconv.Atoi(first))(t), syscall.SIGTERM))
	check.Equal(t, "the output", plain.do(t, alice, "", request).Stdout, "filled\n")
}
