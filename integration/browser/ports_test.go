//go:build lane

package browser

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// visits has the second sandbox's page ask for the first one's port in each way. The last is the control.
const visits = `
import { chromium } from "@playwright/test";
const [executablePath, firstLink, secondLink] = process.argv.slice(1);
const first = new URL(firstLink).origin;
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage();
page.setDefaultTimeout(120_000);
const show = async () => console.log(await page.evaluate(() => [location.search, document.cookie, document.title]));
async function follow(link, title) {
  await page.evaluate((link) => void (location = link), link);
  await page.getByText(title).waitFor();
}
const ask = (path) => page.evaluate(async (url) => {
  await fetch(url + "-get", { mode: "no-cors", credentials: "include" }).catch(() => {});
  await fetch(url + "-post", { mode: "no-cors", credentials: "include", method: "POST" }).catch(() => {});
  await new Promise((done) => (new WebSocket(url.replace("http", "ws") + "-socket").onclose = done));
}, first + path);
await page.goto(firstLink);
await show();
await follow(secondLink, "second");
await ask("/foreign");
await follow(first + "/foreign-link", "may not use your cookie");
await page.goto(first);
await ask("/own");
await browser.close();
`

func TestOneSandboxsPageCannotUseAnothersPort(t *testing.T) {
	check.NodeConfig(t, "sandbox.warm = 0")
	// Below a name of two labels, the ports are one site.
	service := check.Must(served.Start([]string{"sam"}, "--e2b", "--ports-domain", "ports.localhost"))(t)
	defer service.Stop()
	c := check.Must(client.New(service.URL, service.Tokens["sam"]))(t)
	defer c.Close()
	args := []string{"--input-type=module", "--eval", visits, check.Must(exec.LookPath("chromium"))(t)}
	var sandboxes []*client.Lasting
	for _, name := range []string{"first", "second"} {
		sandbox := check.Must(c.CreateLasting(t.Context(), client.Spec{}))(t)
		defer sandbox.Kill(t.Context()) //nolint:errcheck // the private host ends anyway
		script := `echo "<title>$0</title>$0" >index.html; python3 -m http.server >/dev/null 2>log &
			until curl -s localhost:8000; do sleep 0.1; done`
		check.Must(sandbox.Run(t.Context(), client.Command{Args: []string{"sh", "-c", script, name}}))(t)
		args = append(args, check.Must(sandbox.Port(t.Context(), 8000))(t).Link)
		sandboxes = append(sandboxes, sandbox)
	}
	node := exec.Command("node", args...)
	node.Dir = filepath.Join(rig.Repository, "sandbox/web")
	check.Prints(t, rig.RunCmd(node), "[ '', '', 'first' ]")
	log := string(check.Must(sandboxes[0].ReadFile(t.Context(), "log"))(t))
	check.Contains(t, log, "/own-get", "/own-post", "/own-socket")
	if strings.Contains(log, "/foreign") || strings.Contains(log, "token") {
		t.Errorf("the first sandbox has seen too much:\n%s", log)
	}
}
