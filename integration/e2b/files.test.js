import { FileNotFoundError, InvalidArgumentError, Sandbox } from "e2b";
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, test } from "node:test";
import { create, eventually, output } from "./helpers.js";

const sandbox = await Sandbox.create();
after(() => sandbox.kill());
const { files } = sandbox;

for (const options of [{}, { useOctetStream: true }, { gzip: true }]) {
  test(`files are written and read with ${JSON.stringify(options)}`, async () => {
    const bytes = randomBytes(3 << 20);
    const info = await files.write("new folder/é +%.bin", new Blob([bytes]), options);
    assert.partialDeepStrictEqual(info, { name: "é +%.bin", type: "file", path: "/home/user/new folder/é +%.bin" });
    assert.ok(bytes.equals(await files.read(info.path, { format: "bytes", ...options })));

    const several = [
      { path: "/tmp/deep/one", data: "1" },
      { path: "~/empty", data: "" },
    ];
    const paths = (await files.write(several, options)).map((file) => file.path);
    assert.deepEqual(paths, ["/tmp/deep/one", "/home/user/empty"]);
    assert.deepEqual([await files.read(paths[0]), await files.read(paths[1])], ["1", ""]);
  });
}

test("files are used as a user", async () => {
  await assert.rejects(files.write("/etc/mine", new Blob([new Uint8Array(8 << 20)])), /permission denied/);
  await assert.rejects(files.makeDir("/etc/mine"), /permission denied; .* pass user: "root"/);
  await assert.rejects(files.write("/etc/mine", ""), /permission denied; .* pass user: "root"/);
  await assert.rejects(files.write("/sys/mine", "", { user: "root" }), ({ message }) => !/pass user/.test(message));
  await files.write("/etc/mine", "root's", { user: "root" });
  await sandbox.commands.run("sudo chmod 600 /etc/mine");
  await assert.rejects(files.read("/etc/mine"), /permission denied/);
  assert.equal(await files.read("/etc/mine", { user: "root" }), "root's");
  await files.remove("/etc/mine", { user: "root" });
});

test("files are described, listed, moved and removed", async () => {
  assert.equal(await files.makeDir("tree/branch"), true);
  assert.equal(await files.makeDir("tree/branch"), false);
  await files.write("tree/branch/leaf", "four");
  await sandbox.commands.run("chmod 750 tree/branch/leaf; ln -s branch tree/link; ln -s missing tree/nowhere");
  const leaf = await files.getInfo("tree/branch/leaf");
  const expected = { type: "file", size: 4, mode: 0o750, permissions: "-rwxr-x---", owner: "user", group: "user" };
  assert.partialDeepStrictEqual(leaf, expected);
  assert.ok(Math.abs(leaf.modifiedTime - Date.now()) < 60_000);
  assert.partialDeepStrictEqual(await files.getInfo("tree/link"), { type: "symlink", symlinkTarget: "branch" });

  const list = async (depth) => (await files.list("tree", { depth })).map((entry) => `${entry.type} ${entry.name}`);
  assert.deepEqual(await list(), ["dir branch", "symlink link", "symlink nowhere"]);
  assert.deepEqual(await list(2), ["dir branch", "file leaf", "symlink link", "symlink nowhere"]);

  assert.equal((await files.rename("tree", "moved/tree")).path, "/home/user/moved/tree");
  assert.deepEqual([await files.exists("tree"), await files.exists("moved/tree")], [false, true]);
  await files.remove("moved");
  await files.remove("moved");
  assert.equal(await files.exists("moved"), false);
});

test("a missing file and a folder have their errors", async () => {
  await assert.rejects(files.read("missing"), FileNotFoundError);
  await assert.rejects(files.list("missing"), FileNotFoundError);
  await assert.rejects(files.rename("missing", "other"), FileNotFoundError);
  await assert.rejects(files.watchDir("missing", assert.fail), FileNotFoundError);
  await assert.rejects(files.read("/tmp"), InvalidArgumentError);
  await assert.rejects(files.write("/tmp", ""), InvalidArgumentError);
});

test("a folder is watched", async () => {
  await files.makeDir("watched/below");
  const events = [];
  const handle = await files.watchDir("watched", (e) => void events.push(e), { recursive: true, includeEntry: true });
  const find = (type, name) => events.find((event) => event.type === type && event.name === name);
  await files.write("watched/below/a", "text");
  await eventually(() => assert.equal(find("write", "below/a").entry.path, "/home/user/watched/below/a"));
  await sandbox.commands.run("cd watched; chmod 600 below/a; mv below/a b; rm b");
  await eventually(() => assert.ok(find("remove", "b")));
  assert.ok(find("create", "below/a") && find("chmod", "below/a") && find("rename", "below/a") && find("create", "b"));
  await handle.stop();
});

test("a signed URL opens one path of one sandbox, in one way, for a time", async (t) => {
  const other = await create(t, Sandbox, { apiKey: process.env.OTHER_KEY });
  await other.files.write("page.html", "the other's");
  const form = new FormData();
  form.append("file", new Blob(["<script>1</script>"]), "elsewhere");
  const post = (url) => fetch(url, { method: "POST", body: form });
  const upload = await sandbox.uploadUrl("page.html", { useSignatureExpiration: 60 });
  assert.equal((await post(upload)).status, 200);
  assert.equal(await output(sandbox, "ls page.html elsewhere 2>/dev/null || true"), "page.html");

  const download = await sandbox.downloadUrl("page.html");
  const response = await fetch(download);
  assert.equal(await response.text(), "<script>1</script>");
  assert.equal(response.headers.get("content-type"), "application/octet-stream");
  assert.match(response.headers.get("content-disposition"), /^attachment/);
  assert.match(response.headers.get("content-security-policy"), /sandbox/);
  assert.equal(await (await fetch(await other.downloadUrl("page.html"))).text(), "the other's");

  const expired = await sandbox.downloadUrl("page.html", { useSignatureExpiration: -5 });
  for (const url of [upload, expired, download.replace("page.html", ".profile"), `${download}&username=root`]) {
    assert.equal((await fetch(url)).status, 401, url);
  }
  assert.equal((await post(download)).status, 401);
});
