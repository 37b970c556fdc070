import { expect, type Page } from "@playwright/test";
import { createHash } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import type { Schema } from "../src/api/client";
import { setting } from "../playwright.config";
import { type Dashboard, test } from "./dashboard";

test.use({ permissions: ["clipboard-read", "clipboard-write"] });

async function create(page: Page, role: "OPERATOR" | "SUBMITTER", data: Schema<"Spec"> = {}) {
  const response = await page.request.post("/v1/lasting", {
    headers: { Authorization: `Bearer ${setting(`${role}_TOKEN`)}` },
    data,
  });
  await expect(response).toBeOK();
  return ((await response.json()) as Schema<"Lasting">).id;
}

function overviewOf(page: Page, id = "") {
  return page.getByRole("group", { name: `Sandbox ${id.slice(0, 12)}` });
}

function terminalOf(dashboard: Dashboard) {
  const region = dashboard.region("Terminal");
  const screen = region.locator(".xterm-rows");
  const status = region.getByRole("status");
  return {
    screen,
    status,
    input: region.getByRole("textbox"),
    async open() {
      await region.getByRole("button", { name: "Open a terminal" }).click();
      await expect(status).toHaveText("Connected.");
      await expect(screen).toContainText("$");
    },
    async enter(line: string, answer: string | RegExp) {
      await dashboard.page.keyboard.type(`${line}\n`);
      await expect(screen).toContainText(answer);
    },
  };
}

test("a submitter creates a sandbox, works in its terminal, sees a denial, and pauses and kills it", async ({
  dashboard,
  page,
}) => {
  const { keyboard } = page;
  const terminal = terminalOf(dashboard);
  const overview = overviewOf(page);
  const denials = dashboard.region("Denials and usage");
  const loaded: string[] = [];
  page.on("request", (request) => loaded.push(request.url()));
  await dashboard.signIn("SUBMITTER");
  expect(loaded.join()).not.toMatch(/lasting|templates/);
  await page.getByRole("link", { name: "Sandboxes" }).click();
  await dashboard.region("New sandbox").getByLabel("Expires").selectOption("In 1 h");
  await page.getByRole("button", { name: "Create" }).click();
  await expect(denials).toContainText("No denial is on record.");
  await expect(overview).toContainText(/running.*base.*workspace.*Expires\d+ \w+, \d\d:.*Memory[\d.]+ .iB/);
  expect(loaded.join()).not.toMatch(/assets\/screen|processes/);
  await terminal.open();
  expect(loaded.join()).toMatch(/assets\/screen/);

  await terminal.enter("curl -sm 9 https://denied.example; echo fails-$((6*7))", "fails-42");
  await expect(denials).toContainText(/denied\.example.*Fix: .*denied\.example/);

  await test.step("keys stay in order when a request is slow", async () => {
    await page.route("**/input", (route) => void setTimeout(() => void route.continue(), 300), { times: 1 });
    await terminal.enter("echo abcdefgh | tr a-z A-Z", "ABCDEFGH");
  });

  await test.step("escape sequences give colours, and no title, link or clipboard", async () => {
    await page.evaluate(() => navigator.clipboard.writeText("mine"));
    const sequences = String.raw`\e]0;title\a\e]52;c;eA==\a\e]8;;http://localhost/\a<b>%s\e]8;;\a \e[38;2;255;200;1m%s\e[m\n`;
    await keyboard.insertText(`clear; printf '${sequences}' link gold`);
    await terminal.enter("", "<b>link gold");
    await expect(terminal.screen.getByText("gold", { exact: true })).toHaveCSS("color", "rgb(255, 200, 1)");
    await expect(terminal.screen.getByText("<b>link")).toHaveCSS("text-decoration-line", "none");
    await expect(page).toHaveTitle("hardened");
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("mine");

    await terminal.screen.getByText("gold", { exact: true }).dblclick({ force: true });
    await keyboard.press("Control+c");
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe("gold");
  });

  await test.step("a paste of more than one request's limit arrives whole", async () => {
    const text = Array.from({ length: 120_000 }, (_, i) => `${i} é `).join("");
    const bytes = Buffer.byteLength(text);
    expect(bytes).toBeGreaterThan(1 << 20);
    await page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await keyboard.insertText(`stty raw -echo; echo ready-$?; head -c ${bytes} | md5sum; stty sane`);
    await terminal.enter("", "ready-0");
    await keyboard.press("Control+v");
    await expect(terminal.screen).toContainText(createHash("md5").update(text).digest("hex"));
  });
  await dashboard.expectAccessible();

  await test.step("the shell has the size of a phone's terminal", async () => {
    await page.setViewportSize({ width: 390, height: 800 });
    await expect(async () => {
      await keyboard.type("clear; stty size\n");
      const rows = await terminal.screen.locator("> div").count();
      await expect(terminal.screen).toContainText(new RegExp(`^${rows} [34]\\d\\D`), { timeout: 2000 });
    }).toPass();
    await expect(page.locator("html")).toHaveJSProperty("scrollWidth", 390);
  });

  await keyboard.press("Shift+Tab");
  await expect(terminal.input).not.toBeFocused();
  await overview.getByRole("button", { name: "Pause" }).press("Enter");
  await expect(overview).toContainText(/paused.*Not while paused/);
  await expect(terminal.status).toContainText("paused");
  await keyboard.press("Enter");
  await expect(terminal.status).toHaveText("Connected.");

  page.once("dialog", (dialog) => void dialog.dismiss());
  await overview.getByRole("button", { name: "Kill" }).click();
  await terminal.input.focus();
  await keyboard.type("exit 3\n");
  await expect(terminal.status).toHaveText("The shell has ended with the code 3.");
  await terminal.open();
  page.once("dialog", (dialog) => void dialog.accept());
  await overview.getByRole("button", { name: "Kill" }).click();
  await expect(terminal.status).toHaveText("The sandbox has ended.");
  await expect(overview).toContainText(/ended.*killed.*sam/);
  await expect(denials).toContainText("denied.example");
});

