// Package front starts and confines the process that parses the service's requests. It is this program again.
package front

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/internal/layout"
	"hardened/sandbox/internal/frontapi"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

const (
	// Command is the front's one argument.
	Command = "sandbox-front"
	// The front's descriptors are its control socket, and then the listeners.
	controlFD = 3
	// restartInterval is the least time from the start of one front to that of the next.
	restartInterval = time.Second
)

// Job is what a front is to do.
type Job struct {
	// Settings go to it as JSON.
	Settings  any
	Listeners []*os.File
	Root      frontapi.Root
	// StopTimeout is how soon it is killed after it was told to stop.
	StopTimeout time.Duration
}

// brief is the front's stdin.
type brief struct {
	Settings  any
	Listeners int
}

// Keep runs a front until the context ends, and another whenever one dies. Meanwhile new connections wait.
// It fails only if the first does not start.
func (j Job) Keep(ctx context.Context) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	for isFirst := true; ; isFirst = false {
		next := time.After(restartInterval)
		wasReady, err := j.run(ctx, &serving)
		switch {
		case ctx.Err() != nil:
			return nil
		case isFirst && !wasReady:
			return fmt.Errorf("the service's front did not start: %w", err)
		}
		logrus.Errorf("the service's front has ended, and another takes its place: %v", err)
		select {
		case <-next:
		case <-ctx.Done():
			return nil
		}
	}
}

// run does not wait for the calls of a front that has died, since one may be slow to cancel.
func (j Job) run(ctx context.Context, serving *sync.WaitGroup) (wasReady bool, _ error) {
	runtime.LockOSThread() // the front is killed when the thread that started it ends
	defer runtime.UnlockOSThread()
	encoded, err := json.Marshal(brief{j.Settings, len(j.Listeners)})
	if err = errors.Join(err, os.MkdirAll(layout.EmptyDir, 0o500)); err != nil {
		return false, err
	}
	control, theirs, err := fdpass.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return false, err
	}
	defer control.Close()
	cmd := j.command(ctx, control)
	cmd.Stdin = bytes.NewReader(encoded)
	cmd.ExtraFiles = append([]*os.File{theirs}, j.Listeners...)
	err = cmd.Start()
	_ = theirs.Close()
	if err != nil {
		return false, err
	}
	if _, err := control.Read(make([]byte, 1)); err == nil {
		wasReady = true
		serving.Go(func() { j.Root.Serve(control) })
	}
	return wasReady, cmp.Or(cmd.Wait(), errors.New("it exited"))
}

func (j Job) command(ctx context.Context, control *net.UnixConn) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", Command)
	cmd.Args[0] = layout.SandboxProgram
	cmd.Dir = "/"
	cmd.Env = []string{}
	cmd.Stderr = struct{ io.Writer }{os.Stderr} // a pipe, since it could read a terminal or rewrite a file
	// The listeners, and what they accept, stay in the node's network.
	const namespaces = unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	cmd.SysProcAttr = &unix.SysProcAttr{Cloneflags: namespaces, Setsid: true}
	cmd.Cancel = func() error {
		_, err := control.Write([]byte{0})
		return err
	}
	cmd.WaitDelay = j.StopTimeout
	return cmd
}
