package monitor

import (
	"encoding/json"
	"hardened/hooks/internal/container"
	"hardened/hooks/internal/keeper"
	"hardened/internal/node/monitorapi"
	"strings"
	"testing"
)

func TestWhatTheMonitorDoesNotKnowIsRefusedAtRegistration(t *testing.T) {
	node := container.NewNode(t.TempDir(), nil, new(keeper.Store))
	// A registration that is understood gets as far as the check of its files.
	const understood = "an incomplete registration"
	for _, c := range []struct {
		version         int
		isolation, need string
		want            string
	}{
		{2, "", "", understood},
		{3, "gvisor", "", understood},
		{4, "", "gate", understood},
		{1, "", "", "the runtime version 1"},
		{monitorapi.Version + 1, "", "", "hardenedd --replace"},
		{3, "teleport", "", `the isolation "teleport"`},
		{4, "", "mind-reading", `the feature "mind-reading"`},
	} {
		request := monitorapi.Request{Version: c.version, Operation: monitorapi.Register, Token: "token"}
		registration := `{"profile": {"isolation": "` + c.isolation + `"}}`
		if err := json.Unmarshal([]byte(registration), &request.Registration); err != nil {
			t.Fatal(err)
		}
		request.Registration.Needs = strings.Fields(c.need)
		_, err := perform(node, request)
		isUnsupported := request.CheckSupported() != nil
		if err == nil || !strings.Contains(err.Error(), c.want) || isUnsupported == (c.want == understood) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
