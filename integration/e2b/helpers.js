import { get } from "node:http";
import { text } from "node:stream/consumers";

// The clients default to public hosts, so nothing here runs unless a Go test has pointed them at its service.
if (!process.env.E2B_API_URL || !process.env.E2B_SANDBOX_URL || !process.env.E2B_DOMAIN?.endsWith(".invalid")) {
  throw new Error("run these tests with `make test-e2b`");
}

/** Creates a sandbox of either client's class, which ends with the test. */
export async function create(t, Sandbox, options = {}) {
  const sandbox = await Sandbox.create(options);
  t.after(() => sandbox.kill());
  return sandbox;
}

/** Runs a command that must succeed, and returns what it printed. */
export async function output(sandbox, command, options) {
  return (await sandbox.commands.run(command, options)).stdout.trim();
}

/** Tries an assertion until it holds. */
export async function eventually(check) {
  const deadline = Date.now() + 30_000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}

/** Asks under the port's own name, which no resolver here knows. */
export async function fetchPort(sandbox, port) {
  const headers = { Host: sandbox.getHost(port), "E2B-Traffic-Access-Token": sandbox.trafficAccessToken };
  const url = process.env.E2B_API_URL;
  return text(await new Promise((resolve, reject) => get(url, { headers }, resolve).on("error", reject)));
}
