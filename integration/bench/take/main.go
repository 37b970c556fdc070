// Command take prints, as JSON, how long each of some warm sandboxes took to take. It is apart from
// the benchmark, which runs it, since a service's program is also each of its sandboxes' init.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"hardened/runtime"
	"hardened/sandbox"
	"log"
	"os"
	"slices"
	"time"
)

func init() { runtime.Init() }

func main() {
	rounds, rest := flag.Int("rounds", 100, "sandboxes to take"), flag.Duration("rest", 0, "the pause before each")
	flag.Parse()
	service, err := sandbox.New(context.Background(), sandbox.Options{Warm: true})
	if err != nil {
		log.Fatal(err)
	}
	times := make([]time.Duration, *rounds)
	for i := 0; i < len(times) && err == nil; i++ {
		times[i], err = takeOne(service, *rest)
	}
	if err = errors.Join(err, service.Close(), json.NewEncoder(os.Stdout).Encode(times)); err != nil {
		log.Fatal(err)
	}
}

func takeOne(service *sandbox.Service, rest time.Duration) (time.Duration, error) {
	if err := awaitWarm(service); err != nil {
		return 0, err
	}
	time.Sleep(rest)
	start := time.Now()
	taken, err := service.Create(context.Background(), sandbox.Confinement{})
	took := time.Since(start)
	if err != nil {
		return 0, err
	}
	return took, service.Destroy(taken.ID)
}

func awaitWarm(service *sandbox.Service) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		profiles, err := service.Profiles()
		if err != nil || !slices.ContainsFunc(profiles, func(p sandbox.Profile) bool { return p.Warm == 0 }) {
			return err
		}
	}
	return errors.New("the pool does not fill")
}
