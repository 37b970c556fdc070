import { expect } from "@playwright/test";
import { test } from "./dashboard";

test.beforeEach(({ dashboard }) => dashboard.signIn("SUBMITTER"));

test("a correct program is accepted, and a wrong answer is not", async ({ dashboard, page }) => {
  await dashboard.runExample("Sum some numbers");
  await dashboard.expectVerdict("Accepted", "exited", /expected/);
  await expect(dashboard.region("Output").locator("pre")).toHaveText("42");
  await expect(dashboard.region("Usage under judge")).toContainText(/CPU time\d+ ms of 2 s.*Peak memory.+ of 256 MiB/);
  for (const stage of ["Scan: passed", "Intent: skipped", "Run: passed", "Explain: passed"]) {
    await expect(dashboard.stage(stage)).toBeVisible();
  }

  await page.getByLabel("Expected output").fill("43");
  await dashboard.run();
  await dashboard.expectVerdict("Wrong answer", "exited", /42.*43|43.*42/);
  await expect(dashboard.region("Recent runs").locator(".badge")).toContainText(["wrong_answer", "accepted"]);
});

test("a compile error is marked in place", async ({ dashboard }) => {
  await dashboard.runExample("Compile error");
  await dashboard.expectVerdict("Compile error", "exited", /line 8/i);
  await expect(dashboard.editor.locator(".mark-text")).toHaveText("totl");
  await expect(dashboard.editor.locator(".mark-note")).toContainText("undeclared");
  await expect(dashboard.region("Output")).toContainText("main.c:8");
});

test("a null dereference is explained, with its line", async ({ dashboard }) => {
  await dashboard.runExample("Null dereference");
  await dashboard.expectVerdict("Runtime error", "signaled", /null pointer/i);
  await expect(dashboard.editor.locator(".mark-line")).toContainText("find(name)->moons");
  await expect(dashboard.region("Output").locator("pre")).toHaveText("Earth has 1\nMars has 2");
});

test("an endless loop spends its CPU time", async ({ dashboard }) => {
  await dashboard.runExample("Endless loop");
  await dashboard.expectVerdict("Runtime error", "cpu_exceeded", /CPU|processor/);
  await expect(dashboard.region("Verdict")).toContainText("loop");
  await expect(dashboard.region("Usage under judge")).toContainText(/CPU time2[.\d]* s of 2 s/);
});

test("a memory hog spends its memory", async ({ dashboard }) => {
  await dashboard.runExample("Memory hog");
  await dashboard.expectVerdict("Runtime error", "memory_exceeded", /memory/);
  await expect(dashboard.region("Output")).toContainText("holding 128 MiB");
  await expect(dashboard.region("Usage under judge")).toContainText(/Peak memory2\d\d MiB of 256 MiB/);
});

test("a program that opens a socket is flagged, and killed there", async ({ dashboard }) => {
  await dashboard.runExample("Open a socket");
  await dashboard.expectVerdict("Runtime error", "policy_violation", /network|socket/);
  await expect(dashboard.stage("Scan: flagged")).toBeVisible();
  await expect(dashboard.editor.locator(".mark-line").first()).toContainText("socket");
  await expect(dashboard.region("Output").locator("pre")).toHaveText("opening a socket");
});

test("stages and output appear while the program runs, and it can be stopped", async ({ dashboard, page }) => {
  await page.getByLabel("Profile").selectOption("red");
  await dashboard.runPython("import time\nprint('early', flush=True)\ntime.sleep(200)");
  await expect(dashboard.region("Output")).toContainText("early");
  for (const stage of ["Scan: passed", "Run: running", "Explain: waiting"]) {
    await expect(dashboard.stage(stage)).toBeVisible();
  }
  await page.getByRole("button", { name: "Stop" }).click();
  await expect(page.getByRole("alert")).toHaveText("You stopped the run.");
});

test("what a program prints stays text", async ({ dashboard, page }) => {
  await dashboard.runPython(
    String.raw`print("<h1 id=x>big</h1>\x1b[2J\u202e", flush=True); raise Exception("<i id=x>leaning</i>")`,
  );
  await dashboard.expectVerdict("Runtime error", "exited", /<i id=x>leaning<\/i>/);
  await expect(dashboard.region("Output")).toContainText(String.raw`<h1 id=x>big</h1>\x1b[2J\u202e`);
  await expect(page.locator("#x")).toHaveCount(0);
});

test("a flood of output is cut short", async ({ dashboard }) => {
  await dashboard.runPython("while True: print('y' * 999)");
  await dashboard.expectVerdict("Runtime error", "output_exceeded", /print|output/);
  await expect(dashboard.region("Output")).toContainText("only its start is shown");
  expect(await dashboard.region("Output").locator("pre").textContent()).toHaveLength(100_000);
});
