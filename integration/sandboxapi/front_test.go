package sandboxapi

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// replaceService puts one with other flags and tokens in the usual one's place, until the test ends.
func replaceService(t *testing.T, flags ...string) {
	t.Helper()
	usual := service
	usual.Stop()
	t.Cleanup(func() {
		service = usual
		http.DefaultClient.CloseIdleConnections()
		check.NoError(t, usual.StartAgain())
	})
	t.Setenv("TMPDIR", t.TempDir()) // for its tokens
	service = check.Must(served.Start([]string{alice, bob}, flags...))(t)
	t.Cleanup(func() { service.Stop() })
	http.DefaultClient.CloseIdleConnections()
}

// newLasting needs a service with --e2b.
func newLasting(t *testing.T, holder string) *client.Lasting {
	t.Helper()
	sandbox := check.Must(clientOf(t, holder).CreateLasting(t.Context(), client.Spec{}))(t)
	t.Cleanup(func() { _ = clientOf(t, served.Operator).Lasting(sandbox.ID).Kill(context.Background()) })
	return sandbox
}

func readProc(t *testing.T, proc, name string) string {
	t.Helper()
	return string(check.Must(os.ReadFile(filepath.Join(proc, name)))(t))
}

// holdersOf lists the processes that have the service's end of a TCP connection.
func holdersOf(t *testing.T, clientAddress string) (procs []string) {
	t.Helper()
	_, port, _ := strings.Cut(clientAddress, ":")
	var number int
	check.Must(fmt.Sscan(port, &number))(t)
	for line := range strings.Lines(readProc(t, "/proc/net", "tcp")) {
		if fields := strings.Fields(line); strings.HasSuffix(fields[2], fmt.Sprintf(":%04X", number)) {
			for _, fd := range check.Must(filepath.Glob("/proc/*/fd/*"))(t) {
				if target, _ := os.Readlink(fd); target == "socket:["+fields[9]+"]" {
					procs = append(procs, filepath.Dir(filepath.Dir(fd)))
				}
			}
		}
	}
	return procs
}

func TestTheProcessThatHoldsAConnectionIsConfined(t *testing.T) {
	connection := stall(t, newRequest(t, alice, "GET /v1/runs", nil))
	check.Must(connection.Read(make([]byte, 1)))(t)
	front, root := frontProc(t), serviceProc(t)
	check.Equal(t, "who holds it", fmt.Sprint(holdersOf(t, connection.LocalAddr().String())), "["+front+"]")

	ids := strings.Repeat(fmt.Sprint("\t", layout.FrontID), 4)
	const none = "\t0000000000000000"
	for _, thread := range check.Must(filepath.Glob(front + "/task/*"))(t) {
		check.Contains(t, readProc(t, thread, "status"), "Uid:"+ids, "Gid:"+ids, "Groups:\t \n",
			"CapPrm:"+none, "CapEff:"+none, "CapAmb:"+none, "NoNewPrivs:\t1", "Seccomp:\t2")
	}
	check.Contains(t, readProc(t, root, "status"), "Uid:\t0\t0")
	check.Equal(t, "its files", len(check.Must(os.ReadDir(front+"/root"))(t)), 0)
	check.Equal(t, "its variables", readProc(t, front, "environ"), "")
	check.Prints(t, rig.Run("stat", "-c", "%u", front+"/mem"), "0") // as for a process that is not dumpable
	for _, kind := range []string{"/ns/net", "/ns/pid", "/ns/ipc"} {
		isShared := check.Must(os.Readlink(front+kind))(t) == check.Must(os.Readlink(root+kind))(t)
		check.Equal(t, "whether it shares "+kind, isShared, false)
	}
}

func TestAFrontThatDiesIsReplacedAndItsRunsEnd(t *testing.T) {
	id := newSandbox(t, clientOf(t, alice))
	ended := inBackground(t, sleepingRun(t.Context(), clientOf(t, alice)))
	awaitSleepers(t, "1")
	first := frontProc(t)
	check.OK(t, rig.Run("kill", "-9", filepath.Base(first)))
	check.Equal(t, "whether the run failed", <-ended != nil, true)
	awaitSleepers(t, "0")

	http.DefaultClient.CloseIdleConnections()
	plain.do(t, alice, id, doNothing).isAccepted(t) // at the first try, since its connection waits
	check.Equal(t, "whether it is another", frontProc(t) != first, true)
}

func TestAFrontDiesWithItsServiceEvenIfItIsStopped(t *testing.T) {
	front := frontProc(t)
	check.OK(t, rig.Run("kill", "-STOP", filepath.Base(front)))
	service.Kill()
	check.NoError(t, service.StartAgain())
	http.DefaultClient.CloseIdleConnections()
	if command, _ := os.ReadFile(front + "/cmdline"); len(command) > 0 {
		t.Errorf("%q lives on", command)
	}
	awaitAccepted(t, bob, "")
}

func TestALastingSandboxsBytesPassThroughTheFront(t *testing.T) {
	replaceService(t, "--e2b")
	sandbox := newLasting(t, alice)
	content := make([]byte, 8<<20)
	_, _ = rand.Read(content)
	check.Must(sandbox.Write(t.Context(), "random", bytes.NewReader(content), 0o644))(t)
	read := check.Must(sandbox.ReadFile(t.Context(), "random"))(t)
	check.Equal(t, "whether they are the same", bytes.Equal(read, content), true)

	sockets := func() string {
		return fmt.Sprintf("<%d>", strings.Count(rig.Run("ls", "-l", frontProc(t)+"/fd").Stdout, "socket:"))
	}
	count := func() string {
		result := check.Must(sandbox.Run(t.Context(), client.Command{Args: []string{"wc", "-c", "random"}}))(t)
		return result.Stdout
	}
	check.Contains(t, count(), "8388608")
	for range 20 {
		count()
	}
	// They are the control socket, two listeners, and the client's connection.
	check.Eventually(t, "<4>", sockets)
}
