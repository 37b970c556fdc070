package lasting

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func putText(t *testing.T, sandbox *client.Lasting, path, text string) error {
	_, err := sandbox.Write(t.Context(), path, strings.NewReader(text), client.DefaultMode)
	return err
}

func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func failureOf[T any](_ T, err error) error { return err }

func TestFiles(t *testing.T) {
	inBothIsolations(t, map[string]func(*testing.T, *client.Lasting){
		"users":       testFilesOfUsers,
		"in place":    testWritesInPlace,
		"no way out":  testNoPathLeadsOut,
		"interrupted": testInterruptedUpload,
		"odd files":   testOddFiles,
		"watch":       testWatchOfFiles,
	})
}

func testFilesOfUsers(t *testing.T, sandbox *client.Lasting) {
	ctx, root := t.Context(), sandbox.As("root")
	sh(t, root, "mkdir -m 700 /closed; echo secret >/closed/file; mkdir /open; touch /open/a /open/b")
	for _, try := range []func(*client.Lasting) error{
		func(as *client.Lasting) error { return failureOf(as.ReadFile(ctx, "/closed/file")) },
		func(as *client.Lasting) error { return failureOf(as.Stat(ctx, "/closed/file")) },
		func(as *client.Lasting) error { return failureOf(as.List(ctx, "/closed", 1)) },
		func(as *client.Lasting) error { return putText(t, as, "/open/a", "x") },
		func(as *client.Lasting) error { return putText(t, as, "/open/new", "x") },
		func(as *client.Lasting) error { return failureOf(as.MakeFolder(ctx, "/open/folder", 0o755)) },
		func(as *client.Lasting) error { return failureOf(as.Move(ctx, "/open/a", "/open/c")) },
		func(as *client.Lasting) error { return as.Remove(ctx, "/open/b") },
	} {
		checkRefusal(t, try(sandbox), http.StatusForbidden, "permission denied")
		check.NoError(t, try(root))
	}
	file := check.Must(sandbox.Write(ctx, "bin/hello", strings.NewReader("#!/bin/sh\necho hello"), 0o750))(t)
	check.Equal(t, "the file", file.Path+" "+file.Owner, "/home/user/bin/hello user")
	check.NoError(t, putText(t, root, file.Path, "#!/bin/sh\necho again"))
	check.Equal(t, "after root's edit", sh(t, sandbox, "bin/hello; find bin/* -printf '%u %m'"), "again\nuser 750")
	checkRefusal(t, root.Remove(ctx, "/"), http.StatusBadRequest, "root folder")
}

func testWritesInPlace(t *testing.T, sandbox *client.Lasting) {
	sh(t, sandbox.As("root"), `mkdir /fixed; mkdir -m 777 /common; echo older | tee /fixed/a /common/a /common/closed
		chmod 666 /fixed/a /common/a`)
	sh(t, sandbox, "echo older >linked; ln linked twin")
	for _, path := range []string{"/fixed/a", "/common/a", "linked"} {
		check.NoError(t, putText(t, sandbox, path, "new"))
	}
	checkRefusal(t, putText(t, sandbox, "/common/closed", "new"), http.StatusForbidden)
	got := sh(t, sandbox, "cat /fixed/a /common/a twin; find /fixed /common -type f -printf ' %u'")
	check.Equal(t, "the files", got, "newnewnew root root root")
}

func testNoPathLeadsOut(t *testing.T, sandbox *client.Lasting) {
	root := sandbox.As("root")
	onNode := filepath.Join(t.TempDir(), "file")
	check.NoError(t, os.WriteFile(onNode, []byte("node"), 0o666))
	sh(t, root, "ln -s /etc/.. /absolute; ln -s ../../../../../../.. /relative")
	sh(t, root, "ln -s /proc/self/cwd/../../../../.. /above")
	ways := []string{"", "../../../../../../..", "/absolute", "/relative", "/above", "/proc/self/root"}
	for _, way := range ways {
		checkRefusal(t, failureOf(root.ReadFile(t.Context(), way+onNode)), http.StatusNotFound)
		checkRefusal(t, root.Remove(t.Context(), way+onNode), http.StatusNotFound)
	}
	if content, err := root.ReadFile(t.Context(), "/proc/1/root"+onNode); err == nil {
		t.Errorf("the first process's root has %q", content)
	}
	// Each way does lead to the sandbox's own file of that name.
	for _, way := range ways {
		check.NoError(t, putText(t, root, way+onNode, "by "+way))
		check.Equal(t, "the sandbox's file", sh(t, root, "cat "+onNode), "by "+way)
	}
	check.Equal(t, "the node's file", string(check.Must(os.ReadFile(onNode))(t)), "node")
}

func testInterruptedUpload(t *testing.T, sandbox *client.Lasting) {
	check.NoError(t, putText(t, sandbox, "upload/file", "old"))
	content := io.MultiReader(noise(8<<20), iotest.ErrReader(errors.New("unplugged")))
	if _, err := sandbox.Write(t.Context(), "upload/file", content, client.DefaultMode); err == nil {
		t.Error("the upload succeeded")
	}
	check.Eventually(t, "[upload/file] old", func() string {
		return sh(t, sandbox, `echo "[$(find upload -type f)]" $(head -c 9 upload/file)`)
	})
}

