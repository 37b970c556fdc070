package enginenames

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// save replaces a file as Docker does.
func save(tb testing.TB, store Store, id, file, content string) {
	tb.Helper()
	path := filepath.Join(string(store), id, file)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
		tb.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		tb.Fatal(err)
	}
}

func onNetworks(name, networks string) string {
	return fmt.Sprintf(`{"Name": "/%s", "Config": {"Hostname": "%[1]s-host"}, "NetworkSettings": {"Networks": {%s}}}`,
		name, networks)
}

// The files and the answers have the forms that Docker 20.10 and 26 gave.
func TestAPeerIsANameThatDockerAnswersItself(t *testing.T) {
	store := Store(filepath.Join(t.TempDir(), "containers"))
	const up = `{"EndpointID": "e"}`
	for id, content := range map[string]string{
		"me": onNetworks("me", `"plain": {"Links": ["Db:linked", "gone:dangling"]}, "Net": {}, "bridge": {}`),
		"d8fa94669f1f0123": onNetworks("Db", `"plain": {"EndpointID": "e", "Aliases": ["Store.Example"]},
			"Net": {"EndpointID": "e", "Aliases": ["second"]}, "far": {"EndpointID": "e", "Aliases": ["third"]}`),
		"b2f71742c6f00123": `{"Name": "/made_up", "NetworkSettings": {"IsAnonymousEndpoint": true,
			"Networks": {"plain": {"EndpointID": "e"}}}}`,
		"renamed":  onNetworks("new", `"plain": {"EndpointID": "e", "DNSNames": ["old"]}`),
		"stopped":  onNetworks("gone", `"plain": {}`),
		"stranger": onNetworks("stranger", `"far": `+up+`, "bridge": `+up),
		"joiner":   onNetworks("joiner", ""),
		"damaged":  `{"Name": "/dam`,
	} {
		save(t, store, id, dockerFile, content)
	}
	save(t, store, "joiner", "hostconfig.json", `{"NetworkMode": "container:me"}`)
	stores := Stores{"/nowhere/containers", store}
	for want, names := range map[bool]string{
		true: "me db DB db. db-host store.example second second.Net db.plain d8fa94669f1f b2f71742c6f0 new linked " +
			"linked.plain gone dangling",
		false: ". .plain plain second.plain second.net third db.far x.db db.plain.plain d8fa94669f1 made_up old " +
			"stranger joiner dam example.com",
	} {
		for name := range strings.FieldsSeq(names) {
			for _, id := range []string{"me", "joiner"} {
				if stores.IsPeer(id, name) != want {
					t.Errorf("for %s, %s: want %v", id, name, want)
				}
			}
		}
	}
	if stores.IsPeer("unknown", "db") || stores.IsPeer("stranger", "linked") {
		t.Error("a container has another's peers")
	}

	save(t, store, "stopped", dockerFile, onNetworks("back", `"plain": `+up))
	_ = os.RemoveAll(filepath.Join(string(store), "renamed"))
	if !stores.IsPeer("me", "back") || stores.IsPeer("me", "new") {
		t.Error("a change or a removal was missed")
	}
}

func BenchmarkIsPeerAmong200(b *testing.B) {
	store := Store(filepath.Join(b.TempDir(), "containers"))
	for i := range 200 {
		save(b, store, fmt.Sprint(i), dockerFile, onNetworks(fmt.Sprint("c", i), `"net": {"EndpointID": "e"}`))
	}
	for b.Loop() {
		Stores{store}.IsPeer("0", "example.com")
	}
}

func TestACallerSaysWhetherDockerGaveItNoNetwork(t *testing.T) {
	store := Store(filepath.Join(t.TempDir(), "containers"))
	save(t, store, "web", dockerFile, onNetworks("web", `"bridge": {}`))
	save(t, store, "pause", dockerFile, onNetworks("pause", `"none": {}`))
	for _, owner := range []string{"web", "pause", "gone"} {
		save(t, store, "with-"+owner, dockerFile, onNetworks("joiner", ""))
		save(t, store, "with-"+owner, "hostconfig.json", `{"NetworkMode": "container:`+owner+`"}`)
	}
	for id, want := range map[string]bool{
		"web": false, "with-web": false, "pause": true, "with-pause": true, "with-gone": true,
	} {
		if store.Docker(id).Caller().HasNoNetwork != want {
			t.Errorf("%s: want %v", id, want)
		}
	}
}

func TestAContainerIsCalledByEachNameThatItsPeersResolve(t *testing.T) {
	store := Store(filepath.Join(t.TempDir(), "containers"))
	save(t, store, "d8fa94669f1f0123", dockerFile, onNetworks("db", `"plain": {"Aliases": ["store"]}`))
	container := Stores{store}.DockerContainers()["d8fa94669f1f0123"]
	for name := range strings.FieldsSeq("DB store db-host d8fa94669f1f other") {
		if container.IsCalled(name) != (name != "other") {
			t.Errorf("wrong for %s", name)
		}
	}
}
