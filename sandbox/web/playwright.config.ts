import { defineConfig } from "@playwright/test";

/** integration/browser sets these, inside a private host. The tests start containers and edit the audit log, so they run nowhere else. */
export function setting(name: "CHROMIUM" | "DASHBOARD_URL" | "OPERATOR_TOKEN" | "SUBMITTER_TOKEN" | "RESTART_URL"): string {
  const value = process.env[name];
  if (!value || process.env.HARDENED_PRIVATE_HOST !== "inside") {
    throw new Error("Run these tests with: sudo make test-browser");
  }
  return value;
}

export default defineConfig({
  testDir: "tests",
  testMatch: process.env.HARDENED_TEST_SCREENSHOT ? "screenshot.ts" : "*.spec.ts",
  outputDir: "../../build/browser",
  forbidOnly: true,
  workers: 1,
  reporter: "list",
  timeout: 180_000,
  expect: { timeout: 60_000 },
  use: {
    baseURL: setting("DASHBOARD_URL"),
    viewport: { width: 1360, height: 860 },
    screenshot: "only-on-failure",
    launchOptions: { executablePath: setting("CHROMIUM"), args: ["--disable-gpu", "--disable-quic"] },
  },
});
