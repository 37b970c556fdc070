package enginenames

import (
	"fmt"
	"hardened/internal/jsonfile"
	"hardened/policy"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// DockerContainer is what Docker keeps of a container and does not send.
type DockerContainer struct {
	Name   string
	Config struct {
		Image        string
		Hostname     string
		Labels       map[string]string
		ExposedPorts map[string]struct{}
	}
	State           struct{ Pid int }
	NetworkSettings struct {
		Networks map[string]Endpoint
		// IsAnonymousEndpoint means that Docker 20.10 made the name up, and so does not resolve it.
		IsAnonymousEndpoint bool
	}

	id           string
	hasNoNetwork bool
}

// Endpoint is a container's place on one network.
type Endpoint struct {
	Aliases []string
	// Links are each "TARGET:ALIAS", and only this container can look such an alias up.
	Links []string
}

const dockerFile = "config.v2.json"

// Docker reads a container's file in Docker's store.
func (s Store) Docker(id string) DockerContainer {
	container := s.readDocker(id)
	networks := container.NetworkSettings.Networks
	if len(networks) == 0 && container.Name != "" {
		networks = s.readDocker(s.networkOwner(id)).NetworkSettings.Networks
	}
	_, isOnNone := networks["none"]
	container.hasNoNetwork = isOnNone || len(networks) == 0
	return container
}

func (s Store) readDocker(id string) DockerContainer {
	container := DockerContainer{id: id}
	_ = jsonfile.Read(filepath.Join(string(s), id, dockerFile), &container)
	container.Name = strings.TrimPrefix(container.Name, "/")
	return container
}

// DockerContainers returns all that Docker has, by id.
func (stores Stores) DockerContainers() map[string]DockerContainer {
	containers := map[string]DockerContainer{}
	for _, store := range stores {
		if !store.isDocker() {
			continue
		}
		for id, saved := range store.dockerContainers() {
			containers[id] = saved.DockerContainer
		}
	}
	return containers
}

const composeLabel = "com.docker.compose."

// Caller says who asked for the container. It is zero if Docker has no such container.
func (c DockerContainer) Caller() policy.Caller {
	if c.Name == "" {
		return policy.Caller{}
	}
	caller := policy.Caller{Kind: policy.DockerCaller, Image: c.Config.Image, HasNoNetwork: c.hasNoNetwork}
	if c.Config.Labels[composeLabel+"config-hash"] != "" {
		caller.Kind = policy.ComposeCaller
	}
	// An image can carry these labels, but it cannot choose the name that Compose makes of them.
	project, service := c.Project(), c.Config.Labels[composeLabel+"service"]
	for _, separator := range []string{"-", "_"} {
		rest, isNamedSo := strings.CutPrefix(c.Name, project+separator+service+separator)
		isReplica := strings.Trim(rest, "0123456789") == "" || strings.HasPrefix(rest, "run"+separator)
		if isNamedSo && isReplica && project != "" && service != "" {
			caller.Service = project + "/" + service
		}
	}
	return caller
}

// Project names the Compose project that the container claims to be in.
func (c DockerContainer) Project() string { return c.Config.Labels[composeLabel+"project"] }

// DependsOn lists the services in its depends_on.
func (c DockerContainer) DependsOn() (services []string) {
	for entry := range strings.SplitSeq(c.Config.Labels[composeLabel+"depends_on"], ",") {
		service, _, _ := strings.Cut(entry, ":")
		services = append(services, service)
	}
	return services
}

// SharesNetwork reports whether two containers are on one of Docker's networks.
func (c DockerContainer) SharesNetwork(other DockerContainer) bool {
	for name := range c.NetworkSettings.Networks {
		if _, isShared := other.NetworkSettings.Networks[name]; isShared {
			return true
		}
	}
	return false
}

// IsCalled reports whether Docker's resolver knows the container by a name.
func (c DockerContainer) IsCalled(host string) bool {
	for _, endpoint := range c.NetworkSettings.Networks {
		if hasAnyOf(c.namesOn(endpoint), []string{host}) {
			return true
		}
	}
	return false
}

// Ports returns the TCP ports on which others can reach the container now, or else those that it exposes.
func (c DockerContainer) Ports() []int {
	var ports []int
	for _, table := range []string{"tcp", "tcp6"} {
		sockets, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", c.State.Pid, table))
		ports = append(ports, listening(string(sockets))...)
	}
	if len(ports) > 0 {
		return ports
	}
	for exposed := range c.Config.ExposedPorts {
		if port, err := strconv.Atoi(strings.TrimSuffix(exposed, "/tcp")); err == nil {
			ports = append(ports, port)
		}
	}
	return ports
}

// listening reads /proc/net/tcp, which has each 32 bits of an address in little-endian hex.
func listening(table string) (ports []int) {
	const listenState, ipv6Loopback = "0A", "00000000000000000000000001000000"
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] != listenState {
			continue
		}
		address, hexPort, _ := strings.Cut(fields[1], ":")
		isLoopback := address == ipv6Loopback || strings.HasSuffix(address, "7F")
		if port, err := strconv.ParseUint(hexPort, 16, 16); err == nil && !isLoopback {
			ports = append(ports, int(port))
		}
	}
	return ports
}