func testOddFiles(t *testing.T, sandbox *client.Lasting) {
	sh(t, sandbox, `mkdir odd; cd odd; touch 'a b' "$(printf 'c\nd')" "$(printf '\377')"; mkfifo /dev/shm/pipe`)
	var names []string
	for _, file := range check.Must(sandbox.List(t.Context(), "odd", 1))(t) {
		names = append(names, filepath.Base(file.Path))
	}
	check.Equal(t, "the names", strings.Join(names, "|"), "a b|c\nd|\ufffd")
	for _, path := range []string{"/dev/shm/pipe", "/dev/zero", "/dev/stdin"} {
		checkRefusal(t, failureOf(sandbox.ReadFile(t.Context(), path)), http.StatusBadRequest, "a device, a pipe")
	}
	check.Contains(t, string(check.Must(sandbox.ReadFile(t.Context(), "/proc/meminfo"))(t)), "MemTotal")
	checkRefusal(t, failureOf(sandbox.Move(t.Context(), "odd", "/dev/shm/odd")), http.StatusBadRequest, "run mv")
}

func testWatchOfFiles(t *testing.T, sandbox *client.Lasting) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	sh(t, sandbox, "mkdir watched")
	watcher := check.Must(sandbox.Watch(ctx, "watched", true))(t)
	defer watcher.Close()
	await := func(want string) {
		t.Helper()
		for got := ""; got != want; {
			change, err := watcher.Next()
			if got = fmt.Sprint(change.Action, " ", change.Name); err != nil || strings.Contains(got, ".hardened") {
				t.Fatalf("want %q, got %q, %v", want, got, err)
			}
		}
	}
	sh(t, sandbox, "mkdir -p watched/a/b; touch watched/a/b/c")
	await("create a/b/c")
	check.NoError(t, putText(t, sandbox, "watched/a/put", "x"))
	await("create a/put")
	await("write a/put")
	sh(t, sandbox, "cd watched/a; chmod 600 put; mv put moved; rm moved")
	for _, want := range []string{"chmod a/put", "rename a/put", "create a/moved", "remove a/moved"} {
		await(want)
	}
	check.NoError(t, sandbox.Remove(ctx, "watched"))
	var err error
	for err == nil {
		_, err = watcher.Next()
	}
	checkRefusal(t, err, http.StatusNotFound, "removed")
}

func TestTheFileServerIsDeniedNothing(t *testing.T) {
	inBothIsolations(t, map[string]func(*testing.T, *client.Lasting){"": func(t *testing.T, sandbox *client.Lasting) {
		watcher := check.Must(sandbox.Watch(t.Context(), "~", true))(t)
		defer watcher.Close()
		check.NoError(t, errors.Join(putText(t, sandbox, "a/b", "new"), putText(t, sandbox, "a/b", "again")))
		check.Must(sandbox.ReadFile(t.Context(), "a/b"))(t)
		check.Must(sandbox.List(t.Context(), "a", 2))(t)
		check.NoError(t, sandbox.Remove(t.Context(), "a"))
		checkUnremarkable(t, sandbox)
	}})
}

func checkUnremarkable(t *testing.T, sandbox *client.Lasting) {
	t.Helper()
	report := check.Must(sandbox.Report(t.Context()))(t)
	if len(report.Denials)+len(report.Indicators) > 0 {
		t.Errorf("the monitor has noted %+v and %+v", report.Denials, report.Indicators)
	}
}

func TestTheDiskBudgetStopsAnUpload(t *testing.T) {
	dropIn(t, "profiles.workspace.limits.disk_write = '32MiB'\nprofiles.agent-gvisor.limits.disk_write = '32MiB'")
	for _, profile := range []string{"workspace", "agent-gvisor"} {
		sandbox := create(t, client.Spec{Profile: profile})
		check.Must(sandbox.Write(t.Context(), "within", noise(16<<20), client.DefaultMode))(t)
		_, err := sandbox.Write(t.Context(), "past", noise(512<<20), client.DefaultMode)
		checkRefusal(t, err, http.StatusConflict)
		check.Verdict(t, sandbox.ID, record.DiskExceeded)
	}
}

func TestCallsInARowShareAFileServer(t *testing.T) {
	sandbox := create(t, client.Spec{})
	const servers = "grep -las 'inside.file[s]' /proc/[0-9]*/cmdline | wc -l"
	self := func() string { return check.Must(sandbox.Stat(t.Context(), "/proc/self"))(t).Target }
	check.Equal(t, "the second call's server", self(), self())

	// The server is still there, and is of no use to another caller, or during a pause.
	checkRefusal(t, failureOf(clientOf(t, bob).Lasting(sandbox.ID).Stat(t.Context(), "/")), http.StatusNotFound)
	self()
	check.Must(sandbox.Pause(t.Context()))(t)
	checkRefusal(t, failureOf(sandbox.Stat(t.Context(), "/")), http.StatusConflict, "paused")
	check.Must(sandbox.Resume(t.Context()))(t)
	self()
	check.Eventually(t, "[0]", func() string { return "[" + sh(t, sandbox, servers) + "]" })
}
