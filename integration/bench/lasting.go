package main

import (
	"context"
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

const (
	idleSandboxes = 200
	// settleTime lets what served the last command or file leave.
	settleTime = 75 * time.Second
)

// e2bCommand is what E2B's clients run for each command.
var e2bCommand = client.Command{Args: []string{"/bin/bash", "-l", "-c", "echo ready"}}

// benchLasting calls over TCP with a token, as a platform does. Docker runs a smaller shell, with no profile to read.
func benchLasting(root string, rounds int) error {
	config := fmt.Sprint("sandbox = { sandboxes = ", idleSandboxes+1, ", idle_time = '1h' }")
	if err := os.WriteFile(layout.ConfigFile, []byte(config), 0o644); err != nil {
		return err
	}
	defer os.Remove(layout.ConfigFile)
	service, err := served.Start(nil, "--e2b")
	if err != nil {
		return err
	}
	defer service.Stop()
	api, err := client.New(service.URL, service.Tokens[served.Operator])
	if err != nil {
		return err
	}
	defer api.Close()
	sandbox, err := api.CreateLasting(context.Background(), client.Spec{})
	if err != nil {
		return err
	}
	defer sandbox.Kill(context.Background()) //nolint:errcheck // the private host ends it otherwise
	if err := benchLargeFile(sandbox, service.PID()); err != nil {
		return err
	}
	if err := benchBesideDocker(api, sandbox, root, max(rounds/2, 1)); err != nil {
		return err
	}
	return benchIdle(api)
}

func runReady(sandbox *client.Lasting) error {
	result, err := sandbox.Run(context.Background(), e2bCommand)
	if err == nil && result.Stdout != "ready\n" {
		err = fmt.Errorf("a command gave %+v", result)
	}
	return err
}

func benchBesideDocker(api *client.Client, sandbox *client.Lasting, root string, rounds int) error {
	docker, err := rig.StartDocker()
	if err != nil {
		return err
	}
	defer docker.Stop()
	defer rig.Run("iptables", "--policy", "FORWARD", "ACCEPT") // as in benchSandbox
	if err := rig.ImportImage(root, rig.Image); err != nil {
		return err
	}
	creates := race{title: "from a create to the first output", runners: []*runner{
		rested("docker run", func() (time.Duration, error) {
			return untilOutput("docker", "run", "--rm", rig.Image, "sh", "-c", "echo ready")
		}),
		rested("a lasting sandbox", func() (time.Duration, error) {
			start := time.Now()
			created, err := api.CreateLasting(context.Background(), client.Spec{})
			if err != nil {
				return 0, err
			}
			err = runReady(created)
			took := time.Since(start)
			return took, errors.Join(err, created.Kill(context.Background()))
		}),
		rested("docker run, to its end", func() (time.Duration, error) {
			return timed("docker", "run", "--rm", rig.Image, "sh", "-c", "echo ready")
		}),
	}}
	if err := creates.hold(rounds); err != nil {
		return err
	}
	race{runners: creates.runners[:2]}.judge("a quarter of Docker's time to its first output", 0.25)
	race{runners: []*runner{creates.runners[2], creates.runners[1]}}.judge("a quarter of `docker run`'s time", 0.25)

	id := newID()
	if err := rig.Run("docker", "run", "--detach", "--name", id, rig.Image, "sleep", "1000").Err(); err != nil {
		return err
	}
	defer rig.Run("docker", "rm", "--force", id)
	commands := race{title: "a command", runners: []*runner{
		rested("docker exec", func() (time.Duration, error) { return timed("docker", "exec", id, "sh", "-c", "echo ready") }),
		rested("in a lasting sandbox", func() (time.Duration, error) {
			start := time.Now()
			err := runReady(sandbox)
			return time.Since(start), err
		}),
	}}
	if err := commands.hold(rounds); err != nil {
		return err
	}
	commands.judge("half of `docker exec`'s time", 0.5)
	return nil
}

// untilOutput times a command to its first byte, and waits for its end.
func untilOutput(program string, args ...string) (time.Duration, error) {
	cmd := exec.Command(program, args...)
	output, err := cmd.StdoutPipe()
	start := time.Now()
	if err = errors.Join(err, cmd.Start()); err != nil {
		return 0, err
	}
	_, err = output.Read(make([]byte, 64))
	took := time.Since(start)
	return took, errors.Join(err, cmd.Wait())
}

// serviceMemory sums the service, its front and the holders. What they share of a program counts once.
func serviceMemory(service int) (mebibytes float64) {
	pids := rig.Run("pgrep", "-P", strconv.Itoa(service)).Stdout + rig.Run("pgrep", "hardened-holder").Stdout
	for _, pid := range slices.Compact(slices.Sorted(strings.FieldsSeq(fmt.Sprint(service, " ", pids)))) {
		mebibytes += memoryOf(pid, "Pss:")
	}
	return mebibytes
}

func benchLargeFile(sandbox *client.Lasting, service int) error {
	const size = 1 << 30
	zeros, err := os.Open("/dev/zero")
	if err != nil {
		return err
	}
	defer zeros.Close()
	ctx := context.Background()
	upload := func() (int64, error) {
		file, err := sandbox.Write(ctx, "large", io.LimitReader(zeros, size), client.DefaultMode)
		return file.Size, err
	}
	download := func() (int64, error) {
		content, err := sandbox.Open(ctx, "large")
		if err != nil {
			return 0, err
		}
		defer content.Close()
		return io.Copy(io.Discard, content)
	}
	before := serviceMemory(service)
	fmt.Printf("\na file of 1 GiB, with a service that had %.1f MiB before\n", before)
	peak := before
	for i, move := range []func() (int64, error){upload, download} {
		var moved int64
		done, start := make(chan error), time.Now()
		go func() {
			var err error
			moved, err = move()
			done <- err
		}()
		for isMoving := true; isMoving; peak = max(peak, serviceMemory(service)) {
			select {
			case err = <-done:
				isMoving = false
			case <-time.After(100 * time.Millisecond):
			}
		}
		if err != nil || moved != size {
			return errors.Join(fmt.Errorf("%d bytes have moved", moved), err)
		}
		fmt.Printf("  %-32s %.0f MiB/s\n", []string{"in", "out"}[i], 1024/time.Since(start).Seconds())
	}
	fmt.Printf("  at most %.1f MiB; the target of 64 MiB is %s\n", peak, verdict(peak < 64))
	return sandbox.Remove(ctx, "large")
}

// nodeMemory is all that the machine cannot give away, the kernel's own included. It needs an idle machine.
func nodeMemory() (mebibytes float64, _ error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return 0, err
	}
	return float64(*memory.MemTotalBytes-*memory.MemAvailableBytes) / (1 << 20), nil
}

func benchIdle(api *client.Client) error {
	time.Sleep(settleTime)
	before, err := nodeMemory()
	if err != nil {
		return err
	}
	for range idleSandboxes {
		sandbox, err := api.CreateLasting(context.Background(), client.Spec{})
		if err != nil {
			return err
		}
		defer sandbox.Kill(context.Background()) //nolint:errcheck // as above
		if err := runReady(sandbox); err != nil {
			return err
		}
	}
	atOnce, atOnceErr := nodeMemory()
	time.Sleep(settleTime)
	after, err := nodeMemory()
	each := (after - before) / idleSandboxes
	fmt.Printf("\n%d sandboxes that have each run a command\n", idleSandboxes)
	fmt.Printf("  %.2f MiB each at once, with their holders\n", (atOnce-before)/idleSandboxes)
	fmt.Printf("  %.2f MiB each when idle; the target of 5 MiB is %s\n", each, verdict(each < 5))
	return errors.Join(atOnceErr, err)
}
