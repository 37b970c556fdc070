// Command bench measures how fast containers start, beside runc, how fast a fatal call or a budget kills one, and what egress costs.
package main

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/rig"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	dockerseccomp "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	warmUps     = 5
	startTarget = 0.8
	killTarget  = 50 * time.Millisecond
)

func main() {
	rig.Enter()
	rounds := flag.Int("rounds", 200, "containers to run for each figure")
	flag.Parse()
	log.SetFlags(0)
	root, err := os.MkdirTemp("", "root")
	if err = errors.Join(err, rig.MakeRoot(root, true)); err == nil {
		err = errors.Join(benchStart(root, max(*rounds, 1)), benchKill(root, max(*rounds, 1)), benchBudgets(root, max(*rounds/10, 1)), benchEgress(root))
	}
	if err != nil {
		log.Fatal(err)
	}
}

type samples []time.Duration

func (s samples) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[(len(s)-1)*p/100]
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%6.1f ms", d.Seconds()*1000) }

func verdict(isMet bool) string {
	if isMet {
		return "met"
	}
	return "MISSED"
}

// benchStart gives both runtimes the same bundle, in an order that is shuffled for each round.
func benchStart(root string, rounds int) (err error) {
	spec := rig.NewSpec(root, "/bin/true")
	if spec.Linux.Seccomp, err = dockerseccomp.GetDefaultProfile(spec); err != nil {
		return err
	}
	bundle, err := rig.WriteBundle(spec)
	if err != nil {
		return err
	}
	runtimes, times := []string{rig.Runc, rig.Hardened}, map[string]samples{}
	shuffler := rand.New(rand.NewPCG(1, 1))
	for round := range warmUps + rounds {
		for _, i := range shuffler.Perm(len(runtimes)) {
			run := exec.Command(runtimes[i], "run", "--bundle", bundle, fmt.Sprintf("start-%d-%d", round, i))
			start := time.Now()
			if output, err := run.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w: %s", run, err, output)
			}
			if round >= warmUps {
				times[runtimes[i]] = append(times[runtimes[i]], time.Since(start))
			}
		}
	}
	fmt.Printf("run of /bin/true with Docker's default seccomp profile, %d times each\n", rounds)
	for _, runtime := range runtimes {
		version, _, _ := strings.Cut(rig.Run(runtime, "--version").Stdout, "\n")
		fmt.Printf("  %-34s median %s   p95 %s\n", version, milliseconds(times[runtime].percentile(50)), milliseconds(times[runtime].percentile(95)))
	}
	ratio := float64(times[rig.Hardened].percentile(50)) / float64(times[rig.Runc].percentile(50))
	fmt.Printf("  ratio of the medians %.2f; the target of at most %.1f is %s\n", ratio, startTarget, verdict(ratio <= startTarget))
	return nil
}

// benchKill measures for how long a spinning process outlives its child's fatal call.
func benchKill(root string, rounds int) error {
	shared, err := os.MkdirTemp("", "shared")
	if err != nil {
		return err
	}
	file := filepath.Join(shared, "times")
	spec := rig.NewSpec(root, "probe", "race", "/tmp/times")
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: shared, Destination: "/tmp", Options: []string{"bind"}})
	bundle, err := rig.WriteBundle(spec)
	if err != nil {
		return err
	}
	var delays samples
	for round := range rounds {
		id := fmt.Sprint("kill-", round)
		if err := os.WriteFile(file, make([]byte, 16), 0o644); err != nil {
			return err
		}
		result := rig.Run(rig.Hardened, "run", "--bundle", bundle, id)
		times, err := os.ReadFile(file)
		if err != nil || !strings.Contains(result.Stderr, string(record.PolicyViolation)) {
			return errors.Join(errors.New(result.String()), err)
		}
		delays = append(delays, max(time.Duration(binary.NativeEndian.Uint64(times[8:])-binary.NativeEndian.Uint64(times)), 0))
	}
	fmt.Printf("\nfrom a fatal call to the last sign of life in the container, %d times\n", rounds)
	fmt.Printf("  median %s   p95 %s   longest %s; the target of at most %v is %s\n", milliseconds(delays.percentile(50)),
		milliseconds(delays.percentile(95)), milliseconds(delays.percentile(100)), killTarget, verdict(delays.percentile(100) <= killTarget))
	return nil
}
