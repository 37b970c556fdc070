package hardened

import (
	"slices"
	"testing"
)

// A model may draft a policy, or add a refusal in a gate. Nothing that grants or kills can ask one.
func TestEnforcementCannotReachAModel(t *testing.T) {
	clients := goList(t, "hardened/internal/llm", "hardened/hooks/internal/egress/modelcheck", "github.com/sashabaranov/go-openai")
	for _, packages := range []string{
		"./cmd/hardened", "./cmd/containerd-shim-hardened-v1", "./runtime/...", "./policy/...",
		"./hooks/internal/detect", "./hooks/internal/assess", "./internal/authoring/cases",
	} {
		for _, dependency := range goList(t, "-deps", packages) {
			if slices.Contains(clients, dependency) {
				t.Errorf("%s imports %s", packages, dependency)
			}
		}
	}
	// Nor can they write a client of their own. The shim has net/http through containerd's packages.
	for _, packages := range []string{"./cmd/hardened", "./policy/...", "./hooks/internal/detect"} {
		if slices.Contains(goList(t, "-deps", packages), "net/http") {
			t.Errorf("%s imports net/http", packages)
		}
	}
	if slices.Contains(goList(t, "-f", `{{join .Imports " "}}`, "./cmd/containerd-shim-hardened-v1", "./runtime/..."), "net/http") {
		t.Error("the shim imports net/http itself")
	}
	if !slices.Contains(goList(t, "-deps", "./cmd/hardened-policy"), clients[0]) {
		t.Errorf("compile no longer uses %s, so this test looks for the wrong client", clients[0])
	}
}
