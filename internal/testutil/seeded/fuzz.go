package seeded

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

var rounds = flag.Int("seeded.rounds", 500, "how many mutants of a fuzz target's first seed to try")

// Fuzz is [testing.F.Fuzz], but a plain `go test` also tries mutants of each seed, and always the same ones.
// Go's own fuzzer takes no seed, so a failure that it found in CI could not be had again.
func Fuzz(f *testing.F, target any) {
	f.Helper()
	function := reflect.ValueOf(target)
	f.Fuzz(reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		if function.Call(args); flag.Lookup("test.fuzz").Value.String() == "" {
			tryMutants(args[0].Interface().(*testing.T), function, args[1:])
		}
		return nil
	}).Interface())
}

func tryMutants(t *testing.T, target reflect.Value, seed []reflect.Value) {
	var (
		mutator = newMutator(t.Name())
		pending []reflect.Value
	)
	defer func() { // also after a panic or a t.Fatal
		for _, arg := range pending {
			t.Logf("the mutant had %q", fmt.Sprint(asText(arg)))
		}
	}()
	for round := 0; round < shareOf(t.Name()) && !t.Failed(); round++ {
		pending = mutator.arguments(seed)
		if target.Call(append([]reflect.Value{reflect.ValueOf(t)}, pending...)); !t.Failed() {
			pending = nil
		}
	}
}

// shareOf gives the nth seed an nth of the rounds, so that a target with hundreds of seeds stays quick.
func shareOf(name string) int {
	_, number, _ := strings.Cut(name, "seed#")
	index, _ := strconv.Atoi(number)
	return max(*rounds/(index+1), 1)
}

// newMutator's choices depend only on the name and on -rapid.seed.
func newMutator(name string) mutator {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, name, flag.Lookup("rapid.seed").Value)
	return mutator{rand.New(rand.NewPCG(hash.Sum64(), 0))}
}
