//go:build lane

package sandboxapi

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestEdgesOfARequest(t *testing.T) {
	text := func(size int) string { return strings.Repeat("#", size) }
	id := newSandbox(t, clientOf(t, alice))
	for name, limit := range map[string]struct {
		most      int
		targets   []string
		arguments func(size int) object
	}{
		"16MiB": {16 << 20, []string{"", id}, func(size int) object {
			return object{"command": []string{"wc", "-c"}, "stdin": text(size)}
		}},
		"64KiB": {64 << 10, []string{"", id}, func(size int) object {
			return object{"command": []string{"true", text(size - len("true "))}}
		}},
		"4096 arguments": {4096, []string{"", id}, func(size int) object {
			return object{"command": slices.Repeat([]string{"true"}, size)}
		}},
		"source": {1 << 20, []string{""}, func(size int) object { return object{"language": "shell", "source": text(size)} }},
		"expected output": {16 << 20, []string{""}, func(size int) object {
			return object{"command": []string{"cat"}, "stdin": text(8 << 20), "expected": text(size - 8<<20)}
		}},
		"100 cases": {100, []string{""}, func(size int) object {
			return object{"command": []string{"true"}, "cases": slices.Repeat([]object{{}}, size)}
		}},
	} {
		for _, p := range protocols {
			t.Run(name+" "+string(p), func(t *testing.T) {
				for _, id := range limit.targets {
					check.Contains(t, p.do(t, alice, id, limit.arguments(limit.most+1)).problem, "at most", name)
					p.do(t, alice, id, limit.arguments(limit.most)).isAccepted(t)
				}
			})
		}
	}
}

func TestEdgesOfABody(t *testing.T) {
	const request = `{"command": ["true"]}`
	padded := request + strings.Repeat(" ", 32<<20-len(request))
	call(t, alice, "POST /v1/runs", padded+" ").expect(t, http.StatusRequestEntityTooLarge)
	call(t, alice, "POST /v1/runs", padded).expect(t, http.StatusOK, "accepted")

	markup := client.RunRequest{Command: []string{"true"}, Stdin: strings.Repeat("<", 16<<20)}
	check.Must(clientOf(t, alice).Run(t.Context(), markup, client.Progress{}))(t)
}

func TestEdgesOfOutput(t *testing.T) {
	id := newSandbox(t, clientOf(t, alice))
	printing := func(size int) []string { return []string{"head", "-c", fmt.Sprint(size), "/dev/zero"} }
	for _, p := range protocols {
		for _, past := range []int{1, 0} {
			for _, id := range []string{"", id} {
				r := p.do(t, alice, id, object{"command": printing(1<<20 + past)}).isAccepted(t)
				check.Equal(t, "what is kept", fmt.Sprint(len(r.Stdout), r.IsTruncated), fmt.Sprint(1<<20, past > 0))
			}
			c := p.do(t, alice, "", object{"command": printing(64<<10 + past), "cases": []object{{}}}).Cases[0]
			check.Equal(t, "what a case keeps", fmt.Sprint(len(c.Stdout), c.IsTruncated), fmt.Sprint(64<<10, past > 0))
		}
	}
}

func TestEdgeOfAStreamsBacklog(t *testing.T) {
	const escaped = len(`\u0000`)
	id := newSandbox(t, clientOf(t, alice))
	for _, size := range []int{270 << 20 / escaped, 250 << 20 / escaped} {
		script := fmt.Sprintf("head -c %[1]d /dev/zero; touch %[1]d", size)
		reader := stall(t, streamed.request(t, alice, id, object{"command": shell(script).Command}))
		check.Eventually(t, "200", func() string {
			return fmt.Sprint(call(t, alice, fmt.Sprintf("GET /v1/sandboxes/%s/file?path=%d", id, size), "").status)
		})
		r := resume(streamed, reader).isAccepted(t)
		check.Equal(t, "the bytes streamed and omitted", len(r.streamed)+r.omitted, size)
		check.Equal(t, "whether some were omitted", r.omitted > 0, size*escaped > 256<<20)
		awaitSpools(t, 0)
	}
}

