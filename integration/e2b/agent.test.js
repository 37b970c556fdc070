// A coding agent's whole job, under the profile in PROFILE. The service is killed twice on the way.
import assert from "node:assert/strict";
import { release } from "node:os";
import { test } from "node:test";
import { Sandbox } from "e2b";
import { eventually, fetchPort, output } from "./helpers.js";

const { PROFILE, MODEL_KEY, KILL_URL } = process.env;
const project = { cwd: "/home/user/project" };
const options = {
  metadata: { "hardened.profile": PROFILE },
  network: {
    allowOut: ["model.example"],
    rules: { "model.example": [{ transform: { headers: { Authorization: `Bearer ${MODEL_KEY}` } } }] },
  },
};

async function killService() {
  const response = await fetch(KILL_URL);
  assert.equal(response.status, 200, await response.text());
}

const fetchPage = (sandbox) => fetchPort(sandbox, 5173);

async function serveAndFetch(sandbox, page) {
  await sandbox.files.write("project/page", page);
  const server = await sandbox.commands.run("npm run dev", { ...project, background: true, timeoutMs: 0 });
  await server.disconnect();
  await eventually(async () => assert.equal(await fetchPage(sandbox), page.toUpperCase()));
  return server.pid;
}

test(`an agent's job under ${PROFILE}`, async (t) => {
  const sandbox = await Sandbox.create(options);
  t.after(() => sandbox.kill());
  let serverPID;

  await t.test("it runs on the kernel that its profile names", async () => {
    assert.equal((await output(sandbox, "uname -r")) === release(), !PROFILE.endsWith("gvisor"));
  });

  await t.test("it clones, and reaches no other host", async () => {
    await output(sandbox, "git clone http://git.example/project");
    await assert.rejects(output(sandbox, "git clone http://other.example/project other"), /exit/);
  });

  await t.test("it installs a compiler", async () => {
    await sandbox.files.write("/etc/apt/sources.list", "deb [trusted=yes] http://apt.example/ ./\n", { user: "root" });
    await assert.rejects(output(sandbox, "tcc -v"), { exitCode: 127 });
    await output(sandbox, "sudo apt-get update && sudo apt-get install -y tcc libc6-dev", { timeoutMs: 120_000 });
    await sandbox.files.write("hello.c", '#include <stdio.h>\nint main() { puts("compiled"); }\n');
    assert.equal(await output(sandbox, "tcc hello.c -o hello && ./hello"), "compiled");
  });

  await t.test("it installs the project's packages, and runs its tests", async () => {
    await assert.rejects(output(sandbox, "node --test", project), { exitCode: 1 });
    await output(sandbox, "npm config set registry=http://npm.example audit=false update-notifier=false");
    await output(sandbox, "npm install", project);
    assert.match(await output(sandbox, "npm test", project), /pass 1/);
  });

  await t.test("it serves a page, also after the service was killed", async () => {
    serverPID = await serveAndFetch(sandbox, "first");
    await killService();
    assert.equal(await fetchPage(sandbox), "FIRST");
    assert.ok((await sandbox.commands.list()).some(({ pid }) => pid === serverPID));
  });

  await t.test("it calls a model with a key that it cannot read", async () => {
    const script = "fetch('https://model.example/v1').then((answer) => answer.text()).then(console.log)";
    for (const command of ["curl -sS https://model.example/v1", `node -e "${script}"`]) {
      const answer = await output(sandbox, command);
      assert.equal(JSON.parse(answer).authorized, true);
      assert.ok(!answer.includes(MODEL_KEY), answer);
    }
    const all = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rsah sk- /etc /run /tmp /home /root; true";
    assert.ok(!(await output(sandbox, all, { user: "root" })).includes(MODEL_KEY));
  });

  await t.test("it pauses, and resumes with its server after the service was killed", async () => {
    await sandbox.pause();
    await killService();
    assert.equal((await sandbox.getInfo()).state, "paused");
    const resumed = await Sandbox.connect(sandbox.sandboxId);
    assert.equal(await fetchPage(resumed), "FIRST");
  });

  await t.test("it goes on in a copy", async (t) => {
    const { snapshotId } = await sandbox.createSnapshot();
    const copy = await Sandbox.create(snapshotId, options);
    t.after(() => copy.kill());
    assert.equal(await output(copy, "rm hello && tcc hello.c -o hello && ./hello"), "compiled");
    assert.match(await output(copy, "npm test", project), /pass 1/);
    await serveAndFetch(copy, "second");
    assert.equal(await fetchPage(sandbox), "FIRST");
    assert.ok(await Sandbox.deleteSnapshot(snapshotId));
  });
});
