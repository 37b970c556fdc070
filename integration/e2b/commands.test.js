import { CommandExitError, InvalidArgumentError, NotFoundError, Sandbox, TimeoutError } from "e2b";
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { eventually, output } from "./helpers.js";

const sandbox = await Sandbox.create({ envs: { SHARED: "sandbox's", OWN: "sandbox's" } });
after(() => sandbox.kill());
const { commands, pty } = sandbox;
const isListed = async (pid) => (await commands.list()).some((process) => process.pid === pid);

test("a command has its user, folder and variables", async () => {
  assert.equal(await output(sandbox, "echo $(id -un) $HOME $PWD"), "user /home/user /home/user");
  const options = { user: "root", cwd: "/etc", envs: { OWN: "command's" } };
  assert.equal(await output(sandbox, "echo $(id -u) $PWD $SHARED $OWN", options), "0 /etc sandbox's command's");
  assert.equal(await output(sandbox, "sudo id -u"), "0");
  await assert.rejects(commands.run("true", { cwd: "/missing" }), InvalidArgumentError);
  await assert.rejects(commands.run("true", { user: "nobody-at-all" }), /nobody-at-all/);
});

test("a failure has its code and both outputs", async () => {
  const error = await commands.run("echo out; echo err >&2; exit 3").catch((e) => e);
  assert.ok(error instanceof CommandExitError, error);
  assert.deepEqual([error.exitCode, error.error, error.stdout, error.stderr], [3, "exit status 3", "out\n", "err\n"]);
});

test("long output arrives whole, with characters that span its pieces", async () => {
  const { stdout } = await commands.run("yes € | head -n 2000000");
  assert.ok(stdout === "€\n".repeat(2_000_000), `${stdout.length} characters`);
});

test("stdin is empty unless it is asked for", async () => {
  assert.equal(await output(sandbox, "wc -c"), "0");
  const counter = await commands.run("wc -c", { background: true, stdin: true });
  await counter.sendStdin(new Uint8Array(3 << 20));
  await assert.rejects(counter.sendStdin(new Uint8Array((3 << 20) + 4096)), /larger than/);
  const input = commands.streamInput(counter.pid);
  await input.send("12345");
  await input.send(new Uint8Array(384 << 10));
  await input.close();
  const tooMuch = commands.streamInput(counter.pid);
  await tooMuch.send(new Uint8Array(388 << 10));
  await assert.rejects(tooMuch.close(), /larger than/);
  await counter.closeStdin();
  assert.equal((await counter.wait()).stdout, `${(3 << 20) + 5 + (384 << 10)}\n`);
});

test("a command in the background is listed, left, joined and killed", async () => {
  const started = await commands.run("cat", { background: true, stdin: true, cwd: "/tmp", envs: { A: "b" } });
  const { pid } = started;
  const info = (await commands.list()).find((process) => process.pid === pid);
  assert.deepEqual(info, { pid, cmd: "/bin/bash", args: ["-l", "-c", "cat"], envs: { A: "b" }, cwd: "/tmp" });
  await started.disconnect();

  const joined = await commands.connect(pid);
  await commands.sendStdin(pid, "again");
  await eventually(() => assert.equal(joined.stdout, "again"));
  assert.equal(await commands.kill(pid), true);
  await assert.rejects(joined.wait(), { name: "CommandExitError", exitCode: -1, error: "signal: killed" });
  assert.equal(await isListed(pid), false);
  assert.equal(await commands.kill(pid), false);
  await assert.rejects(commands.connect(999_999), NotFoundError);
});

test("a time-out kills the command, also after its client has left", async () => {
  await assert.rejects(commands.run("sleep 100", { timeoutMs: 300 }), TimeoutError);
  const endless = await commands.run("sleep 100", { background: true, timeoutMs: 0 });
  await assert.rejects(async () => (await commands.connect(endless.pid, { timeoutMs: 300 })).wait(), TimeoutError);
  const left = await commands.run("sleep 100", { background: true, timeoutMs: 1500 });
  await left.disconnect();
  await eventually(async () => assert.equal(await isListed(left.pid), false));
  assert.equal(await endless.kill(), true);
});

test("a daemon outlives the command that started it", async () => {
  const pid = await output(sandbox, "nohup sleep 100 >/dev/null 2>&1 & echo $!");
  assert.equal(await output(sandbox, `kill ${pid} && echo alive`), "alive");
});

test("more commands run at once than a caller has requests", async () => {
  const handles = [];
  for (let i = 0; i < 40; i++) handles.push(await commands.run("cat", { background: true, stdin: true }));
  for (const handle of handles) await handle.closeStdin();
  for (const handle of handles) assert.equal((await handle.wait()).exitCode, 0);
});

test("a terminal is typed into, resized, left and joined", async () => {
  let screen = "";
  const onData = (data) => void (screen += Buffer.from(data));
  const shows = (pattern) => eventually(() => assert.match(screen, pattern));
  const first = await pty.create({ cols: 100, rows: 30, onData });
  await pty.sendInput(first.pid, Buffer.from("stty size; echo $TERM\n"));
  await shows(/30 100\r\nxterm-256color/);
  await first.disconnect();

  const second = await pty.connect(first.pid, { onData });
  await pty.resize(first.pid, { cols: 50, rows: 20 });
  const keyboard = pty.streamInput(first.pid);
  await keyboard.send("stty size; exit 7\n");
  await keyboard.close();
  await assert.rejects(second.wait(), { exitCode: 7 });
  assert.match(screen, /20 50/);
  await assert.rejects(pty.create({ cols: 65536, rows: 1, onData }), InvalidArgumentError);
});

test("the client's git works", async () => {
  await sandbox.git.init("repository");
  await sandbox.files.write("repository/file", "text");
  await sandbox.git.add("repository");
  await sandbox.git.commit("repository", "First", { authorName: "Sam", authorEmail: "sam@example.com" });
  assert.equal(await output(sandbox, "git -C repository log --format=%s"), "First");
});
