import { RateLimitError, Sandbox, SandboxNotFoundError, SandboxNotRunningError, Template } from "e2b";
import { Sandbox as CodeSandbox } from "@e2b/code-interpreter";
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { create, eventually, output } from "./helpers.js";

const secondsLeft = async (sandbox) => Math.round(((await sandbox.getInfo()).endAt - Date.now()) / 10_000) * 10;
const ids = (infos) => infos.map((info) => info.sandboxId);
const listed = async (query, options) => ids(await Sandbox.list({ query, ...options }).nextItems());

test("a sandbox is described, found again and killed", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata: { job: "one" }, envs: { COLOUR: "red" } });
  const info = await sandbox.getInfo();
  assert.partialDeepStrictEqual(info, { templateId: "base", state: "running", memoryMB: 4096 });
  assert.deepEqual(info.metadata, { job: "one" });
  assert.deepEqual(info.lifecycle, { onTimeout: "kill", autoResume: false });
  assert.equal(await secondsLeft(sandbox), 300);
  assert.equal(sandbox.getHost(3000), `3000-${sandbox.sandboxId}.localhost:8080`);

  const again = await Sandbox.connect(sandbox.sandboxId);
  assert.equal(await output(again, "echo $COLOUR $USER $PWD"), "red user /home/user");
  assert.equal(await again.isRunning(), true);

  const sleeper = await sandbox.commands.run("sleep 100", { background: true });
  assert.equal(await sandbox.kill(), true);
  const killed = (error) => error instanceof SandboxNotRunningError && /\(killed\)/.test(error.message);
  await assert.rejects(sleeper.wait(), killed);
  await assert.rejects(sandbox.commands.run("true"), killed);
  await assert.rejects(sandbox.files.read("x"), killed);
  await assert.rejects(sandbox.files.exists("x"), killed);
  await assert.rejects(sandbox.getInfo(), SandboxNotFoundError);
  await assert.rejects(Sandbox.connect(sandbox.sandboxId), SandboxNotFoundError);
  assert.equal(await sandbox.isRunning(), false);
  assert.equal(await sandbox.kill(), false);
});

test("a time-out is set, is only lengthened by connect, and says that it ended the sandbox", async (t) => {
  const sandbox = await create(t, Sandbox, { timeoutMs: 100_000 });
  await sandbox.connect({ timeoutMs: 20_000 });
  assert.equal(await secondsLeft(sandbox), 100);
  await sandbox.connect({ timeoutMs: 200_000 });
  assert.equal(await secondsLeft(sandbox), 200);
  const sleeper = await sandbox.commands.run("sleep 100", { background: true });
  await sandbox.setTimeout(1000);
  await assert.rejects(sleeper.wait(), { name: "SandboxNotRunningError", message: /\(expired\)/ });
});

test("a list is filtered, and comes in pages", async (t) => {
  const metadata = { "a key&=": `${randomUUID()} 100% é+/&=` };
  const made = [];
  for (let i = 0; i < 3; i++) made.push(await create(t, Sandbox, { metadata: { ...metadata, n: `${i}` } }));
  const [first, second, third] = ids(made);
  await made[1].pause();
  assert.deepEqual(await listed({ metadata }), [third, second, first]);
  assert.deepEqual(await listed({ metadata }, { order: "asc" }), [first, second, third]);
  assert.deepEqual(await listed({ metadata: { ...metadata, n: "0" } }), [first]);
  assert.deepEqual(await listed({ metadata, state: ["paused"] }), [second]);
  assert.deepEqual(await listed({ metadata, state: ["running", "paused"], template: "base" }), [third, second, first]);
  assert.deepEqual(await listed({ metadata, template: "other" }), []);
  assert.deepEqual(await listed({ metadata, startedAfter: (await made[2].getInfo()).startedAt }), [third]);

  const pages = Sandbox.list({ query: { metadata }, limit: 2 });
  assert.deepEqual(ids(await pages.nextItems()), [third, second]);
  await made[1].kill();
  assert.deepEqual(ids(await pages.nextItems()), [first]);
  assert.equal(pages.hasNext, false);
  assert.deepEqual(await listed({ metadata }), [third, first]);
});

