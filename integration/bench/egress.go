package main

import (
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	egressRounds     = 61
	connectsPerRound = 50
	downloadMiB      = 256
	sourcePort       = "19"
	sinkPort         = "9"
	connectTarget    = time.Millisecond
)

// route is one way from a container to the outside's server.
type route struct {
	name, runtime, id, host string
	// target is the share of the direct throughput that it should keep.
	target                       float64
	connects, downloads, uploads samples
}

// benchEgress has the routes take turns, in an order that is shuffled for each round.
func benchEgress(root string, _ int) error {
	routes := []*route{
		{name: "direct, under runc", runtime: rig.Runc, id: "direct", host: rig.Server4},
		{name: "a rule by address", runtime: rig.Hardened, id: "by-address", host: rig.Server4, target: 0.95},
		{name: "a rule by name", runtime: rig.Hardened, id: "by-name", host: "bench.example", target: 0.70},
		// It shows how far two equal routes differ by chance.
		{name: "direct again", runtime: rig.Runc, id: "again", host: rig.Server4},
	}
	if err := setUpRoutes(root, routes); err != nil {
		return err
	}
	shuffler := rand.New(rand.NewPCG(1, 1))
	for range egressRounds {
		for _, i := range shuffler.Perm(len(routes)) {
			r := routes[i]
			if err := errors.Join(
				r.measure(&r.connects, "connects", rig.EchoPort, connectsPerRound),
				r.measure(&r.downloads, "download", sourcePort, downloadMiB),
				r.measure(&r.uploads, "upload tcp", sinkPort, downloadMiB<<20),
			); err != nil {
				return err
			}
		}
	}
	fmt.Printf("\nto a server in another namespace: %d rounds of %d connections with one echo each, and of %d MiB each way\n", egressRounds, connectsPerRound, downloadMiB)
	for _, r := range routes {
		connect, download := r.connects.percentile(50), r.downloads.percentile(50)
		fmt.Printf("  %-20s %5d µs %6.0f MiB/s", r.name, connect.Microseconds(), downloadMiB/download.Seconds())
		if r.target > 0 {
			extra, share := connect-routes[0].connects.percentile(50), float64(routes[0].downloads.percentile(50))/float64(download)
			fmt.Printf("   %+d µs (under %v: %s)   %.0f%% (at least %.0f%%: %s)", extra.Microseconds(), connectTarget, verdict(extra < connectTarget), 100*share, 100*r.target, verdict(share >= r.target))
		}
		upload, direct := r.uploads.percentile(50), routes[0].uploads.percentile(50)
		fmt.Printf("   up: %.0f MiB/s, %.0f%%\n", downloadMiB/upload.Seconds(), 100*float64(direct)/float64(upload))
	}
	return benchGateMemory(routes[1])
}

func setUpRoutes(root string, routes []*route) error {
	outside, outsideErr := rig.NewOutside()
	lan, lanErr := rig.NewLAN()
	if err := errors.Join(outsideErr, lanErr); err != nil {
		return err
	}
	allow := "[profiles.default]\nlimits.upload = '1 TiB'\nnetwork.allow = ["
	for _, port := range []string{rig.EchoPort, sourcePort, sinkPort} {
		allow += fmt.Sprintf(`"%s:%s", "bench.example:%[2]s", `, rig.Server4, port)
	}
	allow += "]"
	spec := rig.NewSpec(root, "probe", "wait")
	rig.JoinNamespace(spec, specs.NetworkNamespace, lan.Path)
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: "/etc/resolv.conf", Destination: "/etc/resolv.conf", Options: []string{"bind", "ro"}})
	bundle, err := rig.WriteBundle(spec)
	problems := []error{err, os.MkdirAll(layout.ConfigDir, 0o755), os.WriteFile(layout.ConfigFile, []byte(allow), 0o644), outside.Serve(sourcePort, pour)}
	problems = append(problems, outside.Serve(sinkPort, discard))
	outside.StopCounting()
	for _, r := range routes {
		problems = append(problems, rig.Run(r.runtime, "run", "--detach", "--bundle", bundle, r.id).Err())
	}
	return errors.Join(problems...)
}

func pour(conn *net.TCPConn) {
	for block := make([]byte, 128<<10); ; {
		if _, err := conn.Write(block); err != nil {
			return
		}
	}
}

func discard(conn *net.TCPConn) {
	for block := make([]byte, 128<<10); ; {
		if _, err := conn.Read(block); err != nil {
			return
		}
	}
}

func (r *route) measure(into *samples, probe, port string, amount int) error {
	command := fmt.Sprintf("exec %s probe %s %s:%s %d", r.id, probe, r.host, port, amount)
	result := rig.Run(r.runtime, strings.Fields(command)...)
	nanoseconds, err := strconv.ParseInt(strings.TrimSuffix(result.Stdout, "\nok"), 10, 64)
	if err != nil {
		return errors.New(result.String())
	}
	*into = append(*into, time.Duration(nanoseconds))
	return nil
}

// benchGateMemory takes a container that has used no name yet, and has it make one connection by name.
func benchGateMemory(r *route) error {
	gates := func() []string { return strings.Fields(rig.Run("pgrep", "-f", "^hardenedd gate "+r.id+"$").Stdout) }
	before := len(gates())
	if result := rig.Run(r.runtime, "exec", r.id, "probe", "connect", "tcp", "bench.example:"+rig.EchoPort); result.Stdout != "ok" || len(gates()) != 1 {
		return errors.New(result.String())
	}
	private := memoryOf(gates()[0], privateMemory...)
	fmt.Printf("\ngates of a container that has used no name: %d\nprivate memory of an idle gate, after one connection: %.1f MiB; the target is about 5\n", before, private)
	return nil
}
