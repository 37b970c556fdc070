package access

import (
	"errors"
	"hardened/sandbox"
	"testing"
)

func TestAFullServiceAdmitsOnlyOperators(t *testing.T) {
	ledger := NewQuotas(nil, Share{Requests: 1})
	admit := func(caller Caller, want error) *Request {
		t.Helper()
		visit, err := ledger.Admit(caller)
		if !errors.Is(err, want) {
			t.Fatalf("%s: got the error %v, want %v", caller.Name, err, want)
		}
		return visit
	}
	first := admit(Caller{"a", Submitter}, nil)
	for _, name := range []string{"b", "c", "d"} {
		admit(Caller{name, Submitter}, nil)
	}
	admit(Caller{"e", Submitter}, sandbox.ErrBusy)
	admit(Root, nil).Close()
	first.Close()
	admit(Caller{"e", Submitter}, nil)
}