test("a pause keeps the processes, and connect resumes them", async (t) => {
  const sandbox = await create(t, Sandbox);
  const cat = await sandbox.commands.run("cat", { background: true, stdin: true });
  assert.equal(await sandbox.pause(), true);
  assert.equal(await sandbox.pause(), false);
  assert.equal(await sandbox.isRunning(), false);
  await assert.rejects(sandbox.commands.run("true"), { name: "SandboxNotRunningError", message: /is paused/ });
  await sandbox.connect({ timeoutMs: 50_000 });
  assert.equal(await secondsLeft(sandbox), 50);
  await cat.sendStdin("still here");
  await cat.closeStdin();
  assert.equal((await cat.wait()).stdout, "still here");
});

test("a sandbox pauses at its time-out, and its use resumes it", async (t) => {
  const sandbox = await create(t, Sandbox, { timeoutMs: 1000, lifecycle: { onTimeout: "pause", autoResume: true } });
  await eventually(async () => assert.equal((await sandbox.getInfo()).state, "paused"));
  await sandbox.setTimeout(60_000);
  assert.equal(await output(sandbox, "echo awake"), "awake");
  assert.partialDeepStrictEqual(await sandbox.getInfo(), { state: "running", lifecycle: { onTimeout: "pause" } });
});

test("metrics show what a sandbox uses", async (t) => {
  const sandbox = await create(t, Sandbox);
  await sandbox.commands.run("head -c 32M /dev/zero >/dev/shm/ballast");
  const latest = (await sandbox.getMetrics()).at(-1);
  assert.ok(latest.memUsed >= 32 << 20 && latest.memUsed < latest.memTotal, JSON.stringify(latest));
  assert.ok(Math.abs(latest.timestamp - Date.now()) < 30_000);
  assert.deepEqual(await sandbox.getMetrics({ end: new Date(1000) }), []);
});

test("a snapshot starts copies, is listed, and is deleted", async (t) => {
  const sandbox = await create(t, Sandbox);
  await sandbox.files.write("note", "first");
  const name = `team/${randomUUID()}:v1`;
  assert.equal(await Template.exists(name), false);
  const named = await sandbox.createSnapshot({ name });
  await sandbox.files.write("note", "second");
  const plain = await sandbox.createSnapshot({ mode: "filesystem" });
  assert.deepEqual([named.names, plain.names], [[name], []]);
  assert.equal(await Template.exists(name), true);

  assert.equal(await (await create(t, Sandbox, { template: name })).files.read("note"), "first");
  assert.equal(await (await create(t, Sandbox, { template: plain.snapshotId })).files.read("note"), "second");
  assert.deepEqual(await sandbox.listSnapshots().nextItems(), [plain, named]);
  assert.deepEqual(await Sandbox.listSnapshots({ name }).nextItems(), [named]);

  assert.equal(await Sandbox.deleteSnapshot(name), true);
  assert.equal(await Sandbox.deleteSnapshot(plain.snapshotId), true);
  assert.equal(await Sandbox.deleteSnapshot(plain.snapshotId), false);
  await assert.rejects(Sandbox.create(name), /there is no template or snapshot/);
});

test("an idempotency key makes one sandbox", async (t) => {
  const options = { idempotencyKey: randomUUID(), metadata: { job: "once" } };
  const [first, second] = await Promise.all([create(t, Sandbox, options), create(t, Sandbox, options).catch((e) => e)]);
  assert.ok(second instanceof RateLimitError || second.sandboxId === first.sandboxId, `${second}`);
  assert.equal((await Sandbox.create(options)).sandboxId, first.sandboxId);
  assert.deepEqual((await first.getInfo()).metadata, options.metadata);
  await assert.rejects(Sandbox.create({ ...options, allowInternetAccess: false }), /used for a different request/);
  const others = await create(t, Sandbox, { ...options, apiKey: process.env.OTHER_KEY });
  assert.notEqual(others.sandboxId, first.sandboxId);
});

test("the client for code gets base by default", async (t) => {
  assert.equal((await (await create(t, CodeSandbox)).getInfo()).templateId, "base");
});
