import { Sandbox, SandboxNotFoundError } from "e2b";
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { create, eventually, output } from "./helpers.js";

const DAY = 24 * 3600_000;

describe("these mostly wait", { concurrency: true }, () => {
  test("a sandbox that its profile has ended says which limit it reached, and a snapshot saves it", async (t) => {
    const sandbox = await create(t, Sandbox, { metadata: { "hardened.profile": "brief" } });
    const message = /wall_time is 3s; createSnapshot can still save its files, until it is killed; for more/;
    await assert.rejects(output(sandbox, "echo saved >note; sleep 100"), { name: "SandboxNotRunningError", message });
    await assert.rejects(sandbox.files.read("note"), { message });
    const { snapshotId } = await sandbox.createSnapshot();
    const copy = await create(t, Sandbox, { template: snapshotId, metadata: { "hardened.profile": "workspace" } });
    assert.equal(await copy.files.read("note"), "saved\n");
    await Sandbox.deleteSnapshot(snapshotId);

    await copy.kill();
    await assert.rejects(copy.files.read("note"), ({ message }) => !message.includes("createSnapshot"));
    await assert.rejects(copy.createSnapshot(), SandboxNotFoundError);
  });

  test("endAt is within the wall_time, of which a pause spends none", async (t) => {
    const sandbox = await create(t, Sandbox, { timeoutMs: 2 * DAY });
    const endAt = async () => (await sandbox.getInfo()).endAt.getTime();
    const first = await endAt();
    assert.ok(first <= Date.now() + DAY && first > Date.now() + DAY - 60_000);
    await sandbox.pause();
    await sandbox.setTimeout(1000);
    await sleep(1000);
    assert.ok((await endAt()) >= first + 1000);
    await sandbox.connect({ timeoutMs: 2 * DAY });
    const last = await endAt();
    assert.ok(last >= first + 1000 && last <= Date.now() + DAY);
  });

  test("with autoResume a command outlasts the time-out, and the sandbox pauses afterwards", async (t) => {
    const sandbox = await create(t, Sandbox, { timeoutMs: 1000, lifecycle: { onTimeout: "pause", autoResume: true } });
    assert.equal(await output(sandbox, "sleep 2; echo done", { timeoutMs: 20_000 }), "done");
    await eventually(async () => assert.equal((await sandbox.getInfo()).state, "paused"));
  });

  test("without it the call says that the sandbox is paused, and the command can be joined again", async (t) => {
    const sandbox = await create(t, Sandbox, { lifecycle: { onTimeout: "pause" } });
    const cat = await sandbox.commands.run("cat", { background: true, stdin: true, timeoutMs: 20_000 });
    await sandbox.setTimeout(1000);
    await assert.rejects(cat.wait(), { name: "SandboxNotRunningError", message: /is paused, and connect resumes it/ });
    await sandbox.connect();
    const joined = await sandbox.commands.connect(cat.pid);
    await cat.sendStdin("still here");
    await cat.closeStdin();
    assert.equal((await joined.wait()).stdout, "still here");
  });
});
