import { expect } from "@playwright/test";
import { test } from "./dashboard";

test.use({ deviceScaleFactor: 1.5, colorScheme: "dark" });

test("the README's picture", async ({ dashboard, page }) => {
  await dashboard.signIn("OPERATOR");
  for (const example of ["Endless loop", "Compile error", "Sum some numbers", "Null dereference"]) {
    await dashboard.runExample(example);
    await expect(dashboard.region("Verdict").getByRole("heading")).toBeVisible();
  }
  await expect(dashboard.region("Recent runs").getByRole("listitem").first()).toContainText("null");
  await page.screenshot({ path: process.env.HARDENED_TEST_SCREENSHOT, animations: "disabled" });
});
