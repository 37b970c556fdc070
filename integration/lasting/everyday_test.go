package lasting

import (
	"encoding/json"
	"encoding/pem"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// nobodysShell runs scripts without root, in one folder. In them, hs is Alice's `hardened sandbox`.
func nobodysShell(t *testing.T, id string) func(script string) rig.Result {
	t.Helper()
	dir := check.Must(os.MkdirTemp("/tmp", "nobody"))(t) //nolint:usetesting // only root may enter a test's folder
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check.NoError(t, os.Chown(dir, 65534, 65534))
	return func(script string) rig.Result {
		cmd := exec.Command("sh", "-ec", `hs() { "$0" sandbox "$@"; }; `+script, rig.Hardened)
		cmd.Dir, cmd.Env = dir, alicesCommand().Env
		cmd.Env = append(cmd.Env, "ID="+id)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		return rig.RunCmd(cmd)
	}
}

const describeTree = `find . -printf '%p %y %m %l\n' | LC_ALL=C sort; cat fixed/*`

func TestCopyUpdatesReadOnlyFilesAndFoldersBothWays(t *testing.T) {
	box := create(t, client.Spec{})
	run := nobodysShell(t, box.ID)
	for _, word := range []string{"first", "second"} {
		want := check.OK(t, run(`mkdir -p tree/fixed; chmod -R u+w tree; cd tree; ln -sfn `+word+` fixed/link
			echo `+word+` | tee fixed/`+word+` >fixed/same; chmod 444 fixed/*; chmod 555 fixed .;`+describeTree))
		check.Prints(t, run(`hs cp tree $ID:; hs cp $ID:tree/. back; cd back;`+describeTree), want)
		check.Equal(t, "the tree in the sandbox", sh(t, box, "cd tree;"+describeTree), want)
	}
	check.Fails(t, run(`hs cp $ID:tree/fixed/same back/`), "write back/same: permission denied")
	check.Equal(t, "ps has the copy's commands", strings.Contains(alicesLine(t, "ps", box.ID), "chmod"), false)
}

func TestCopyTakesADashForATarArchive(t *testing.T) {
	box := create(t, client.Spec{})
	run := nobodysShell(t, box.ID)
	want := check.OK(t, run(`mkdir -p tree/fixed tree/empty; cd tree; seq 99 >fixed/a; ln fixed/a fixed/hard
		ln -s a fixed/soft; chmod 444 fixed/a; chmod 555 fixed;`+describeTree))
	check.Prints(t, run(`tar c tree | hs cp - $ID:; tar cC tree . | hs cp - $ID:tree
		mkdir back; hs cp $ID:tree - | tar xpC back; test ! -e ./-; cd back/tree;`+describeTree), want)
	check.Prints(t, run(`hs cp $ID:tree/fixed/a - | tar t`), "a")
	check.Fails(t, run(`echo text | hs cp - $ID:`), "not a whole tar archive")
	check.Fails(t, run(`tar c tree | hs cp - $ID:tree/fixed/a`), "is no folder")
	check.Fails(t, run(`cd tree; tar cP ../back | hs cp - $ID:tree`), "outside the folder")
}

func TestAUserMayHaveAGroup(t *testing.T) {
	id := create(t, client.Spec{}).ID
	for user, want := range map[string]string{"1000:1000": "1000 1000", "0:0": "0 0", "user:root": "1000 0"} {
		check.Prints(t, alices("exec", "-u", user, id, "sh", "-c", "echo $(id -u) $(id -G)"), want)
	}
	check.Fails(t, alices("exec", "-u", "user:absent", id, "true"), `no group "absent"`)
	check.Prints(t, nobodysShell(t, id)(`echo >f; hs cp -u 7:8 f $ID:/tmp; hs exec $ID stat -c %u:%g /tmp/f`), "7:8")
}

func TestWhatAnEditorAddsToAFileDoesNoHarm(t *testing.T) {
	saved := func(text string) string { return "\ufeff " + strings.ReplaceAll(text+"\n", "\n", " \r\n ") }
	proxy := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(check.Must(url.Parse(service.URL))(t)))
	defer proxy.Close()
	t.Chdir(t.TempDir())
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	check.NoError(t, os.WriteFile("ca", []byte(saved(string(certificate))), 0o600))
	check.NoError(t, os.WriteFile("token", []byte(saved(service.Tokens[alice])), 0o600))
	check.OK(t, alices("list", "--address", proxy.URL+"\r", "--ca-file", "ca", "--token-file", "token"))
	check.Fails(t, alices("list", "--address", "http://"+proxy.Listener.Addr().String()), "begins with https://")
	withToken := func(token string) rig.Result {
		cmd := alicesCommand("list")
		cmd.Env = append(cmd.Env, "HARDENED_SANDBOX_TOKEN="+token)
		return rig.RunCmd(cmd)
	}
	check.OK(t, withToken(saved(service.Tokens[alice])))
	check.Fails(t, withToken("two\nlines"), "must be one line")

	route := service.URL + "/v1/lasting/" + create(t, client.Spec{}).ID + "/timeout"
	body := strings.NewReader(saved(`{"timeout_ms": 600000}`))
	request := check.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, route, body))(t)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer \ufeff"+service.Tokens[alice])
	response, err := http.DefaultClient.Do(request)
	check.NoError(t, err)
	defer response.Body.Close()
	check.Contains(t, string(check.Must(io.ReadAll(response.Body))(t)), `"expires"`)
}