func TestEdgesOfFiles(t *testing.T) {
	c, a := clientOf(t, alice), newAgent(t, alice, "")
	id := newSandbox(t, c)
	for _, path := range []string{strings.Repeat("d/", 15) + "f", strings.Repeat(strings.Repeat("d", 204)+"/", 4) + strings.Repeat("f", 204)} {
		checkRefusal(t, c.PutFile(t.Context(), id, "d/"+path, nil), http.StatusBadRequest, "1024 bytes and 16 parts")
		check.NoError(t, c.PutFile(t.Context(), id, path, nil))
	}

	encoded := func(size int) string { return base64.StdEncoding.EncodeToString(make([]byte, size)) }
	a.fails("put_file", object{"id": id, "path": "large", "content": encoded(16<<20 + 1), "base64": true}, "16MiB")
	a.use("put_file", object{"id": id, "path": "large", "content": encoded(16 << 20), "base64": true})
	check.Equal(t, "the size", len(check.Must(c.GetFile(t.Context(), id, "large"))(t)), 16<<20)
	check.Must(c.Exec(t.Context(), id, shell("echo >>large"), client.Progress{}))(t)
	a.fails("get_file", object{"id": id, "path": "large"}, "16MiB")

	id = newSandbox(t, c)
	for number := range 4096 {
		check.NoError(t, c.PutFile(t.Context(), id, fmt.Sprint(number), nil))
	}
	checkRefusal(t, c.PutFile(t.Context(), id, "more", nil), http.StatusRequestEntityTooLarge, "4096 files")
	check.NoError(t, c.PutFile(t.Context(), id, "0", []byte("replaced")))
	check.Must(c.Exec(t.Context(), id, shell("rm 0"), client.Progress{}))(t)
	check.NoError(t, c.PutFile(t.Context(), id, "more", nil))
	checkRefusal(t, c.PutFile(t.Context(), id, "still more", nil), http.StatusRequestEntityTooLarge, "4096 files")
}

func TestEdgeOfArtefacts(t *testing.T) {
	dropIn(t, "sized", `[sandbox.languages.sized]
extensions = [".sized"]
source = "size"
compile = ["sh", "-c", "head -c $(cat size) /dev/zero >out"]
artefacts = ["out"]
run = ["wc", "-c", "out"]`)
	sized := func(size int) reply {
		return plain.do(t, alice, "", object{"language": "sized", "source": fmt.Sprint(size)})
	}
	check.Contains(t, sized(64<<20+1).Explanation.Summary, "64 MiB")
	check.Equal(t, "the output", sized(64<<20).isAccepted(t).Stdout, fmt.Sprintln(64<<20, "out"))
}

func TestEdgesOfSandboxes(t *testing.T) {
	c := clientOf(t, served.Operator)
	var last string
	for range 64 {
		last = newSandbox(t, c)
	}
	newAgent(t, alice, "").fails("create_sandbox", nil, "there are 64 sandboxes")
	check.NoError(t, c.Destroy(t.Context(), last))

	dropIn(t, "idle", "[sandbox]\nidle_time = \"1s\"")
	idle := newSandbox(t, c)
	check.Eventually(t, "no sandbox", func() string { return call(t, served.Operator, "GET /v1/sandboxes/"+idle, "").body })
	newSandbox(t, c)
}

func TestEdgeOfConnections(t *testing.T) {
	const socket = "/run/few.sock"
	serve := exec.Command(rig.Hardened, "sandbox", "serve", "--listen", "unix:"+socket, "--requests-each", "1")
	defer check.Must(rig.StartDaemon(serve, func() error { return served.Answers("unix:" + socket) }))(t).Stop()
	ask := func() net.Conn {
		connection := check.Must(net.Dial("unix", socket))(t)
		t.Cleanup(func() { _ = connection.Close() })
		check.Must(fmt.Fprint(connection, "GET /v1/runs HTTP/1.1\r\nHost: localhost\r\n\r\n"))(t)
		return connection
	}
	status := func(connection net.Conn) string {
		line, err := bufio.NewReader(connection).ReadString('\n')
		return fmt.Sprint(line, err)
	}
	var last net.Conn
	for range 32 {
		last = ask()
		check.Contains(t, status(last), "200 OK")
	}
	waiting := ask()
	check.NoError(t, waiting.SetDeadline(time.Now().Add(time.Second)))
	check.Contains(t, status(waiting), "timeout")
	check.NoError(t, errors.Join(last.Close(), waiting.SetDeadline(time.Now().Add(rig.Patience()))))
	check.Contains(t, status(waiting), "200 OK")
}

func TestEdgeOfMemory(t *testing.T) {
	for _, p := range protocols {
		t.Run("32 runs by "+string(p), func(t *testing.T) { checkMemoryOfQueuedRuns(t, p, 32) })
	}
	t.Run("32 execs", func(t *testing.T) {
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		checkMemory(t, 32*inputMiB, func() {
			for i := range 32 {
				p, id := protocols[i%len(protocols)], newSandbox(t, clientOf(t, served.Operator))
				go p.send(ctx, p.request(t, served.Operator, id, object{"command": sleeper.Command, "stdin": countInput["stdin"]}))
			}
			awaitSleepers(t, "32")
			leave()
			awaitSleepers(t, "0")
		})
	})
	t.Run("32 stalled downloads", func(t *testing.T) {
		c := clientOf(t, alice)
		id := newSandbox(t, c)
		check.NoError(t, c.PutFile(t.Context(), id, "large", make([]byte, 16<<20)))
		checkMemory(t, 0, func() {
			for i := range 32 {
				request := newRequest(t, alice, "GET /v1/sandboxes/"+id+"/file?path=large", nil)
				if i%8 == 0 {
					request = toolRequest(t, alice, "get_file", object{"id": id, "path": "large"})
				}
				check.Must(stall(t, request).Read(make([]byte, 1)))(t)
			}
		})
	})
	awaitSpools(t, 0)
}
