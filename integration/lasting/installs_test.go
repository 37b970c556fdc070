package lasting

import (
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"testing"
)

func TestAUsersOwnProgramsAreOnItsPath(t *testing.T) {
	inBothIsolations(t, map[string]func(*testing.T, *client.Lasting){"": func(t *testing.T, sandbox *client.Lasting) {
		sh(t, sandbox, `mkdir -p .local/bin && ln -s /bin/echo .local/bin/own && touch /code/a && python -V`)
		own := client.Command{Args: []string{"own", "found"}}
		check.Equal(t, "with no shell", check.Must(sandbox.Run(t.Context(), own))(t).Stdout, "found\n")
		check.Equal(t, "root's", sh(t, sandbox.As("root"), "command -v own || echo ${PATH%%:*}"), "/root/.local/bin")
		given := shell("echo $PATH")
		given.Env = map[string]string{"PATH": "/bin"}
		check.Equal(t, "a command's own", check.Must(sandbox.Run(t.Context(), given))(t).Stdout, "/bin\n")
	}})
}
