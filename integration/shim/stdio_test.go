package shim

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/containerd/console"
)

func TestAllOutputArrivesAndInputReachesTheProcess(t *testing.T) {
	underBoth(t, func(t *testing.T, runtime string) {
		k := newTask(t, runtime).start("")
		check.Equal(t, "bytes", len(check.OK(t, k.exec("probe", "flood", "8"))), 8<<20+len("ok"))
		piped := k.execCommand("", "head", "-n1")
		piped.Stdin = strings.NewReader("piped\n")
		check.Prints(t, rig.RunCmd(piped), "piped")
	})
}

// onTerminal types a line at a command, and returns all that it shows.
func onTerminal(t *testing.T, cmd *exec.Cmd, line string) string {
	master, name, err := console.NewPty()
	check.NoError(t, err)
	defer master.Close()
	check.NoError(t, master.Resize(console.WinSize{Height: 31, Width: 97}))
	terminal := check.Must(os.OpenFile(name, os.O_RDWR, 0))(t)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	check.Must(io.WriteString(master, line+"\n"))(t)
	go func() {
		rig.RunCmd(cmd)
		_ = terminal.Close()
	}()
	shown, _ := io.ReadAll(master) // it ends with EIO
	return string(shown)
}

func TestTerminals(t *testing.T) {
	script := `read word; until [ "$(stty size)" = "31 97" ]; do sleep 0.1; done; seq 20000; echo "got $word on $(tty)"`
	// Debian 12's ctr closes its pipes as soon as a task ends, with whatever is still in them.
	if strings.Contains(ctr("--version").Stdout, " 1.6.") {
		script += "; sleep " + strconv.Itoa(rig.Slowdown())
	}
	underBoth(t, func(t *testing.T, runtime string) {
		for _, cmd := range []*exec.Cmd{
			newTask(t, runtime).command("--rm --tty", "sh", "-c", script), newTask(t, runtime).start("").execCommand("--tty", "sh", "-c", script),
		} {
			shown := onTerminal(t, cmd, "typed")
			check.Contains(t, strings.ReplaceAll(shown[max(len(shown)-100, 0):], "\r", ""), "20000\ngot typed on /dev/pts/")
		}
	})
}

func TestLoggingURIs(t *testing.T) {
	underBoth(t, func(t *testing.T, runtime string) {
		dir := t.TempDir()
		const logger = "#!/bin/sh\ntrap '' TERM; exec 5>&- >\"$2\"; echo $CONTAINER_NAMESPACE; /bin/cat <&3; /bin/cat <&4\n"
		check.NoError(t, os.WriteFile(dir+"/logger", []byte(logger), 0o755))
		script := "echo out; echo err >&2"
		if runtime == "runc" { // whose shim may lose what is written just before the exit
			script += "; sleep 1"
		}
		for uri, want := range map[string]string{"file://" + dir + "/made/log": "", "binary://" + dir + "/logger?to=" + dir + "/made/log": "k8s.io\n"} {
			check.NoError(t, os.RemoveAll(dir+"/made"))
			if want != "" {
				check.NoError(t, os.Mkdir(dir+"/made", 0o755))
			}
			check.OK(t, newTask(t, runtime).run("--rm --log-uri "+uri, "sh", "-c", script))
			check.Contains(t, string(check.Must(os.ReadFile(filepath.Join(dir, "made/log")))(t)), want, "out\n", "err\n")
		}
		check.Fails(t, newTask(t, runtime).run("--rm --log-uri binary:///missing", "true"), "/missing")
	})
}
