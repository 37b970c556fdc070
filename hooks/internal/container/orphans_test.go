package container

import "testing"

func TestVersion1RegistrationOpensWhole(t *testing.T) {
	r, err := readRegistration("../../monitor/testdata/registration-v1.json")
	if err != nil || r.Version != 1 || r.Container.ID != "open" || r.Cgroup == "" || r.CgroupID == 0 || r.InitPID == 0 {
		t.Errorf("got %+v, %v", r, err)
	}
}
