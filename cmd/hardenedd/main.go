// Command hardenedd is the node monitor of the hardened container runtime, and the gates that it starts.
// The first container to be created starts it, unless the init system has.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hardened/hooks/monitor"
	"hardened/internal/node/monitorapi"
	"hardened/internal/version"
	"os"
	"os/signal"
	"syscall"

	"github.com/sirupsen/logrus"
)

func main() {
	monitor.Init()
	launched := flag.Bool(monitorapi.LaunchedFlag, false,
		"for the runtime's use: leave its cgroups, and report to it on descriptor 3")
	replace := flag.Bool("replace", false, "have the running monitor hand its containers over to this program")
	showVersion := flag.Bool("version", false, "print the version")
	flag.Parse()
	var err error
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; the operator's commands are those of hardened", flag.Arg(0))
	case *showVersion:
		fmt.Println("hardenedd version", version.Number)
	case *replace:
		err = replaceRunning()
	case *launched:
		err = runLaunched(os.NewFile(monitorapi.ReadyFD, "ready"))
	default:
		err = run(func() { logrus.Info("the monitor is listening") })
	}
	if err != nil {
		logrus.Fatal(err)
	}
}

func run(ready func()) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	return monitor.Keep(ctx, ready)
}

func runLaunched(runtime *os.File) error {
	err := leaveLaunchersCgroups()
	if err == nil {
		err = run(func() { _ = runtime.Close() })
	}
	if errors.Is(err, monitor.ErrAlreadyRunning) {
		return nil
	}
	if err != nil {
		_, _ = fmt.Fprintln(runtime, err)
	}
	return err
}
