package monitor

import (
	"fmt"
	"hardened/hooks/internal/egress/gate"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/truststore"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/relay"
	"hardened/hooks/internal/view"
	"hardened/internal/node/monitorapi"
	"os"
	"syscall"
)

// Init returns at once, unless this process is a gate or another of the helpers that are started
// from the monitor's program. A program that calls [Run] or [Keep] must call Init first thing.
func Init() {
	if len(os.Args) < 2 {
		return
	}
	if os.Args[1] == keeper.Command {
		os.Exit(runMonitor())
	}
	helper := map[string]func() error{
		gateapi.Command: gate.Run, relay.Command: relay.Run, truststore.Command: truststore.Run,
		keeper.SuccessorCommand: runSuccessor, monitorapi.ViewCommand: view.Run,
	}[os.Args[1]]
	if helper == nil {
		return
	}
	setName("hardened-" + os.Args[1])
	if err := helper(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	syscall.Exit(0) // with the race detector os.Exit waits a second, in which an old gate would take connections
}
