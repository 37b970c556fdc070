// What the JavaScript client never sends: the requests of Python's client and of older ones, and a page's.
import { Sandbox } from "e2b";
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { create, eventually } from "./helpers.js";

const sandbox = await Sandbox.create();
after(() => sandbox.kill());
const key = { "X-API-Key": process.env.E2B_API_KEY };
const inside = (s) => ({
  "E2b-Sandbox-Id": s.sandboxId,
  "E2b-Sandbox-Port": "49983",
  "X-Access-Token": s.envdAccessToken,
});
const send = (path, headers, body) =>
  fetch(process.env.E2B_API_URL + path, { method: body === undefined ? "GET" : "POST", headers, body });
const post = (path, headers, value) =>
  send(path, { ...headers, "Content-Type": "application/json" }, JSON.stringify(value));
const filesCall = async (name, value, s = sandbox) =>
  (await post(`/filesystem.Filesystem/${name}`, inside(s), value)).json();

/** Makes a streaming call, and returns its messages. The last is JSON in either codec. */
async function stream(path, codec, message, headers) {
  const head = Buffer.alloc(5);
  head.writeUInt32BE(message.length, 1);
  headers = { ...inside(sandbox), ...headers, "Content-Type": `application/connect+${codec}` };
  let rest = Buffer.from(await (await send(path, headers, Buffer.concat([head, message]))).arrayBuffer());
  const messages = [];
  for (; rest.length > 0; rest = rest.subarray(5 + rest.readUInt32BE(1))) {
    messages.push(rest.subarray(5, 5 + rest.readUInt32BE(1)));
  }
  return messages;
}

/** Encodes a short field of a binary message. */
function field(number, ...parts) {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([(number << 3) | 2, content.length]), content]);
}

test("the older routes work, with each field that Python's client needs", async (t) => {
  const created = await post("/sandboxes", key, { templateID: "base", timeout: 20, secure: true, mcp: null });
  assert.equal(created.status, 201);
  const { sandboxID } = await created.json();
  t.after(() => Sandbox.kill(sandboxID));
  const path = `/sandboxes/${sandboxID}`;
  const statuses = [];
  for (const [action, body] of [
    ["refreshes", { duration: 100 }],
    ["resume", {}],
    ["pause"],
    ["pause"],
    ["resume", {}],
  ]) {
    statuses.push((await send(`${path}/${action}`, key, body ? JSON.stringify(body) : "")).status);
  }
  assert.deepEqual(statuses, [204, 409, 204, 409, 201]);

  const named = { ...key, "E2b-Sandbox-Id": sandboxID, "E2b-Sandbox-Port": "49983" };
  const connected = await (await post(`${path}/connect`, named, { timeout: 5 })).json();
  const listed = (await (await send("/sandboxes", key)).json()).find((s) => s.sandboxID === sandboxID);
  for (const described of [connected, listed, await (await send(path, key)).json()]) {
    for (const name of ["templateID", "clientID", "envdVersion", "startedAt", "endAt", "state"]) {
      assert.equal(typeof described[name], "string", name);
    }
    for (const name of ["cpuCount", "memoryMB", "diskSizeMB"]) assert.ok(Number.isInteger(described[name]), name);
  }
  assert.equal(listed.envdAccessToken, undefined);
  assert.equal((await (await send("/sandboxes/missing", key)).json()).code, 404);
});

test("binary messages work", async () => {
  const start = field(1, field(1, "/bin/sh"), field(2, "-c"), field(2, "printf hi"));
  const [, data, end, last] = await stream("/process.Process/Start", "proto", start);
  assert.deepEqual(data, field(1, field(2, field(1, "hi"))));
  assert.deepEqual(end, field(1, field(3, [2 << 3, 1], field(3, "exit status 0"))));
  assert.equal(`${last}`, "{}");
  const headers = { ...inside(sandbox), "Content-Type": "application/proto" };
  const entry = await (await send("/filesystem.Filesystem/Stat", headers, field(1, "/etc"))).arrayBuffer();
  assert.ok(Buffer.from(entry).includes(Buffer.concat([field(1, "etc"), Buffer.from([2 << 3, 2]), field(3, "/etc")])));
});

test("a silent command gets keep-alives, and is found by its tag", async () => {
  const start = Buffer.from(JSON.stringify({ process: { cmd: "sleep", args: ["100"] }, tag: "sleeper" }));
  const messages = stream("/process.Process/Start", "json", start, { "Keepalive-Ping-Interval": "1" });
  await eventually(async () => assert.ok((await sandbox.commands.list()).some((p) => p.tag === "sleeper")));
  await new Promise((resolve) => setTimeout(resolve, 1500));
  await post("/process.Process/SendSignal", inside(sandbox), { process: { tag: "sleeper" }, signal: "SIGNAL_SIGTERM" });
  assert.match((await messages).join(""), /"start".*"keepalive".*signal: terminated/s);
});

test("a watcher is polled, and only through its own sandbox", async (t) => {
  await sandbox.files.makeDir("polled");
  const watcher = await filesCall("CreateWatcher", { path: "polled" });
  assert.deepEqual(await filesCall("GetWatcherEvents", watcher), {});
  await sandbox.files.makeDir("polled/new");
  const events = [{ name: "new", type: "EVENT_TYPE_CREATE" }];
  await eventually(async () => assert.deepEqual((await filesCall("GetWatcherEvents", watcher)).events?.[0], events[0]));
  assert.equal((await filesCall("GetWatcherEvents", watcher, await create(t, Sandbox))).code, "not_found");
  assert.deepEqual(await filesCall("RemoveWatcher", watcher), {});
  assert.equal((await filesCall("GetWatcherEvents", watcher)).code, "not_found");
  assert.equal((await filesCall("CreateWatcher", { path: "missing" })).code, "not_found");
});

test("a page can use no route, even with a token", async () => {
  const signed = (await sandbox.downloadUrl("/etc/passwd")).slice(process.env.E2B_API_URL.length);
  for (const [path, headers] of [["/v2/sandboxes", key], ["/files?path=/etc/passwd", inside(sandbox)], [signed]]) {
    assert.equal((await send(path, headers)).status, 200);
    assert.equal((await send(path, { ...headers, Origin: "https://other.example.com" })).status, 403);
  }
});