func TestListsPrintWhatEveryDoorTakes(t *testing.T) {
	id := createByCommand(t, "--timeout", "1d")
	check.Contains(t, alicesLine(t, "list"), id)
	alicesLine(t, "exec", id, "sh", "-c", "true")
	check.Contains(t, strings.Join(strings.Fields(alicesLine(t, "ps", id)), " "), " user ", "with 0 sh -c true")
	check.Contains(t, check.OK(t, rig.Run(rig.Hardened, "sandbox", "port", id, "80")),
		"http://80-"+id+".localhost:8080/?")
	for _, size := range []string{"8", "134217727"} {
		check.Fails(t, alices("serve", "--memory-each", size), "at least 128MiB")
	}
	check.Fails(t, alices("serve", "--memory-each", "128MiB", "--listen", "nowhere"), "cannot listen")
}

func TestAnEndedSandboxIsAmongTheIDsUntilItsFilesAreRemoved(t *testing.T) {
	id := createByCommand(t, "--wall-time", "1s")
	check.Eventually(t, "its files are kept", func() string {
		_, row, _ := strings.Cut(alicesLine(t, "list"), id)
		row, _, _ = strings.Cut(row, "\n")
		return row
	})
	check.Contains(t, alicesLine(t, "list", "-q"), id)
	check.OK(t, alices("rm", id))
	check.Equal(t, "it is among the ids", strings.Contains(alicesLine(t, "list", "-q"), id), false)
	check.Fails(t, alices("snapshot", id))
}

func TestToolsOverStdioAnswerALineThatIsNotJSON(t *testing.T) {
	// Without the last command, the shell would become head, and so close the server's stdin too soon.
	const script = `mkfifo out; exec 3<>out
		{ echo hello; echo '{"jsonrpc":"2.0","id":7,"method":"ping"}'; timeout 20 head -n2 <&3 >seen; :; } | hs mcp >out
		cat seen`
	check.Contains(t, check.OK(t, nobodysShell(t, "")(script)), `"code":-32700`, `"id":7`)
}

func TestToolsBlameNoEarlierDenialAndNeedNoBash(t *testing.T) {
	box := create(t, client.Spec{})

	u := newToolUser(t, &mcp.CommandTransport{Command: alicesCommand("mcp")}, "")
	u.id = box.ID
	u.use("exec", toolArguments{"script": deniedLookup + "; true"}, `"exit":{"code":0}`, `"denied":[`)
	resume := func(script string) string {
		started := u.use("exec", toolArguments{"script": "read a; " + script, "keep_stdin": true, "wait_ms": 0})
		finish := toolArguments{"pid": json.Number(fieldOf(t, started, "pid")), "close_stdin": true}
		u.use("process", finish, `"exit"`)
		return u.use("process", finish, `"exit"`)
	}
	check.Equal(t, "an old denial is blamed", strings.Contains(resume("false"), "denied"), false)
	check.Contains(t, resume(strings.ReplaceAll(deniedLookup, "unlisted.test", "other.test")), `"denied":[`)

	u.fails("manage", toolArguments{"action": "set_timeout", "timeout_ms": 1 << 52}, "a year")
	u.use("exec", toolArguments{"script": "echo $0"}, `"stdout":"bash\n"`)
	sh(t, box, "sudo rm -f /bin/bash /usr/bin/bash")
	u.use("exec", toolArguments{"script": "echo $0"}, `"stdout":"sh\n"`)
	u.fails("exec", toolArguments{"script": "true", "user": "absent"}, "no user")
}
