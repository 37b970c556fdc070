package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	sandboxSocket = "/run/bench-sandbox.sock"
	// refillTime lets the service tear the last sandbox down and prepare the next, and any runner's aftermath pass.
	refillTime   = 250 * time.Millisecond
	drainedWidth = 8
)

// bubblewrap gets the same namespaces and the same /usr. It has no filter, cgroup, monitor or record.
var bubblewrap = strings.Fields(`--unshare-all --die-with-parent --new-session --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib
	--symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp /bin/true`)

func benchSandbox(root string, rounds int) error {
	docker, err := rig.StartDocker()
	if err != nil {
		return err
	}
	defer docker.Stop()
	// dockerd forbids forwarding, which the egress part needs afterwards.
	defer rig.Run("iptables", "--policy", "FORWARD", "ACCEPT")
	service, err := rig.StartDaemon(exec.Command(rig.Hardened, "sandbox", "serve", "--listen", "unix:"+sandboxSocket), func() error {
		_, err := os.Stat(sandboxSocket)
		return err
	})
	if err != nil {
		return err
	}
	defer service.Stop()
	api, err := client.New("unix:"+sandboxSocket, "")
	if err = errors.Join(err, rig.ImportImage(root, rig.Image)); err != nil {
		return err
	}
	defer api.Close()
	if err := benchTake(api, rounds); err != nil {
		return err
	}

	r := race{title: "/bin/true in a new sandbox", runners: []*runner{
		rested("docker run --rm", func() (time.Duration, error) { return timed("docker", "run", "--rm", rig.Image, "/bin/true") }),
		rested("bubblewrap", func() (time.Duration, error) { return timed("bwrap", bubblewrap...) }),
		rested("a warm sandbox, through the API", func() (time.Duration, error) { return runTrue(api) }),
	}}
	if err := r.hold(max(rounds/2, 1)); err != nil {
		return err
	}
	r.judge("20 times faster than Docker", 1.0/20)
	race{runners: r.runners[1:]}.judge("no slower than bubblewrap", 1)
	return benchDrained(api, 2*rounds)
}

func rested(name string, run func() (time.Duration, error)) *runner {
	return &runner{name: name, run: func(string) (time.Duration, error) {
		time.Sleep(refillTime)
		return run()
	}}
}

func runTrue(api *client.Client) (time.Duration, error) {
	start := time.Now()
	result, err := api.Run(context.Background(), client.RunRequest{Command: []string{"/bin/true"}}, client.Progress{})
	if err == nil && result.Outcome != "accepted" {
		err = fmt.Errorf("/bin/true %s", result.Reason)
	}
	return time.Since(start), err
}

// benchTake times a create where it is made, by a program that has the service in process, and as a client of the API sees it.
func benchTake(api *client.Client, rounds int) error {
	ctx := context.Background()
	take := rested("through the API", func() (time.Duration, error) {
		start := time.Now()
		sandbox, err := api.Create(ctx, client.Confinement{})
		took := time.Since(start)
		if err != nil {
			return 0, err
		}
		return took, api.Destroy(ctx, sandbox.ID)
	})
	rounds = max(rounds/2, 1)
	if err := (race{title: "taking a warm sandbox", runners: []*runner{take}}).hold(rounds); err != nil {
		return err
	}
	result := rig.Run(rig.Built("take"), "-rounds", fmt.Sprint(rounds), "-rest", refillTime.String())
	var times samples
	if err := errors.Join(result.Err(), json.Unmarshal([]byte(result.Stdout), &times)); err != nil {
		return err
	}
	median := times.percentile(50)
	fmt.Printf("  %-32s median %6d µs   p95 %6d µs\n", "in the service", median.Microseconds(), times.percentile(95).Microseconds())
	fmt.Printf("  the target of under 1 ms, in the service, is %s\n", verdict(median < time.Millisecond))
	return nil
}

// benchDrained asks faster than the pool fills, so that nearly every run pays for making and removing its sandbox.
func benchDrained(api *client.Client, count int) error {
	var (
		workers  sync.WaitGroup
		started  atomic.Int64
		problems = make([]error, drainedWidth)
		start    = time.Now()
	)
	for i := range problems {
		workers.Go(func() {
			for problems[i] == nil && started.Add(1) <= int64(count) {
				_, problems[i] = runTrue(api)
			}
		})
	}
	workers.Wait()
	if err := errors.Join(problems...); err != nil {
		return err
	}
	fmt.Printf("\n%d runs of /bin/true with the pool drained, %d at a time\n  %.1f a second\n", count, drainedWidth, float64(count)/time.Since(start).Seconds())
	return nil
}
