import { Sandbox } from "e2b";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create, eventually } from "./helpers.js";

test("a handle goes on working after the service has been killed", async (t) => {
  const options = { idempotencyKey: "restart" };
  const sandbox = await create(t, Sandbox, options);
  await sandbox.files.write("note", "kept");
  const url = await sandbox.downloadUrl("note");
  const cat = await sandbox.commands.run("cat", { background: true, stdin: true, timeoutMs: 0 });

  assert.equal((await fetch(process.env.RESTART_URL)).status, 200);
  await assert.rejects(cat.wait());
  await eventually(async () => assert.equal(await sandbox.files.read("note"), "kept"));
  const joined = await sandbox.commands.connect(cat.pid);
  await cat.sendStdin("after");
  await cat.closeStdin();
  assert.equal((await joined.wait()).stdout, "after");
  assert.equal(await (await fetch(url)).text(), "kept");
  assert.equal((await Sandbox.create(options)).sandboxId, sandbox.sandboxId);
});