test("a terminal finds its shell after a reload and after the service was killed", async ({ dashboard, page }) => {
  const terminal = terminalOf(dashboard);
  const id = await create(page, "SUBMITTER");
  await dashboard.signIn("SUBMITTER");
  await page.goto(`/#lasting/${id}`);
  await terminal.open();
  // The terminal answers this question once. A second answer would spoil the next command.
  await terminal.enter(String.raw`n=7; printf '\e[c'; read -sd c; echo asked-$n`, "asked-7");
  await page.reload();
  await expect(terminal.screen).toContainText("asked-7");
  await terminal.input.focus();
  await terminal.enter("echo kept-$n", "kept-7");

  await terminal.enter("for i in {1..20}; do echo -n $i,; sleep .1; done", "1,2,");
  await expect(await page.request.post(`${setting("RESTART_URL")}/kill`)).toBeOK();
  try {
    await expect(terminal.status).toContainText("The connection is lost");
    await expect(page.getByRole("alert").first()).toContainText("out of date");
    await expect(overviewOf(page)).toContainText(/was running.*Memory–/);
    await page.keyboard.type("unsent");
  } finally {
    await expect(await page.request.post(`${setting("RESTART_URL")}/start`)).toBeOK();
  }
  await expect(terminal.status).toContainText("Connected. Some keys may not have arrived.");
  await expect(terminal.screen).toContainText(`done${Array.from({ length: 20 }, (_, i) => i + 1).join()},`);
  await terminal.enter("echo still-$n", "still-7");
  expect((await terminal.screen.innerText()).match(/asked-7|unsent/g)).toEqual(["asked-7"]);
  await page.keyboard.press("Control+c");
  await expect(terminal.status).toHaveText("Connected.");

  page.once("dialog", (dialog) => void dialog.accept());
  await page.getByRole("button", { name: "Kill" }).click();
  await expect(terminal.status).toHaveText("The sandbox has ended.");
});

test("an operator sees everyone's sandboxes, a submitter its own, and looking keeps none from being idle", async ({
  dashboard,
  page,
}) => {
  const dropIn = "/etc/hardened/conf.d/idle.toml";
  const olgas = await create(page, "OPERATOR", { timeout_ms: 600_000 });
  await dashboard.signIn("OPERATOR");
  await page.getByRole("link", { name: "Sandboxes" }).click();
  await mkdir("/etc/hardened/conf.d", { recursive: true });
  await writeFile(dropIn, 'sandbox.idle_time = "2s"');
  const sams = await create(page, "SUBMITTER").finally(() => rm(dropIn));
  await expect(overviewOf(page, olgas)).toContainText(/running.*Ownerolga.*Memory[\d.]+ .iB/);
  await expect(overviewOf(page, sams)).toContainText(/ended.*Ownersam.*idle/);
  await page.emulateMedia({ colorScheme: "dark" });
  await dashboard.expectAccessible();
  await page.setViewportSize({ width: 390, height: 800 });
  await expect(page.locator("html")).toHaveJSProperty("scrollWidth", 390);

  await page.getByRole("button", { name: "Sign out" }).click();
  await dashboard.signIn("SUBMITTER");
  await page.getByRole("link", { name: "Sandboxes" }).click();
  await expect(overviewOf(page, sams)).toBeVisible();
  await expect(overviewOf(page, olgas)).toHaveCount(0);
  await page.goto(`/#lasting/${olgas}`);
  await expect(page.getByRole("alert")).toContainText("There is no lasting sandbox");
  await page.request.delete(`/v1/lasting/${olgas}`, { headers: { Authorization: `Bearer ${setting("OPERATOR_TOKEN")}` } });
});
