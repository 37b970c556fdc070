package enginenames

import (
	"hardened/internal/jsonfile"
	"hardened/policy"
	"path/filepath"
	"strings"
)

// DockerContainer is what Docker keeps of a container and does not send.
type DockerContainer struct {
	Name   string
	Config struct {
		Image  string
		Labels map[string]string
	}
}

// Docker reads a container's file in Docker's store.
func (s Store) Docker(id string) (container DockerContainer) {
	_ = jsonfile.Read(filepath.Join(string(s), id, "config.v2.json"), &container)
	container.Name = strings.TrimPrefix(container.Name, "/")
	return container
}

const composeLabel = "com.docker.compose."

// Caller says who asked for the container. It is zero if Docker has no such container.
func (c DockerContainer) Caller() policy.Caller {
	if c.Name == "" {
		return policy.Caller{}
	}
	caller := policy.Caller{Kind: policy.DockerCaller, Image: c.Config.Image}
	if c.Config.Labels[composeLabel+"config-hash"] != "" {
		caller.Kind = policy.ComposeCaller
	}
	// An image can carry these labels, but it cannot choose the name that Compose makes of them.
	project, service := c.Config.Labels[composeLabel+"project"], c.Config.Labels[composeLabel+"service"]
	for _, separator := range []string{"-", "_"} {
		rest, isNamedSo := strings.CutPrefix(c.Name, project+separator+service+separator)
		isReplica := strings.Trim(rest, "0123456789") == "" || strings.HasPrefix(rest, "run"+separator)
		if isNamedSo && isReplica && project != "" && service != "" {
			caller.Service = project + "/" + service
		}
	}
	return caller
}
