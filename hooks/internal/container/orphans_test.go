package container

import (
	"hardened/internal/jsonfile"
	"testing"
)

func TestVersion1RegistrationOpensWhole(t *testing.T) {
	var r registration
	err := jsonfile.Read("../../monitor/testdata/registration-v1.json", &r)
	if err != nil || r.Version != 1 || r.Container.ID != "open" || r.Cgroup == "" || r.CgroupID == 0 || r.InitPID == 0 {
		t.Errorf("got %+v, %v", r, err)
	}
}
