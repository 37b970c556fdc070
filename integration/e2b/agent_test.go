//go:build lane && agent

package e2b

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net/http"
	"net/http/cgi"
	"testing"
)

const modelKey = "sk-the-real-key-of-the-test-0123456789"

// publishScript makes a project with a test and a dev server, and the one package that it depends on.
const publishScript = `cd "$0"
mkdir package project
echo '{"name": "shout", "version": "1.0.0"}' >package/package.json
echo 'module.exports = (text) => text.toUpperCase();' >package/index.js
tar czf shout.tgz package
echo '{"name": "shout", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
	{"name": "shout", "version": "1.0.0", "dist": {"tarball": "http://npm.example/shout.tgz"}}}}' >shout
cd project
echo '{"scripts": {"test": "node --test", "dev": "node dev.js"}, "dependencies": {"shout": "1"}}' >package.json
echo 'require("node:test")("it shouts", () => require("assert").equal(require("shout")("a"), "A"));' >shout.test.js
echo 'require("http").createServer((_, page) => page.end(require("shout")(require("fs").readFileSync("page", "utf8"))))
	.listen(5173, "localhost");' >dev.js
git init -q
git add .
git -c user.name=test -c user.email=test@example.invalid commit -qm first`

// serveMocks stands in for a forge, Debian's mirror, npm's registry and a model.
func serveMocks(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	check.OK(t, rig.Run("sh", "-ec", publishScript, dir))
	hosts := map[string]http.Handler{
		"git.example": &cgi.Handler{
			Path: "/usr/bin/git", Args: []string{"http-backend"},
			Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
		},
		"apt.example": http.FileServer(http.Dir(rig.Built("agent/mirror"))),
		"npm.example": http.FileServer(http.Dir(dir)),
		"model.example": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			shown := r.Header.Get("Authorization")
			_, _ = fmt.Fprintf(w, `{"authorized": %t, "shown": %q}`, shown == "Bearer "+modelKey, shown)
		}),
	}
	// A ServeMux would redirect the paths that apt asks for.
	serveWeb(t, func(w http.ResponseWriter, r *http.Request) { hosts[r.Host].ServeHTTP(w, r) })
}

func TestAgentsJob(t *testing.T) {
	check.NoError(t, rig.UseRunsc())
	serveMocks(t)
	service := serve(t, fmt.Sprintf(`
		[sandbox]
		toolchain = %q
		profiles = ["agent-gvisor"]
		[profiles.agent.network]
		allow = ["git.example", "apt.example", "npm.example"]
		may_request = ["model.example"]
		roots = [%q]`, rig.Built("agent/root"), rig.WebRoot))
	kill := restartOnRequest(t, service, service.Kill)
	for _, profile := range []string{"workspace", "agent-gvisor"} {
		t.Run(profile, func(t *testing.T) {
			runScript(t, service, "agent.test.js", "PROFILE="+profile, "MODEL_KEY="+modelKey, "KILL_URL="+kill)
		})
	}
}
