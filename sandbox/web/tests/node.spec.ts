import { expect } from "@playwright/test";
import { appendFile, open, readFile, truncate } from "node:fs/promises";
import { docker, startContainer, test } from "./dashboard";

const auditLog = "/var/lib/hardened/audit.jsonl";

test.beforeEach(async ({ dashboard, page }) => {
  await dashboard.signIn("OPERATOR");
  await page.getByRole("link", { name: "Node" }).click();
});

test("a Docker container's kill appears live", async ({ dashboard, page }) => {
  await startContainer("doomed", "until [ -e /go ]; do sleep 0.1; done; probe call init_module; sleep 100");
  const row = page.getByRole("row", { name: "doomed" });
  await expect(row).toContainText(/running\s*low/);

  await docker("exec", "--detach", "doomed", "touch", "/go");
  await expect(row).toContainText(/policy_violation\s*high/);
  await expect(dashboard.region("Timeline")).toContainText(/kill doomed.*init_module/);

  await row.getByRole("button").press("Enter");
  await expect(page.getByRole("list", { name: "Indicators and denials" })).toContainText(/privilege_escalation.*init_module/);
  await expect(dashboard.region("Timeline").locator("strong")).toContainText(["end", "kill", "start"]);
  await dashboard.expectAccessible();
  await page.emulateMedia({ colorScheme: "dark" });
  await dashboard.expectAccessible();
});

test("an edit to the audit log shows as a broken chain", async ({ dashboard }) => {
  const chain = dashboard.region("Audit chain");
  await expect(chain).toContainText("Intact");

  const year = (await readFile(auditLog)).indexOf('"time":"2') + '"time":"'.length;
  const log = await open(auditLog, "r+");
  try {
    await log.write("1", year);
    await expect(chain).toContainText(/Broken.*audit.jsonl:1/);
  } finally {
    await log.write("2", year);
    await log.close();
  }
  await expect(chain).toContainText("Intact");
});

test("so does the loss of its last entry, which the chain alone would not show", async ({ dashboard }) => {
  const chain = dashboard.region("Audit chain");
  const whole = await readFile(auditLog);
  const lastLine = whole.lastIndexOf("\n", -2) + 1;
  const { seq } = JSON.parse(whole.subarray(lastLine).toString()) as { seq: number };
  await expect(chain).toContainText(`head ${seq}:`);
  try {
    await truncate(auditLog, lastLine);
    await expect(chain).toContainText(/Broken.*cut short/);
  } finally {
    await appendFile(auditLog, whole.subarray(lastLine));
  }
  await expect(chain).toContainText("Intact");
});

test("the view says when it is out of date", async ({ dashboard, page, context }) => {
  await expect(dashboard.region("Containers")).toBeVisible();
  await context.setOffline(true);
  await expect(page.getByRole("alert")).toContainText("out of date");
  await context.setOffline(false);
  await expect(page.getByRole("alert")).toBeHidden();
});
