package sandbox

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/sandbox"
	"testing"
)

func TestAMistakeInTheCompilersProfileStopsOnlyCompiling(t *testing.T) {
	s := newService(t, "profiles.compile.limits.memroy = '1GiB'")
	_, err := s.Run(t.Context(), inC("int main() {}"), sandbox.Progress{})
	check.Contains(t, fmt.Sprint(err), `refused the profile "compile"`, "memroy")
	for _, profile := range check.Must(s.Profiles())(t) {
		if profile.Name == "compile" {
			t.Error("the stopped profile is offered")
		}
	}
	script := sandbox.RunRequest{Language: "shell", Source: "echo ran"}
	expectEqual(t, s.run(script).Stdout, "ran\n")
}
