package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const killTarget = 50 * time.Millisecond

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
