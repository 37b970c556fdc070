import { expect, type Page } from "@playwright/test";
import { type Dashboard, docker, startContainer, test } from "./dashboard";

/** The stand-in for the internet, where port 7 of every name sends a line back. */
const server = "203.0.113.10";

const greet = (host: string) => `echo hello | nc ${host} 7`;

function requestOf(dashboard: Dashboard, container: string, destination: string) {
  const group = dashboard.region("Held connections").getByRole("group", { name: container, exact: true });
  return group.getByRole("listitem").filter({ hasText: destination });
}

async function trafficOf(page: Page, container: string) {
  await page.getByRole("button", { name: container, exact: true }).click();
  return page.getByRole("table", { name: "Destinations reached" }).getByRole("row");
}

test.beforeEach(async ({ dashboard }) => {
  await dashboard.signIn("OPERATOR");
});

test.afterEach(async () => {
  const left = await docker("ps", "--all", "--quiet");
  if (left) {
    await docker("rm", "--force", ...left.split("\n"));
  }
});

test("an operator approves a held connection, which completes, and refuses another", async ({ dashboard, page }) => {
  await startContainer("builder", `${greet("wanted.example")}; ${greet("unwanted.example")}`, "asking");
  const wanted = requestOf(dashboard, "builder", "wanted.example:7").first();
  await expect(wanted).toContainText(/\d+ s left/);
  await expect(dashboard.region("Held connections")).toContainText("under asking");
  await expect(wanted.getByRole("button", { name: "Allow" })).toBeEnabled();
  expect(await docker("logs", "builder")).toBe("");
  await dashboard.expectAccessible();

  await wanted.getByRole("button", { name: "Allow" }).click();
  await expect(wanted).toContainText("Allowed.");
  await expect.poll(() => docker("logs", "builder")).toBe("hello");

  const unwanted = requestOf(dashboard, "builder", "unwanted.example:7");
  await unwanted.getByRole("button", { name: "Deny" }).click();
  await expect(unwanted).toContainText("Denied.");
  // A request lasts two minutes under this profile, so only the answer can end it this soon.
  await expect.poll(() => docker("inspect", "--format={{.State.Status}} {{.State.ExitCode}}", "builder")).toBe("exited 1");
  expect(await docker("logs", "builder")).toBe("hello");

  await page.getByRole("link", { name: "Node" }).click();
  await expect(await trafficOf(page, "builder")).toHaveText([/Sent/, /^wanted.example:7\s*16 B6 B$/]);
  await expect(page.getByRole("list", { name: "Indicators and denials" })).toContainText("unwanted.example");
  await expect(dashboard.region("Timeline")).toContainText(/ask builder\s*wanted.example:7/);
});

test("the keyboard alone answers, and a second Enter answers nothing more", async ({ dashboard, page }) => {
  const { keyboard } = page;
  await startContainer("typed", `${greet("first.example")} & sleep 1; ${greet(server)}; wait`, "asking");
  const [first, second] = [requestOf(dashboard, "typed", "first.example:7"), requestOf(dashboard, "typed", `${server}:7`)];
  await expect(second.getByRole("button", { name: "Allow" })).toBeEnabled();

  await page.getByRole("button", { name: "Sign out" }).focus();
  for (const key of ["Tab", "Tab", "Tab", "Enter", "Enter"]) {
    await keyboard.press(key);
  }
  await expect(first).toContainText("Denied.");
  await expect(second.getByRole("button", { name: "Allow" })).toBeEnabled();
  expect(await docker("logs", "typed")).toBe("");

  await keyboard.press("Tab");
  await keyboard.press("Space");
  await expect(second).toContainText("Allowed.");
  await expect.poll(() => docker("logs", "typed")).toBe("hello");
});

test("one container's many requests hide no other's, and move none of its buttons", async ({ dashboard, page }) => {
  const flood = `${greet("host0.example")} & until [ -e /go ]; do sleep 0.1; done;
    for i in $(seq 40); do ${greet("host$i.example")} & done; wait`;
  await page.setViewportSize({ width: 390, height: 800 }); // so that one list is below the other
  await startContainer("noisy", flood, "asking");
  await expect(requestOf(dashboard, "noisy", "host0.example")).toBeVisible();
  const longName = `${"a".repeat(60)}.${"b".repeat(20)}.example`;
  await startContainer("quiet", greet(longName), "asking");
  const allow = requestOf(dashboard, "quiet", longName).getByRole("button", { name: "Allow" });
  await expect(allow).toBeEnabled();
  const place = await allow.boundingBox();

  await docker("exec", "noisy", "touch", "/go");
  await expect(page.getByRole("group", { name: "noisy" })).toContainText("16 waiting");
  await expect(allow).toBeInViewport();
  expect(await allow.boundingBox()).toEqual(place);
  await expect(page.locator("html")).toHaveJSProperty("scrollWidth", 390);
  await page.emulateMedia({ colorScheme: "dark" });
  await dashboard.expectAccessible();
  await allow.click();
  await expect.poll(() => docker("logs", "quiet")).toBe("hello");
});

