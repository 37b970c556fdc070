import { expect } from "@playwright/test";
import { setting } from "../playwright.config";
import { test } from "./dashboard";

test("a wrong token is refused, and a submitter has no view of the node", async ({ dashboard, page }) => {
  await page.goto("/");
  await page.getByLabel("Token").fill("not the token");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("not one of this service's");
  await dashboard.expectAccessible();

  await dashboard.signIn("SUBMITTER");
  await page.goto("/#node");
  await page.reload();
  await expect(dashboard.editor).toBeVisible();
  await expect(page.getByRole("link", { name: "Node" })).toHaveCount(0);

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.reload();
  await expect(page.getByLabel("Token")).toBeVisible();
});

test("the keyboard alone finds an error and mends it", async ({ dashboard, page }) => {
  const { keyboard } = page;
  async function tabTo(name: RegExp) {
    for (let presses = 0; presses < 20; presses++) {
      await keyboard.press("Escape");
      await keyboard.press("Tab");
      const focused = page.locator(":focus");
      if ((await focused.count()) > 0 && name.test(await focused.ariaSnapshot())) {
        return;
      }
    }
    throw new Error(`Tab never reached ${name.source}`);
  }

  await page.goto("/");
  await expect(page.getByLabel("Token")).toBeFocused();
  await keyboard.type(`${setting("OPERATOR_TOKEN")}\n`);
  await expect(dashboard.editor).toBeVisible();
  await tabTo(/^- combobox "Example"/);
  await keyboard.type("Compile");
  await keyboard.press("Control+Enter");
  await dashboard.expectVerdict("Compile error", "exited", /line 8/i);

  await tabTo(/^- button "line 8"/);
  await keyboard.press("Enter");
  await keyboard.press("Control+Delete");
  await keyboard.type("total");
  await keyboard.press("Control+Enter");
  await expect(dashboard.region("Output").locator("pre")).toHaveText("385");
  await expect(dashboard.editor.locator(".mark-note")).toHaveCount(0);

  await tabTo(/^- link "Node"/);
  await keyboard.press("Enter");
  await expect(dashboard.region("Containers")).toBeVisible();
});

test("the theme is the system's until one is chosen, and both are accessible", async ({ dashboard, page }) => {
  const root = page.locator("html");
  await dashboard.signIn("SUBMITTER");
  await dashboard.runExample("Null dereference");
  await expect(dashboard.editor.locator(".mark-note")).toBeVisible();
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    await expect(root).toHaveCSS("color-scheme", colorScheme);
    await dashboard.expectAccessible();
  }
  await page.getByRole("button", { name: "Use the light theme" }).click();
  await page.reload();
  await expect(root).toHaveCSS("color-scheme", "light");
});

test("a phone needs no sideways scrolling", async ({ dashboard, page }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  await dashboard.signIn("OPERATOR");
  await dashboard.runExample("Compile error");
  await expect(dashboard.editor.locator(".mark-note")).toBeVisible();
  await expect(page.locator("html")).toHaveJSProperty("scrollWidth", 390);
  await page.getByRole("link", { name: "Node" }).click();
  await expect(dashboard.region("Containers")).toBeVisible();
  await expect(page.locator("html")).toHaveJSProperty("scrollWidth", 390);
});
