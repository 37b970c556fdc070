package main

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	burstSize, burstWidth = 100, 8
	crowdSize             = 500
)

func startRace(title, bundle string, runtimes ...runtime) race {
	r := race{title: title}
	for _, each := range runtimes {
		r.runners = append(r.runners, &runner{name: each.name, run: func(id string) (time.Duration, error) { return each.run(bundle, id) }})
	}
	return r
}

func benchStart(root string, rounds int) error {
	bundle, err := equalBundle(root, "/bin/true")
	r := startRace("run of /bin/true from a bundle", bundle, runc, crun, gVisor, hardened)
	if err = errors.Join(err, r.hold(rounds)); err == nil {
		r.judge("at most 0.5", 0.5)
		charted = append(charted, r)
	}
	return err
}

func benchBurst(root string, rounds int) error {
	bundle, err := equalBundle(root, "/bin/true")
	r := startRace(fmt.Sprintf("%d containers, %d at a time", burstSize, burstWidth), bundle, runc, crun, hardened)
	for _, each := range r.runners {
		each.run = inBurst(each.run)
	}
	if err = errors.Join(err, r.hold(max(rounds/40, 1))); err == nil {
		r.judge("1.5 times runc's rate", 1/1.5)
	}
	return err
}

func inBurst(one func(id string) (time.Duration, error)) func(string) (time.Duration, error) {
	return func(id string) (time.Duration, error) {
		var workers sync.WaitGroup
		problems, slots, start := make([]error, burstSize), make(chan struct{}, burstWidth), time.Now()
		for i := range burstSize {
			slots <- struct{}{}
			workers.Go(func() {
				_, problems[i] = one(fmt.Sprint(id, "-", i))
				<-slots
			})
		}
		workers.Wait()
		return time.Since(start), errors.Join(problems...)
	}
}

// benchCrowd times a start on an empty node and on a full one. runc's shows how much of the difference is the kernel's.
func benchCrowd(root string, rounds int) error {
	quick, quickErr := equalBundle(root, "/bin/true")
	idle, idleErr := equalBundle(root, "sleep", "3600")
	first, last := startRace("the first container", quick, runc, hardened), startRace(fmt.Sprintf("the %dth container", crowdSize), quick, runc, hardened)
	if err := errors.Join(quickErr, idleErr, first.hold(max(rounds/2, 1))); err != nil {
		return err
	}
	_, remove, err := hardened.keep(idle, crowdSize-1)
	defer remove()
	if err = errors.Join(err, last.hold(max(rounds/2, 1))); err != nil {
		return err
	}
	growth := func(i int) float64 {
		return float64(last.runners[i].times.percentile(50)) / float64(first.runners[i].times.percentile(50))
	}
	fmt.Printf("  against the first: runc %.2f, hardened %.2f; the target of at most 1.2 is %s\n", growth(0), growth(1), verdict(growth(1) <= 1.2))
	return nil
}
