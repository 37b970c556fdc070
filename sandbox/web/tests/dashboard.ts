import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { setting } from "../playwright.config";

export class Dashboard {
  constructor(readonly page: Page) {}

  region(name: string | RegExp) {
    return this.page.getByRole("region", { name, exact: true });
  }

  stage(label: string) {
    return this.page.getByRole("listitem", { name: label });
  }

  get editor() {
    return this.page.getByRole("textbox", { name: "Source" });
  }

  async signIn(role: "OPERATOR" | "SUBMITTER") {
    await this.page.goto("/");
    await this.page.getByLabel("Token").fill(setting(`${role}_TOKEN`));
    await this.page.getByRole("button", { name: "Sign in" }).click();
    await expect(this.editor).toBeVisible();
  }

  async runExample(title: string) {
    await this.page.getByLabel("Example").selectOption(title);
    await this.run();
  }

  async runPython(source: string) {
    await this.page.getByLabel("Language").selectOption("Python");
    await this.page.getByLabel("Expected output").clear();
    await this.replaceSource(source);
    await this.run();
  }

  async replaceSource(source: string) {
    await this.editor.press("Control+a");
    await this.editor.press("Delete"); // typed over, its colours would become inline styles, which the policy blocks
    await this.page.keyboard.insertText(source);
  }

  async run() {
    await this.page.getByRole("button", { name: "Run" }).click();
  }

  async expectVerdict(outcome: string, verdict: string, explanation: RegExp) {
    const region = this.region("Verdict");
    await expect(region.getByRole("heading")).toHaveText(outcome);
    await expect(region.locator("header .badge")).toHaveText(verdict);
    await expect(region.locator(".summary")).toHaveText(explanation);
  }

  async expectAccessible() {
    const { violations } = await new AxeBuilder({ page: this.page }).analyze();
    expect(violations.map(({ id, nodes }) => [id, nodes.map(({ html, failureSummary }) => [html, failureSummary])])).toEqual([]);
  }
}

/** Each test also fails if the page throws, breaks its content security policy or asks another origin for anything. */
export const test = base.extend<{ dashboard: Dashboard }>({
  dashboard: async ({ page }, provide) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).origin !== setting("DASHBOARD_URL") && faults.push(request.url()));
    await provide(new Dashboard(page));
    expect(faults).toEqual([]);
  },
});

/** Returns what it prints on stdout. */
export async function docker(...args: string[]) {
  const { stdout } = await promisify(execFile)("docker", args);
  return stdout.trim();
}

/** Starts a container of the image that has busybox and the probe. */
export async function startContainer(name: string, script: string, profile?: string) {
  const runtime = profile ? `hardened-${profile}` : "hardened";
  await docker("run", "--detach", `--runtime=${runtime}`, `--name=${name}`, "probe", "sh", "-c", script);
}
