// Command installer is what the Helm chart runs. Its image has the runtime and the monitor beside it.
package main

import (
	"context"
	"errors"
	"flag"
	"hardened/internal/layout"
	"log"
	"os/signal"
	"syscall"
)

func main() {
	log.SetFlags(0)
	var n node
	flag.StringVar(&n.name, "node", "", "the node's `NAME` in the cluster")
	flag.StringVar(&n.binDir, "bin-dir", "/usr/local/bin", "put the programs in the node's `DIR`")
	flag.StringVar(&n.engineConfig, "engine-config", usualConfig, "containerd's config is the node's `FILE`")
	flag.StringVar(&n.restart, "restart", usualRestart, "the shell `COMMAND` that restarts containerd on the node")
	config := flag.String("config", "", "give the node the config in `FILE`")
	memory := flag.String("memory", "", "the `QUANTITY` that a container without a memory limit gets")
	owner := flag.String("owner", "", "the `NAME` of the admission policy, with which the default limits are deleted")
	secrets := secretSync{to: layout.ConfigDir + "/secrets"}
	flag.StringVar(&secrets.from, "secret", "", "give the node the keys of the Secret that is mounted at `DIR`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	var err error
	switch flag.Arg(0) {
	case "install":
		err = setUpNode(ctx, n, *config)
	case "limit":
		keepDefaultLimits(ctx, *owner, *memory)
	case "write-secrets":
		err = secrets.once()
	case "keep-secrets":
		secrets.keep(ctx)
	case "wait":
		<-ctx.Done() // a DaemonSet's pod may not end
	default:
		err = errors.New("usage: installer [options] install|limit|write-secrets|keep-secrets|wait")
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func setUpNode(ctx context.Context, n node, configFile string) error {
	files, err := readPayload(configFile)
	if err != nil {
		return err
	}
	current, err := awaitNode(ctx, n.name, nil)
	if err != nil {
		return err
	}
	n = n.running(current.Status.NodeInfo)
	var handlers []string
	err = onNode(func() (err error) {
		handlers, err = n.install(files)
		return err
	})
	if err != nil {
		return err
	}
	return labelNode(ctx, n.name, handlers)
}
