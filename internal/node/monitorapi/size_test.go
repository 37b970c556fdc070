package monitorapi

import (
	"hardened/policy"
	"strings"
	"testing"
)

func TestACallersNamesAreClipped(t *testing.T) {
	long := strings.Repeat("x", 100*MaxText)
	profile := &policy.Profile{}
	profile.Origin.Caller = policy.Caller{Image: long, Service: long, Namespace: long}
	got := Request{Registration: &Registration{Profile: profile}}.Clipped().Registration.Profile.Origin.Caller
	if size := len(got.Image + got.Service + got.Namespace); size > 4*MaxText {
		t.Errorf("they have %d bytes", size)
	}
	if profile.Origin.Caller.Namespace != long {
		t.Error("the runtime's own profile has changed")
	}
}
