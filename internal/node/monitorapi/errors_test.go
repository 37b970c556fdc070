package monitorapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/policy"
	"slices"
	"testing"
)

func acrossTheSocket(t *testing.T, sent Response) error {
	t.Helper()
	var received Response
	content, err := json.Marshal(sent)
	if err := errors.Join(err, json.Unmarshal(content, &received)); err != nil {
		t.Fatal(err)
	}
	return received.err()
}

func TestAnErrorKeepsItsKindAndItsText(t *testing.T) {
	for sent, want := range map[error]bool{
		fmt.Errorf("wrapped: %w", ErrUnknownContainer): true,
		EndedError("its relay is gone"):                true,
		unsupported("too new"):                         false,
		errors.New("plain"):                            false,
	} {
		got := acrossTheSocket(t, Failure(sent))
		hasEnded := errors.Is(got, ErrUnknownContainer)
		if got.Error() != sent.Error() || hasEnded != want {
			t.Errorf("%v arrives as %#v", sent, got)
		}
	}
	if _, ok := errors.AsType[*policy.Refusal](acrossTheSocket(t, Failure(&policy.Refusal{What: "an exec"}))); !ok {
		t.Error("a refusal loses its type")
	}
}

func TestTheFirstReleaseAndThisOneAgreeOnAnUnknownContainer(t *testing.T) {
	fromRelease := acrossTheSocket(t, Response{Error: "container not running", IsUnknown: true})
	if !errors.Is(fromRelease, ErrUnknownContainer) || !Failure(ErrUnknownContainer).IsUnknown {
		t.Errorf("got %#v", fromRelease)
	}
}

func TestOnlyARegistrationWithANewNeedIsTooNewForAnOldMonitor(t *testing.T) {
	defer func(old []feature) { features = old }(features)
	features = append(features, feature{"new", Version, func(r *Registration) bool { return r.HasNoListener }})
	for hasNewNeed, want := range map[bool]int{false: 3, true: Version} {
		registration := &Registration{Task: policy.Task{IsRecorded: true}, HasNoListener: hasNewNeed}
		request := Request{Registration: registration}.versioned()
		needs := request.Registration.Needs
		hasItsNeeds := slices.Contains(needs, "recording") && slices.Contains(needs, "new") == hasNewNeed
		if request.Version != want || !hasItsNeeds {
			t.Errorf("version %d, with %v", request.Version, needs)
		}
	}
}
