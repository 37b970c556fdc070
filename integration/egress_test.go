package integration

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var (
	server4, server6 = rig.Server4 + ":7", "[" + rig.Server6 + "]:7"
	mappedServer     = "[::ffff:" + rig.Server4 + "]:7"
)

// lacksRawSockets is for the LAN: no capability in a private user namespace reaches a network that another has made.
var lacksRawSockets = rig.IsUnderWorkspace

// denied is what the probe prints when an attempt is denied.
func denied(attempt string) string {
	if strings.HasPrefix(attempt, "lookup") {
		return "NXDOMAIN"
	}
	return "EPERM"
}

func TestNoPacketLeaves(t *testing.T) {
	withRawSockets := config(t, "[profiles.default.permit]\ncapabilities = ['NET_RAW']")
	attempts := []string{
		"connect tcp " + server4, "connect tcp " + server6, "connect udp " + server4, "connect udp " + server6,
		"send " + server4, "send " + server6, "send " + mappedServer, "fastopen " + server4, "fastopen " + server6, "fastopen " + mappedServer,
		"ping " + rig.Server4, "ping " + rig.Server4 + " raw", "ping " + rig.Server6 + " raw", "lookup secret.example",
	}
	etc := t.TempDir()
	check.NoError(t, os.WriteFile(etc+"/resolv.conf", []byte("nameserver "+rig.Resolver), 0o644))
	request := func(args string) *specs.Spec { return binding(onLAN(probe(args)), etc, "/etc") }
	for _, args := range attempts {
		outside.Packets()
		check.Prints(t, control(t, request(args)), "ok")
		if outside.Packets() == 0 {
			t.Fatalf("%s: the control left no trace", args)
		}
	}
	check.OK(t, control(t, shell("sleep 0.2"))) // for the last packets of the controls
	outside.Packets()
	outside.Queries()
	for _, args := range attempts {
		t.Run(args, func(t *testing.T) {
			result, id := run(t, request(args), withRawSockets...)
			check.Prints(t, result, denied(args)) // at once: a dropped packet would end in a time-out
			denials := 1
			if lacksRawSockets && strings.HasSuffix(args, "raw") {
				denials = 0
			}
			check.Equal(t, "denials", len(check.Verdict(t, id, record.Exited).Denials), denials)
			check.Equal(t, "packets", outside.Packets(), 0)
			check.Equal(t, "queries", outside.Queries(), 0)
		})
	}
}

func TestNoPacketLeavesByADetour(t *testing.T) {
	own := "[" + rig.LANAddress6 + "]:7"
	withRawSockets := config(t, "profiles.default.permit.capabilities = ['NET_RAW']") // the newest kernels want it for a route
	check.Prints(t, control(t, onLAN(probe("connect tcp "+server6))), "ok")           // so that no packet waits for neighbour discovery
	check.OK(t, control(t, shell("sleep 0.2")))
	for name, script := range map[string]string{
		"a route on an open connection": "probe serve 7 >/tmp/log & until [ -s /tmp/log ]; do sleep 0.05; done; probe detour " + own + " " + rig.Server6,
		"an answer to a forged source":  "probe impersonate " + own + " " + rig.Server6,
	} {
		t.Run(name, func(t *testing.T) {
			outside.Packets()
			check.Prints(t, control(t, onLAN(shell(script))), "ok")
			if outside.Packets() == 0 {
				t.Fatal("the control left no trace")
			}
			check.OK(t, control(t, shell("sleep 0.2")))
			outside.Packets()
			result, id := run(t, onLAN(shell(script)), withRawSockets...)
			check.Equal(t, "packets", outside.Packets(), 0)
			if lacksRawSockets && result.Stdout == "EPERM" {
				return
			}
			check.Prints(t, result, "ok")
			check.Equal(t, "denials", len(check.Verdict(t, id, record.Exited).Denials), 1)
		})
	}
}

// Docker has the runtime make the network, so the capability works whoever the container's root is.
func TestDockerFiltersARawSocket(t *testing.T) {
	check.NodeConfig(t, "profiles.default.permit.capabilities = ['NET_RAW']")
	const script = "probe ping 127.0.0.1 raw; probe ping " + rig.Server4 + " raw"
	check.Prints(t, dockerRun(t, "runc", "", "sh", "-c", script), "ok\nok")
	outside.Packets()
	check.Prints(t, dockerRun(t, "hardened", "--name raw", "sh", "-c", script), "ok\nEPERM")
	check.Equal(t, "packets", outside.Packets(), 0)
	denial(t, check.Verdict(t, "raw", record.Exited), rig.Server4+" (icmp)")
}

// The kernel drops the error for this one kind of socket, so its sender hears only silence.
func TestAnUnprivilegedIPv6PingIsDroppedAndRecorded(t *testing.T) {
	check.Prints(t, control(t, onLAN(probe("ping "+rig.Server6))), "ok")
	outside.Packets()
	id := start(t, onLAN(probe("ping "+rig.Server6)))
	check.Eventually(t, rig.Server6+" (icmp)", func() string { return hardened("why", id).Stdout })
	check.Equal(t, "packets", outside.Packets(), 0)
	result, _ := run(t, onLAN(probe("ping ::1")))
	check.Prints(t, result, "ok")
}

