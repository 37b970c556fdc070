package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"strings"
	"testing"
)

// fixture is a log of version 1, as the monitor wrote it. Later releases must read it unchanged.
const fixture = "testdata/v1"

func TestVersion1LogOpensWhole(t *testing.T) {
	if _, entries, err := audit.Verify(fixture); err != nil || entries == 0 {
		t.Fatalf("%d entries: %v", entries, err)
	}
	for line, err := range audit.Backward(fixture) {
		if err != nil {
			t.Fatal(err)
		}
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&record.Entry{}); err != nil {
			t.Errorf("%v: %s", err, line)
		}
	}
}

func TestWhyFindsTheRightContainer(t *testing.T) {
	none := func(string) ([]record.Report, error) { return nil, nil }
	for query, want := range map[string]string{
		"ab01":         "ab01 exited: exited with code 4", // the newer of two
		"ab02":         "ab02 policy_violation: called iopl",
		"ref":          "refused refused: refused memory of 9TiB",
		"team/web":     "cd01 exited", // not the pod's pause container
		"team/web/app": "cd01 exited",
		"":             "open monitor_lost",
		"ab":           `"ab" begins the ids of 2 containers`,
		"app":          `no record of a container "app"`,
		"exited":       "no record",
	} {
		report, err := why(fixture, query, none)
		got := fmt.Sprintf("%s %s: %s", report.ID, report.Verdict, report.Reason)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
	if _, err := why(t.TempDir()+"/none", "", none); !errors.Is(err, ErrNoRecord) {
		t.Errorf("on a new node: %v", err)
	}
}

func TestARunningContainerIsFoundWithOrWithoutItsCreation(t *testing.T) {
	for _, id := range []string{"open", "rotated-away"} {
		report, err := why(fixture, id, func(string) ([]record.Report, error) {
			return []record.Report{record.NewReport(record.Container{ID: id}, record.Running, "")}, nil
		})
		if err != nil || report.Verdict != record.Running {
			t.Errorf("%s: %+v, %v", id, report, err)
		}
	}
}

func TestReportHasThePromisedFields(t *testing.T) {
	report, err := why(fixture, "ab02", func(string) ([]record.Report, error) { return nil, nil })
	text, _ := json.Marshal(report)
	for _, field := range strings.Fields(`id profile verdict reason exit_code risk indicators pattern severity evidence
		denials kind what count hint usage wall_ms cpu_ms memory_peak_bytes disk_written_bytes`) {
		if err != nil || !bytes.Contains(text, []byte(`"`+field+`":`)) {
			t.Errorf("no %s in %s (%v)", field, text, err)
		}
	}
}
