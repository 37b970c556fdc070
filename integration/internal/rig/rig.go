// Package rig is what the integration tests, the demo and the benchmark share:
// a private host with the programs under test, bundles, engines and a stand-in for the internet.
package rig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/privatehost"
	"hardened/internal/layout"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Repository is the top folder of the checkout.
var Repository = findRepository()

// Programs that the Makefile builds.
var (
	Hardened = filepath.Join(cmp.Or(os.Getenv("HARDENED_TEST_BIN"), filepath.Join(Repository, "bin")), "hardened")
	Shim     = filepath.Join(filepath.Dir(Hardened), layout.ShimProgram)
	Monitor  = filepath.Join(filepath.Dir(Hardened), layout.MonitorProgram)
	Runc     = Built("runc")
	Probe    = Built("probe")
)

// Built returns the path of something in the build folder.
func Built(name string) string { return filepath.Join(Repository, "build", name) }

func findRepository() string {
	dir, _ := os.Getwd()
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Enter makes the given targets, and then returns only inside a private host.
func Enter(targets ...string) {
	if privatehost.IsOutside() && os.Geteuid() == 0 && len(targets) > 0 {
		if output, err := exec.Command("make", append([]string{"-s", "-C", Repository}, targets...)...).CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "make %s: %v\n%s", strings.Join(targets, " "), err, output)
			os.Exit(1)
		}
	}
	privatehost.Enter()
	for _, variable := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINERD_ADDRESS", "KUBECONFIG", "NOTIFY_SOCKET"} {
		_ = os.Unsetenv(variable) // they would lead out of the private host
	}
	PrependPath(Built(""))
}

// PrependPath makes a folder's programs the first to be found.
func PrependPath(dir string) { _ = os.Setenv("PATH", dir+":"+os.Getenv("PATH")+":/usr/sbin:/sbin") }

// Slowdown multiplies times for an emulated machine, by HARDENED_TEST_SLOWDOWN.
func Slowdown() int {
	slowdown, _ := strconv.Atoi(os.Getenv("HARDENED_TEST_SLOWDOWN"))
	return max(slowdown, 1)
}

// Patience is how long anything may take.
func Patience() time.Duration { return time.Duration(Slowdown()) * 90 * time.Second }

// Await tries something until it succeeds, and returns its last error if it never does.
func Await(try func() error) error {
	deadline := time.Now().Add(Patience())
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// Result is how a command went.
type Result struct {
	Command        string
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("%s\nexit code %d\nstdout: %s\nstderr: %s", r.Command, r.Code, r.Stdout, r.Stderr)
}

// Err is nil if the command succeeded.
func (r Result) Err() error {
	if r.Code != 0 {
		return errors.New(r.String())
	}
	return nil
}

// Run runs a command to its end.
func Run(program string, args ...string) Result { return RunCmd(exec.Command(program, args...)) }

// RunCmd collects output in files, which, unlike pipes, a detached container may keep open.
func RunCmd(cmd *exec.Cmd) Result {
	result := Result{Command: cmd.String(), Code: -1}
	stdout, outErr := os.CreateTemp("", "stdout")
	stderr, errErr := os.CreateTemp("", "stderr")
	if err := errors.Join(outErr, errErr); err != nil {
		result.Stderr = err.Error()
		return result
	}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.Stderr = stdout, stderr
	}
	if err := cmd.Start(); err != nil {
		_, _ = fmt.Fprint(stderr, err)
	} else {
		ctx, cancel := context.WithTimeout(context.Background(), 3*Patience())
		stop := context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		stop()
		cancel()
		result.Code = cmd.ProcessState.ExitCode()
	}
	result.Stdout, result.Stderr = drain(stdout), drain(stderr)
	return result
}

func drain(file *os.File) string {
	content, _ := os.ReadFile(file.Name())
	_, _ = file.Close(), os.Remove(file.Name())
	return string(bytes.TrimSpace(content))
}

// Why asks for a container's report.
func Why(container string) (record.Report, error) {
	var report record.Report
	result := Run(Hardened, "why", container, "--json")
	if err := result.Err(); err != nil {
		return report, err
	}
	return report, json.Unmarshal([]byte(result.Stdout), &report)
}

// Daemon is a server that we started. It ends with the private host at the latest.
type Daemon struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// StartDaemon starts a server, with its output in /var/log, and waits until ready succeeds.
func StartDaemon(cmd *exec.Cmd, ready func() error) (*Daemon, error) {
	d := &Daemon{cmd: cmd, log: "/var/log/" + filepath.Base(cmd.Path) + ".log", ended: make(chan struct{})}
	log, err := os.OpenFile(d.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		close(d.ended)
	}()
	var failure error
	if err := Await(func() error {
		select {
		case <-d.ended:
			failure = errors.New("it exited")
			return nil
		default:
			return ready()
		}
	}); err != nil || failure != nil {
		return nil, fmt.Errorf("start %s: %w\n%s", cmd.Path, cmp.Or(failure, err), d.LogTail())
	}
	return d, nil
}

// LogTail returns the last of what the daemon wrote.
func (d *Daemon) LogTail() []byte {
	content, _ := os.ReadFile(d.log)
	return content[max(len(content)-4096, 0):]
}

// PID is the daemon's.
func (d *Daemon) PID() int { return d.cmd.Process.Pid }

// Signal signals the daemon.
func (d *Daemon) Signal(signal os.Signal) error { return d.cmd.Process.Signal(signal) }

// Stop asks the daemon to end, and waits for that.
func (d *Daemon) Stop() {
	_ = d.Signal(os.Interrupt)
	select {
	case <-d.ended:
	case <-time.After(Patience()):
		_ = d.Signal(os.Kill)
		<-d.ended
	}
}
