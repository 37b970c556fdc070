package ports

import "testing"

func TestASandboxIsNotGivenItsTokenForControl(t *testing.T) {
	f := serve(t, says("the app"))
	for port, want := range map[string]string{envdPort: "", codePort: "", "3000": "shown"} {
		f.get(t, port+"-one.localhost", "/", shows(token), controlHeader+": shown").check(t, 200, "the app")
		equal(t, (<-f.seen).Header.Get(controlHeader), want)
	}
}
