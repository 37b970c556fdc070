import { Sandbox, SandboxNotFoundError, SandboxNotRunningError, Secret, Template, Volume } from "e2b";
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { create, output } from "./helpers.js";

const sandbox = await Sandbox.create();
after(() => sandbox.kill());
const id = sandbox.sandboxId;
const withNetwork = (network) => () => Sandbox.create({ network });
const header = (value) => ({ rules: { "a.example.com": [{ transform: { headers: { Key: value } } }] } });

const notOffered = {
  "builds or tags of templates": () => Template.build(Template().fromBaseImage(), "name"),
  volumes: () => Volume.create("name"),
  "volumes;": () => Sandbox.create({ volumeMounts: { "/data": "name" } }),
  "stored secrets": () => Secret.create("name", "value"),
  "stored secrets or IAM tokens in a header": withNetwork(header("${e2b.secrets.name}")),
  "the MCP gateway": () => Sandbox.create({ mcp: {} }),
  "IAM tokens": () => Sandbox.create({ iam: { tokens: { a: { audience: "a", tokenType: "JWT-SVID" } } } }),
  "public traffic": withNetwork({ allowPublicTraffic: true }),
  egressProxy: withNetwork({ egressProxy: { address: "proxy.example.com:1080" } }),
  dnsServers: withNetwork({ dnsServers: ["192.0.2.1"] }),
  maskRequestHost: withNetwork({ maskRequestHost: "a.example.com" }),
  httpsPorts: withNetwork({ httpsPorts: [8443] }),
  "a change to the network": () => sandbox.updateNetwork({ allowInternetAccess: true }),
  forks: () => sandbox.fork(),
  "saved memory": () => sandbox.createSnapshot({ mode: "full" }),
  "a restart": () => sandbox.pause({ mode: "filesystem" }),
  "a restart from": () => Sandbox.create({ lifecycle: { onTimeout: { action: "pause", mode: "filesystem" } } }),
  "metadata for files": () => sandbox.files.write("a", "a", { metadata: { a: "b" } }),
};

for (const [what, call] of Object.entries(notOffered)) {
  test(`the client shows what is not offered: ${what}`, () =>
    assert.rejects(call, new RegExp(`does not offer ${what}`)));
}

test("metadata chooses among the profiles that the service lists", async (t) => {
  const small = await create(t, Sandbox, { metadata: { "hardened.profile": "small" } });
  assert.equal((await small.getInfo()).memoryMB, 256);
  await assert.rejects(
    Sandbox.create({ metadata: { "hardened.profile": "default" } }),
    /403: .*default.*one of: brief, small, workspace/,
  );
});

test("another caller reaches nothing of a sandbox", async (t) => {
  const other = { apiKey: process.env.OTHER_KEY };
  const { snapshotId } = await sandbox.createSnapshot();
  t.after(() => Sandbox.deleteSnapshot(snapshotId));
  for (const call of ["connect", "getInfo", "getMetrics", "pause", "createSnapshot"]) {
    await assert.rejects(Sandbox[call](id, other), SandboxNotFoundError);
  }
  await assert.rejects(Sandbox.setTimeout(id, 1000, other), SandboxNotFoundError);
  await assert.rejects(Sandbox.create(snapshotId, other), /there is no template or snapshot/);
  assert.equal(await Sandbox.kill(id, other), false);
  assert.equal(await Sandbox.deleteSnapshot(snapshotId, other), false);
  assert.equal(await Template.exists(snapshotId, other), false);
  assert.deepEqual(await Sandbox.list(other).nextItems(), []);
  assert.deepEqual(await Sandbox.listSnapshots(other).nextItems(), []);

  const withToken = (envdAccessToken) => new Sandbox({ sandboxId: id, envdVersion: "0.6.4", envdAccessToken });
  const own = await create(t, Sandbox, other);
  for (const token of [undefined, own.envdAccessToken, sandbox.trafficAccessToken, process.env.E2B_API_KEY]) {
    await assert.rejects(withToken(token).commands.run("true"), SandboxNotRunningError);
    await assert.rejects(withToken(token).files.read("/etc/passwd"), SandboxNotRunningError);
  }
  assert.equal(await output(withToken(sandbox.envdAccessToken), "echo mine"), "mine");
});
