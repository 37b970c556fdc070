package hooks

import (
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"hardened/internal/node/enginenames"
	"hardened/policy"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// namedLog has a create and an end of each container, and an engine that now has other names for some.
func namedLog(t *testing.T, fileSize int64) (dir string) {
	t.Helper()
	dir = t.TempDir()
	log, err := audit.Open(dir)
	must(t, err)
	defer log.Close()
	must(t, log.SetRetention(policy.Audit{FileSize: fileSize}))
	for _, c := range []record.Container{
		{ID: "aa01", Name: "web"},
		{ID: "aa02", Name: "temporary"},
		{ID: "aa03", Name: "db"},
		{ID: "db04", Name: "first"},
		{ID: "aa05", Name: "under-runc"},
		{ID: "cc06", Name: "app", Pod: "team/api"},
		{ID: "cc07", Pod: "team/api"},
		{ID: "cc08", Name: "app", Pod: "team/twin"},
		{ID: "cc09", Name: "app", Pod: "other/twin"},
	} {
		must(t, log.Append(record.Entry{Event: record.EventCreate, Container: &c}))
		c.Name = strings.Replace(c.Name, "first", "last", 1)
		report := record.NewReport(c, record.Exited, "")
		must(t, log.Append(record.Entry{Event: record.EventEnd, Container: &c, Report: &report}))
	}
	store := filepath.Join(t.TempDir(), "names", "default")
	must(t, os.MkdirAll(store, 0o700))
	for name, id := range map[string]string{"web": "aa02", "under-runc": "ffff"} {
		must(t, os.WriteFile(filepath.Join(store, name), []byte(id), 0o600))
	}
	enginenames.Store(store).Remember(dir)
	return dir
}

func TestANameMeansTheContainerThatHasItNow(t *testing.T) {
	for _, fileSize := range []int64{1, 1 << 20} { // with indexes, and without
		dir := namedLog(t, fileSize)
		for query, want := range map[string]struct{ report, entries string }{
			"web":            {"aa02 web exited", "34"},
			"/web":           {"aa02 web exited", "34"},
			"aa02":           {"aa02 web exited", "34"},
			"db":             {"aa03 db exited", "56"},
			"db0":            {"db04 last exited", "78"},
			"last":           {"db04 last exited", "78"},
			"first":          {"db04 last exited", "78"},
			"under-runc":     {"ffff has that name now", ""},
			"api":            {"cc06 app exited", "11121314"},
			"team/api":       {"cc06 app exited", "11121314"},
			"other/twin/app": {"cc09 app exited", "1718"},
			"twin":           {"may mean other/twin or team/twin", "15161718"},
		} {
			report, err := why(dir, query, noneLive)
			got := fmt.Sprint(report.ID, " ", report.Name, " ", report.Verdict)
			if err != nil {
				got = err.Error()
			}
			entries := selected(dir, AuditQuery{Container: query})
			if !strings.Contains(got, want.report) || entries != want.entries {
				t.Errorf("%q in files of %d bytes: got %q and %q, want %q", query, fileSize, got, entries, want)
			}
		}
	}
}

func TestAllowGoesToNoOtherContainer(t *testing.T) {
	dir := namedLog(t, 1)
	var live []record.Report
	for _, c := range []record.Container{
		{ID: "aa02", Name: "temporary"},
		{ID: "db04"},
		{ID: "cc06", Name: "app", Pod: "team/api"},
		{ID: "cc07", Pod: "team/api"},
		{ID: "ee10", Name: "app", Pod: "tenant/db0"},
	} {
		live = append(live, record.NewReport(c, record.Running, ""))
	}
	for query, want := range map[string]string{
		"web": "aa02", "aa": "aa02", "api": "team/api", "team/api": "team/api", "team/api/app": "cc06",
		"temporary": "no running container", "db": "no running container", "": "no running container",
		"cc":  "begins the ids of 2 containers",
		"db0": "may mean db04 or tenant/db0",
	} {
		got, err := onlyRunning(dir, query, live, presentNames(dir))
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want %q", query, got, err, want)
		}
	}
}
