import { Sandbox } from "e2b";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create, eventually, fetchPort } from "./helpers.js";

test("a port is reached with its token, by its name or at the API's address", async (t) => {
  const sandbox = await create(t, Sandbox);
  await sandbox.files.write("index.html", "a preview");
  await sandbox.commands.run("python3 -m http.server -b 127.0.0.1 3000", { background: true });
  await eventually(async () => assert.equal(await fetchPort(sandbox, 3000), "a preview"));

  const headers = { "E2b-Sandbox-Id": sandbox.sandboxId, "E2b-Sandbox-Port": "3000" };
  assert.equal((await fetch(process.env.E2B_SANDBOX_URL, { headers })).status, 401);
  headers["E2B-Traffic-Access-Token"] = sandbox.trafficAccessToken;
  assert.equal(await (await fetch(process.env.E2B_SANDBOX_URL, { headers })).text(), "a preview");
});