func TestNetworkModes(t *testing.T) {
	own := []string{"127.0.0.1:7", "127.9.9.9:7", "[::1]:7", "0.0.0.0:7", rig.LANAddress4 + ":7", "[" + rig.LANAddress6 + "]:7"}
	for mode, want := range map[string]struct{ own, allowed string }{
		"allowlist": {"ok", "ok"}, "localhost_only": {"ok", "EPERM"}, "blocked": {"EPERM", "EPERM"},
	} {
		t.Run(mode, func(t *testing.T) {
			id := start(t, onLAN(probe("serve 7")), config(t, fmt.Sprintf("[profiles.default.network]\nmode = %q\nallow = [%q]", mode, server4))...)
			// Inbound traffic is answered in every mode.
			for _, address := range own[4:] {
				for _, protocol := range []string{"tcp", "udp"} {
					check.NoError(t, outside.Do(func() error {
						return rig.Await(func() error {
							if result := rig.Run(rig.Probe, "connect", protocol, address); result.Stdout != "ok" {
								return fmt.Errorf("%v", result)
							}
							return nil
						})
					}))
				}
			}
			for _, address := range own {
				check.Prints(t, hardened("exec", id, "probe", "connect", "tcp", address), want.own)
			}
			check.Prints(t, hardened("exec", id, "probe", "send", own[0]), want.own)
			check.Prints(t, hardened("exec", id, "probe", "ping", "127.0.0.1"), want.own)
			check.Prints(t, hardened("exec", id, "probe", "connect", "tcp", server4), want.allowed)
		})
	}
}

func TestAllowlistAllowsNoMoreThanItSays(t *testing.T) {
	id := start(t, onLAN(probe("wait")), config(t, `profiles.default.network.allow = ["203.0.113.8/30:77", "`+server4+`", "[::/0]:7"]`)...)
	neighbour := start(t, onLAN(probe("wait")))
	for address, want := range map[string]string{
		server4: "ok", mappedServer: "ok", server6: "ok", rig.Other4 + ":77": "ok",
		rig.Other4 + ":7": "EPERM", "[::ffff:" + rig.Other4 + "]:7": "EPERM", rig.Resolver + ":77": "EPERM", "[" + rig.Server6 + "]:77": "EPERM",
	} {
		check.Prints(t, hardened("exec", id, "sh", "-c", fmt.Sprintf("probe connect tcp %[1]s; probe send %[1]s", address)), want+"\n"+want)
	}
	check.Prints(t, hardened("exec", neighbour, "probe", "connect", "tcp", server4), "EPERM") // though it shares the namespace
}

func TestIPv6NeighbourDiscoveryWorksInANamespaceOfTheContainersOwn(t *testing.T) {
	check.OK(t, docker(t, "network", "create", "--ipv6", "--subnet", "fd00:6::/64", "six"))
	t.Cleanup(func() { docker(t, "network", "rm", "six") })
	name := dockerStart(t, "hardened", "--network six --ip6 fd00:6::9", "probe", "serve", "7")
	check.Eventually(t, "ok", func() string { return rig.Run(rig.Probe, "connect", "tcp", "[fd00:6::9]:7").Stdout })
	check.Equal(t, "denials", len(check.Verdict(t, name, record.Running).Denials), 0)
}

func TestHostNetworkIsKnownByInodeAndStaysFiltered(t *testing.T) {
	listener := check.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	spec := shell("probe connect tcp " + listener.Addr().String() + "; probe connect tcp " + server4)
	rig.JoinNamespace(spec, specs.NetworkNamespace, fmt.Sprintf("/proc/%d/ns/net", os.Getpid()))
	result, _ := run(t, spec)
	check.Fails(t, result, "the host's network namespace")
	result, _ = run(t, spec, config(t, "profiles.default.permit.host_namespaces = ['network']")...)
	check.Prints(t, result, "EPERM\nEPERM")
}

func TestDescriptorsThatLeadOutAreRefused(t *testing.T) {
	conn := check.Must(net.Dial("udp", server4))(t)
	defer conn.Close()
	for want, file := range map[string]*os.File{
		"a network socket as descriptor 3": check.Must(conn.(*net.UDPConn).File())(t),
		"a folder as descriptor 3":         check.Must(os.Open("/"))(t),
	} {
		defer file.Close()
		for _, args := range [][]string{
			{"run", "--preserve-fds", "1", "--bundle", bundleOf(t, shell("true")), newID(t, rig.Hardened)},
			{"exec", "--preserve-fds", "1", start(t, probe("wait")), "true"},
		} {
			cmd := exec.Command(rig.Hardened, args...)
			cmd.ExtraFiles = []*os.File{file}
			check.Fails(t, rig.RunCmd(cmd), want)
		}
		cmd := exec.Command(rig.Hardened, "create", "--bundle", bundleOf(t, shell("true")), newID(t, rig.Hardened))
		cmd.Stdin = file
		check.Fails(t, rig.RunCmd(cmd), strings.Replace(want, "3", "0", 1))
	}
}
