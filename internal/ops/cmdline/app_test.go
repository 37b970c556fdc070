package cmdline

import (
	"errors"
	"io"
	"testing"
)

func TestAnErrorChoosesItsExitCodeOrGetsTheUsualOne(t *testing.T) {
	for _, test := range []struct {
		err  error
		want Exit
	}{
		{nil, Exit{}},
		{io.EOF, Exit{125, io.EOF}},
		{&Exit{}, Exit{}},
		{errors.Join(&Exit{Code: 141}), Exit{Code: 141}},
		{&Exit{255, io.EOF}, Exit{255, io.EOF}},
	} {
		if got := ExitOf(test.err, 125); *got != test.want {
			t.Errorf("%v: got the code %d and the cause %v", test.err, got.Code, got.Cause)
		}
	}
}