test("a request says so when its time runs out, or its container ends", async ({ dashboard }) => {
  await startContainer("late", `${greet("late.example")}; sleep 100`, "hasty");
  await expect(requestOf(dashboard, "late", "late.example:7")).toContainText("Its time has run out.");

  await startContainer("gone", greet("gone.example"), "asking");
  const gone = requestOf(dashboard, "gone", "gone.example:7");
  await expect(gone).toContainText("s left");
  await docker("kill", "gone");
  await expect(gone).toContainText("its container has ended");
  await expect(gone.getByRole("button")).toHaveCount(0);
  await expect(dashboard.region("Held connections")).toBeHidden();
});

test("so does an answer that comes too late for a list that is out of date", async ({ dashboard, page }) => {
  await startContainer("gone", greet("gone.example"), "asking");
  await startContainer("late", `${greet("late.example")}; echo over; sleep 100`, "hasty");
  const [gone, late] = [requestOf(dashboard, "gone", "gone.example:7"), requestOf(dashboard, "late", "late.example:7")];
  await expect(late.getByRole("button", { name: "Allow" })).toBeEnabled();
  await page.route("**/v1/node/waiting", (route) => route.abort());
  await expect(page.getByRole("alert")).toContainText("out of date");

  await docker("rm", "--force", "gone");
  await gone.getByRole("button", { name: "Allow" }).click();
  await expect(gone).toContainText("The container has ended");
  await expect.poll(() => docker("logs", "late")).toBe("over");
  await late.getByRole("button", { name: "Allow" }).click();
  await expect(late).toContainText("its time has run out");
});

test("a request's text stays text", async ({ dashboard, page }) => {
  const time = new Date().toISOString();
  const container = { id: "a", name: "<i>name</i>", profile: "<u>profile</u>" };
  const request = { container, destination: "<b>a</b>\u202e.example:7", since: time, until: time };
  await page.route("**/v1/node/waiting", (route) => route.fulfill({ json: { time, requests: [request] } }));
  await expect(requestOf(dashboard, "<i>name</i>", "<b>a</b>\\u202e.example:7")).toBeVisible();
  await expect(dashboard.region("Held connections")).toContainText("under <u>profile</u>");
});

test("a submitter is shown no request", async ({ dashboard, page }) => {
  await startContainer("private", greet("private.example"), "asking");
  await expect(requestOf(dashboard, "private", "private.example:7")).toBeVisible();
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByLabel("Token")).toBeVisible();
  await expect(page.locator("body")).not.toContainText("private.example");

  await dashboard.signIn("SUBMITTER");
  await dashboard.runExample("Sum some numbers");
  await dashboard.expectVerdict("Accepted", "exited", /./);
  await expect(page.locator("body")).not.toContainText("private.example");
});

test("the node's view says where egress is not enforced, and what was reached", async ({ dashboard, page }) => {
  await page.getByRole("link", { name: "Node" }).click();
  await expect(dashboard.region("Containers")).toBeVisible();
  await expect(page.getByRole("note")).toBeHidden();
  await startContainer("watched", `${greet("new.example")}; ${greet(server)}; sleep 100`, "watching");
  await expect(page.getByRole("note")).toContainText("Egress is not enforced for 1 container, under watching.");
  await expect(page.getByRole("row", { name: "watched" })).toContainText("egress not enforced");
  await expect(await trafficOf(page, "watched")).toHaveText([
    /Sent/,
    /^new.example:7\s*unlisted16 B6 B$/,
    /^203.0.113.10:7\s*unlisted16 B6 B$/,
  ]);
  await dashboard.expectAccessible();
  await docker("kill", "watched");
  await expect(page.getByRole("note")).toBeHidden();
});

test("a run's result has what it reached, and its upload budget", async ({ dashboard, page }) => {
  await page.getByLabel("Profile").selectOption("mocked");
  await dashboard.runPython(`import socket
s = socket.create_connection(("echo.example", 7))
s.sendall(b"hello there\\n")
print(s.recv(100).decode())`);
  await dashboard.expectVerdict("Accepted", "exited", /./);
  const rows = dashboard.region("Verdict").getByRole("row");
  await expect(rows).toHaveText([/Sent/, /^echo.example:7\s*112 B12 B$/]);
  await expect(dashboard.region(/^Usage/)).toContainText(/Uploaded\s*\d+ B of 1 MiB/);
  await dashboard.expectAccessible();
});
