package enginenames

import (
	"hardened/internal/jsonfile"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// predefined are the networks on which Docker resolves no names.
var predefined = []string{"bridge", "host", "none"}

// IsPeer reports whether a name is that of a container on one of the same user-defined networks, this one included.
// Docker's resolver forwards any other name. It forwards a stopped peer's too, but the container has not chosen that.
// The name must be sent on as it is given here, since the case of a network's name and of a link's counts.
func (stores Stores) IsPeer(id, name string) bool {
	name = strings.TrimSuffix(name, ".")
	for _, store := range stores {
		if store.isDocker() && store.isPeer(id, name) {
			return true
		}
	}
	return false
}

func (s Store) isPeer(id, name string) bool {
	all := s.dockerContainers()
	if _, exists := all[id]; exists && len(all[id].NetworkSettings.Networks) == 0 {
		id = s.networkOwner(id)
	}
	for network, own := range all[id].NetworkSettings.Networks {
		if slices.Contains(predefined, network) {
			continue
		}
		short := strings.TrimSuffix(name, "."+network)
		wanted := []string{own.follow(name), own.follow(short)}
		for _, other := range all {
			endpoint, isOn := other.NetworkSettings.Networks[network]
			if isOn && hasAnyOf(other.namesOn(endpoint), wanted) {
				return true
			}
		}
	}
	return false
}

// networkOwner returns the container whose network another has joined, if any.
func (s Store) networkOwner(id string) string {
	var settings struct{ NetworkMode string }
	_ = jsonfile.Read(filepath.Join(string(s), id, "hostconfig.json"), &settings)
	return strings.TrimPrefix(settings.NetworkMode, "container:")
}

// follow returns the target of a link, and any other name as it is.
func (e Endpoint) follow(name string) string {
	for _, link := range e.Links {
		if target, alias, _ := strings.Cut(link, ":"); alias == name {
			return target
		}
	}
	return name
}

// namesOn does not go by Docker 26's own list, DNSNames, which misses a rename.
func (c DockerContainer) namesOn(endpoint Endpoint) []string {
	const shortID = 12
	names := append([]string{c.id[:min(len(c.id), shortID)], c.Config.Hostname}, endpoint.Aliases...)
	if !c.NetworkSettings.IsAnonymousEndpoint {
		names = append(names, c.Name)
	}
	return names
}

func hasAnyOf(names, wanted []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && slices.ContainsFunc(wanted, func(w string) bool { return strings.EqualFold(name, w) })
	})
}

// recent has each store's containers as they were last read. No map in it is changed once it is stored.
var recent sync.Map // of Store to map[string]savedContainer

type savedContainer struct {
	DockerContainer
	file os.FileInfo
}

// dockerContainers reads only the files that Docker has replaced since the last call.
func (s Store) dockerContainers() map[string]savedContainer {
	stored, _ := recent.Load(s)
	before, _ := stored.(map[string]savedContainer)
	folders, _ := os.ReadDir(string(s))
	now := make(map[string]savedContainer, len(folders))
	for _, folder := range folders {
		id := folder.Name()
		file, err := os.Stat(filepath.Join(string(s), id, dockerFile))
		if err != nil {
			continue
		}
		saved := before[id]
		if !isUnchanged(saved.file, file) {
			saved = savedContainer{s.Docker(id), file}
		}
		if saved.Name != "" {
			now[id] = saved
		}
	}
	recent.Store(s, now)
	return now
}

func isUnchanged(old, now os.FileInfo) bool {
	return os.SameFile(old, now) && old.ModTime().Equal(now.ModTime()) && old.Size() == now.Size()
}
