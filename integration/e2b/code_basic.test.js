// The other tests of runCode are slow, and are in `make test-agent`.
import { Sandbox } from "@e2b/code-interpreter";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create } from "./helpers.js";

test("code has output, results, errors, and the variables of its context", async (t) => {
  const sandbox = await create(t, Sandbox);
  assert.equal((await sandbox.runCode("x = 6; print('set')")).logs.stdout.join(""), "set\n");
  assert.equal((await sandbox.runCode("x * 7")).text, "42");
  const context = await sandbox.createCodeContext();
  assert.equal((await sandbox.runCode("x", { context })).error.name, "NameError");
  await assert.rejects(sandbox.runCode("1", { language: "r" }), { message: /^this sandbox has no Jupyter kernel/ });
});
