import { Sandbox } from "@e2b/code-interpreter";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create } from "./helpers.js";

const metadata = { "hardened.profile": process.env.PROFILE };
// The assignment is never reached if the execution is interrupted.
const slow = "import time; print(flush=True); time.sleep(4); x = 'finished'";

test("a stop of the service interrupts no execution", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata });
  let restarted;
  await assert.rejects(sandbox.runCode(slow, { onStdout: () => void (restarted ??= fetch(process.env.STOP_URL)) }));
  assert.equal((await restarted).status, 200);
  assert.equal((await sandbox.runCode("x")).text, "finished");
});

test("an execution says that the time-out has paused its sandbox, and goes on after a resume", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata, lifecycle: { onTimeout: "pause" } });
  const { error } = await sandbox.runCode(slow, { onStdout: () => sandbox.setTimeout(1000) });
  assert.equal(error.name, "SandboxNotRunningError");
  assert.match(error.value, /is paused/);
  await sandbox.connect();
  assert.equal((await sandbox.runCode("x")).text, "finished");
});

test("with autoResume an execution outlasts the time-out", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata, lifecycle: { onTimeout: "pause", autoResume: true } });
  assert.equal((await sandbox.runCode(`${slow}; x`, { onStdout: () => sandbox.setTimeout(1000) })).text, "finished");
});
