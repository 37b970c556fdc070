package syscalls

import (
	"errors"
	model "hardened/internal/syscalls/syscallstest"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

// The monitor lets a supervised call run, so it must never take a call for one that the table or the request denies.
func TestSupervisionOnlyTightensAndTheMonitorKnowsWhichCallsItIsFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arch := rapid.SampledFrom([]Arch{AMD64, ARM64}).Draw(t, "arch")
		names := arch.names()
		permitted := rapid.SliceOfN(rapid.SampledFrom([]string{"clone", "clone3"}), 0, 2).Draw(t, "permitted")
		in := Inputs{Arch: arch, Request: model.Request(t, names[len(names)-1]), Permitted: permitted}
		plain, plainErr := Build(in)
		in.Supervision = rapid.Make[Supervision]().Draw(t, "supervision")
		supervised, err := Build(in)
		if err = errors.Join(err, plainErr); errors.Is(err, errTooComplex) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(plain.Early, supervised.Early) {
			t.Fatal("supervision gets in libcontainer's way")
		}
		args := model.Args(t)
		for _, name := range arch.All() {
			before, after := decide(plain, name, args), decide(supervised, name, args)
			mayRun := after == model.Allow || after == model.Watch && IsSupervised(name, args, in.Permitted)
			wasDenied := before == model.Watch || before.Outranks(model.Watch)
			if wasDenied && mayRun || before == model.Allow && after == model.Watch && !mayRun {
				t.Fatalf("%s%#x went from %#x to %#x", name, args, before, after)
			}
		}
	})
}

// The monitor lets a call that is left out run for the runtime, and for nobody else.
func TestAListOnlyTightens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arch := rapid.SampledFrom([]Arch{AMD64, ARM64}).Draw(t, "arch")
		names := arch.names()
		supervision := rapid.Make[Supervision]().Draw(t, "supervision")
		in := Inputs{Arch: arch, Request: model.Request(t, names[len(names)-1]), Supervision: supervision}
		whole, wholeErr := Build(in)
		in.Listed = append([]string{}, rapid.SliceOf(rapid.SampledFrom(Names())).Draw(t, "listed")...)
		narrow, err := Build(in)
		if err = errors.Join(err, wholeErr); errors.Is(err, errTooComplex) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		args := model.Args(t)
		for _, name := range arch.All() {
			before, after := decide(whole, name, args), decide(narrow, name, args)
			isLeftOut := IsLeftOut(name, in.Listed, nil)
			if isLeftOut && (after == model.Allow || before.Outranks(after)) || !isLeftOut && after != before {
				t.Fatalf("%s%#x went from %#x to %#x", name, args, before, after)
			}
		}
	})
}

func TestEveryAllowedCallThatNotifiesIsNotifiable(t *testing.T) {
	var all Supervision
	for _, field := range reflect.ValueOf(&all).Elem().Fields() {
		field.SetBool(true)
	}
	for _, arch := range []Arch{AMD64, ARM64} {
		for _, supervision := range []Supervision{{}, all} {
			filters, err := Build(Inputs{Arch: arch, Supervision: supervision})
			if err != nil {
				t.Fatal(err)
			}
			for _, rule := range filters.Late.Syscalls {
				for _, name := range rule.Names {
					if rule.Action == watch.kind && IsLeftOut(name, Notifiable(), nil) {
						t.Errorf("on %s, %s is missing", arch, name)
					}
				}
			}
		}
	}
}
