package peers

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/node/enginenames"
	"hardened/policy"
	"os"
	"path/filepath"
	"testing"
)

// storeOf writes Docker's files for an application that depends on two services, and for another project's database.
func storeOf(t *testing.T) enginenames.Stores {
	const format = `{"Name": "/%s-%s-1", "NetworkSettings": {"Networks": {%[1]q: {"Aliases": [%[2]q]}}},
		"Config": {"ExposedPorts": {%q: {}}, "Labels": {
			"com.docker.compose.project": %[1]q, "com.docker.compose.depends_on": %[4]q}}}`
	store := filepath.Join(t.TempDir(), "containers")
	for id, config := range map[string]string{
		"app":   fmt.Sprintf(format, "shop", "app", "8000/tcp", "db:service_healthy:false,cache:service_started:false"),
		"db":    fmt.Sprintf(format, "shop", "db", "5432/tcp", ""),
		"cache": fmt.Sprintf(format, "shop", "cache", "6379/tcp", ""),
		"other": fmt.Sprintf(format, "blog", "db", "3306/tcp", ""),
	} {
		if err := os.MkdirAll(filepath.Join(store, id), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(store, id, "config.v2.json"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return enginenames.Stores{enginenames.Store(store)}
}

func TestALookUpOfAPeerGetsItsPorts(t *testing.T) {
	caller := policy.Caller{Kind: policy.ComposeCaller, Image: "shop", Service: "shop/app"}
	profile := policy.Profile{Name: "default", Origin: policy.Origin{Caller: caller, DropIn: "exceptions.toml"}}
	profile.Network.Mode = policy.NetworkAllowlist
	for _, c := range []struct{ id, host, want, allow string }{
		{"app", "db", `["db:5432", "cache:6379"]` + "\n" + `network.unchecked = ["db", "cache"]`, "db:5432"},
		{"removed", "db", `["db:5432"]` + "\n" + `network.unchecked = ["db"]`, "db:5432"},
		{"app", "blog-db-1", `["blog-db-1"]`, "blog-db-1"},
		{"app", "www.example", `["www.example"]`, "www.example"},
	} {
		fix := profile.FixFor(policy.Attempt{Code: codes.Lookup, Subject: c.host})
		report := record.Report{Container: record.Container{ID: c.id}, Caller: caller}
		report.Denials = []record.Denial{{Code: codes.Lookup, Subject: c.host, Fix: fix.Value()}}
		Complete(&report, storeOf(t))
		fix = report.Denials[0].Fix.Get()
		want := `[[exceptions.default."service:shop/app"]]` + "\nnetwork.allow = " + c.want + "\n"
		if got := policy.DropIn([]*policy.Fix{fix}); got != want || fix.Allow != c.allow {
			t.Errorf("%s looked up %s, and is offered %s and:\n%s", c.id, c.host, fix.Allow, got)
		}
	}
}
