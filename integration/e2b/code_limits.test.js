import { Sandbox } from "@e2b/code-interpreter";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create, output } from "./helpers.js";

test("the ports' token manages contexts, up to their limit, and starts no kernel", async (t) => {
  const own = await create(t, Sandbox);
  const other = await create(t, Sandbox);
  async function post(path, headers, body = {}) {
    headers = { "E2b-Sandbox-Id": own.sandboxId, "E2b-Sandbox-Port": "49999", ...headers };
    const answer = await fetch(process.env.E2B_SANDBOX_URL + path, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    await answer.text();
    return answer.status;
  }
  const ports = { "E2B-Traffic-Access-Token": own.trafficAccessToken };
  assert.equal(await post("/contexts", {}), 502);
  assert.equal(await post("/contexts", { "E2B-Traffic-Access-Token": other.trafficAccessToken }), 502);
  assert.equal(await post("/contexts", ports, { code: "1" }), 400);
  assert.equal(await post("/execute", ports, { code: "1" }), 502);
  assert.equal(await post("/execute", { "X-Access-Token": own.trafficAccessToken }, { code: "1" }), 502);
  for (let count = 1; count < 64; count++) assert.equal(await post("/contexts", ports), 200);
  assert.equal(await post("/contexts", ports), 429);
  const kernels = () => output(own, "pgrep -fc '[i]pykernel_launcher' || true");
  assert.equal(await kernels(), "0");
  await own.runCode("1");
  assert.equal(await kernels(), "1");
});

test("the limits on an execution's code and output", async (t) => {
  const sandbox = await create(t, Sandbox);
  const longest = "1 #".padEnd(2 ** 20 - '{"code":""}'.length, "a");
  assert.equal((await sandbox.runCode(longest)).text, "1");
  await assert.rejects(sandbox.runCode(longest + "a"), /413/);

  const print = (count) => sandbox.runCode(`for i in range(${count}): print('a' * (2**20 - 1000), flush=True)`);
  assert.equal((await print(64)).logs.stdout.join("").length, 64 * (2 ** 20 - 999));
  assert.equal((await print(10 ** 9)).error.name, "OutputTooLarge");
  assert.equal((await sandbox.runCode("for i in range(3000): display(i)")).results.length, 3000);
});
