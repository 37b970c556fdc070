package main

import (
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"hardened/internal/node/monitorapi"
	"syscall"
	"time"
)

// benchRecovery times a monitor's death until the next one answers, which it does once it has taken over every container.
func benchRecovery(root string, rounds int) error {
	idle, bundleErr := equalBundle(root, "sleep", "3600")
	ids, remove, err := hardened.keep(idle, idleContainers)
	defer remove()
	if err = errors.Join(bundleErr, err); err != nil {
		return err
	}
	var gaps samples
	for range max(rounds/10, 1) {
		old, start := rig.MonitorPID(), time.Now()
		if old == 0 || syscall.Kill(old, syscall.SIGKILL) != nil {
			return errors.New("there is no monitor to kill")
		}
		for rig.MonitorPID() == old {
			time.Sleep(time.Millisecond)
		}
		if response, err := monitorapi.Call(monitorapi.Request{Operation: monitorapi.List, Query: ids[0]}); len(response.Reports) == 0 {
			return errors.Join(errors.New("a container was lost"), err)
		}
		gaps = append(gaps, time.Since(start))
		time.Sleep(500 * time.Millisecond)
	}
	fmt.Printf("\nfrom a monitor's death until the next has %d containers, %d times\n  median %s   longest %s; the target of under 1 s is %s\n",
		idleContainers, len(gaps), milliseconds(gaps.percentile(50)), milliseconds(gaps.percentile(100)), verdict(gaps.percentile(100) < time.Second))
	return nil
}
