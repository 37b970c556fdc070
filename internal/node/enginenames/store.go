// Package enginenames reads containers' names from the files of their engines.
// An engine does not tell the runtime of a new name, and most do not tell it the first.
package enginenames

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// Store is the folder in which one engine keeps its containers' names:
//
//	Docker   ROOT/containers, with ID/config.v2.json
//	Podman   ROOT/DRIVER-containers, with containers.json and volatile-containers.json
//	nerdctl  ROOT/names/NAMESPACE, with a file for each name that holds the id
//
// What cannot be read has no names.
type Store string

func (s Store) isNerdctl() bool { return filepath.Base(filepath.Dir(string(s))) == "names" }
func (s Store) isDocker() bool  { return !s.isNerdctl() && filepath.Base(string(s)) == "containers" }

// Name returns the name that a container has now, if the engine has that container.
func (s Store) Name(id string) string {
	if s.isDocker() {
		return s.Docker(id).Name
	}
	return s.Names()[id]
}

// Names returns the name of each of the engine's containers, by id.
func (s Store) Names() map[string]string {
	switch {
	case s.isNerdctl():
		return s.nerdctlNames()
	case s.isDocker():
		return s.dockerNames()
	}
	return s.podmanNames()
}

func (s Store) dockerNames() map[string]string {
	names := map[string]string{}
	for id, container := range s.dockerContainers() {
		names[id] = container.Name
	}
	return names
}

func (s Store) podmanNames() map[string]string {
	names := map[string]string{}
	for _, list := range []string{"containers.json", "volatile-containers.json"} {
		var containers []struct {
			ID    string
			Names []string
		}
		content, _ := os.ReadFile(filepath.Join(string(s), list))
		_ = json.Unmarshal(content, &containers)
		for _, container := range containers {
			if len(container.Names) > 0 {
				names[container.ID] = container.Names[0]
			}
		}
	}
	return names
}

func (s Store) nerdctlNames() map[string]string {
	names := map[string]string{}
	files, _ := os.ReadDir(string(s))
	for _, file := range files {
		if id, err := os.ReadFile(filepath.Join(string(s), file.Name())); err == nil && len(id) > 0 {
			names[string(id)] = file.Name()
		}
	}
	return names
}
