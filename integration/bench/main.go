// Command bench measures every figure in docs/performance.md, beside the peers.
package main

import (
	"errors"
	"flag"
	"fmt"
	"hardened/integration/internal/rig"
	"log"
	"os"
	"slices"
	"strings"
)

type part struct {
	name string
	run  func(root string, rounds int) error
}

// Those that leave something running come last.
var parts = []part{
	{"start", benchStart},
	{"users", benchUsers},
	{"burst", benchBurst},
	{"kill", benchKill},
	{"budgets", benchBudgets},
	{"work", benchWork},
	{"isolation", benchIsolation},
	{"recording", benchRecording},
	{"monitor", benchMonitor},
	{"recovery", benchRecovery},
	{"crowd", benchCrowd},
	{"containerd", benchContainerd},
	{"sandbox", benchSandbox},
	{"lasting", benchLasting},
	{"egress", benchEgress},
}

var chartFile = flag.String("chart", "", "draw the times of start and containerd in this SVG `file`")

func main() {
	rig.Enter()
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	rounds, only := flag.Int("rounds", 200, "containers to run for each figure"), flag.String("only", strings.Join(names, ","), "the `parts` to run")
	flag.Parse()
	log.SetFlags(0)
	chosen := strings.Split(*only, ",")
	if i := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		log.Fatalf("there is no part %q; there are %s", chosen[i], strings.Join(names, ", "))
	}
	root, err := os.MkdirTemp("", "root")
	rig.OrExit(errors.Join(err, rig.MakeRoot(root, true)))
	for _, p := range parts {
		if slices.Contains(chosen, p.name) {
			if err := p.run(root, max(*rounds, 1)); err != nil {
				log.Fatal(fmt.Errorf("%s: %w", p.name, err))
			}
		}
	}
	if *chartFile != "" {
		rig.OrExit(os.WriteFile(*chartFile, drawChart(charted), 0o644))
	}
}
