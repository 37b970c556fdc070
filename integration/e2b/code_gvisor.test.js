import { Sandbox } from "@e2b/code-interpreter";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create } from "./helpers.js";

test("an execution says that the sandbox ran out of memory", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata: { "hardened.profile": "agent-gvisor" } });
  const { error } = await sandbox.runCode("len(b'a' * 2**31)");
  assert.match(error.value, /^the sandbox \w+ has ended \(memory\): ran out of memory; its limit is 512MiB/);
});
