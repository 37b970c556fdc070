// Under gVisor, a lack of memory ends the whole sandbox.
import { Sandbox } from "@e2b/code-interpreter";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create } from "./helpers.js";

const metadata = { "hardened.profile": "small-gvisor" };
const greedy = "len(b'a' * 2**30)";
const message = /has ended .*memory.*512MiB; createSnapshot can still save/;

test("an execution has the sandbox's own reason, and a snapshot saves its files", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata });
  await sandbox.files.write("note", "saved");
  assert.match((await sandbox.runCode(greedy)).error.value, message);
  const { snapshotId } = await sandbox.createSnapshot();
  t.after(() => Sandbox.deleteSnapshot(snapshotId));
  assert.equal(await (await create(t, Sandbox, { template: snapshotId })).files.read("note"), "saved");
});

test("so has a command", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata });
  await assert.rejects(sandbox.commands.run("exit 128"), { exitCode: 128 });
  await assert.rejects(sandbox.commands.run(`python3 -c "${greedy}"`), { name: "SandboxNotRunningError", message });
});

test("an exception raises the limits of agent-gvisor", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata: { "hardened.profile": "agent-gvisor" }, timeoutMs: 7200_000 });
  const info = await sandbox.getInfo();
  assert.partialDeepStrictEqual(info, { memoryMB: 4096 });
  assert.ok(info.endAt - Date.now() > 3600_000);
});
