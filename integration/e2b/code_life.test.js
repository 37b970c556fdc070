import { Sandbox } from "@e2b/code-interpreter";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create, output } from "./helpers.js";

const metadata = { "hardened.profile": process.env.PROFILE };

test("a kernel that dies, and a bridge that does", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata });
  const { error } = await sandbox.runCode("import os; x = 1; os.kill(os.getpid(), 9)");
  assert.equal(error.name, "DeadKernelError");
  assert.match(error.value, /signal 9/);
  assert.equal((await sandbox.runCode("'x' in dir()")).text, "False");
  const lost = await sandbox.runCode("import os, time; time.sleep(1); os.kill(os.getppid(), 9); time.sleep(60)");
  assert.match(lost.error.value, /the bridge to Jupyter has ended/);
  assert.equal((await sandbox.runCode("1")).text, "1");

  await output(sandbox, "pkill -9 -f '[b]ridge.py'; mkdir -p $(python3 -m site --user-site)");
  await output(
    sandbox,
    "echo \"import sys; sys.modules['jupyter_client'] = None\" >$(python3 -m site --user-site)/no.pth",
  );
  await assert.rejects(sandbox.runCode("1"), /install python3-ipykernel/);
});

test("variables outlast a pause, and are not in a snapshot", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata });
  await sandbox.runCode("x = 7; open('file', 'w').write('kept')");
  await sandbox.pause();
  await assert.rejects(sandbox.runCode("x"), /paused/);
  await sandbox.connect();
  assert.equal((await sandbox.runCode("x")).text, "7");
  const { snapshotId } = await sandbox.createSnapshot();
  const copy = await Sandbox.create(snapshotId);
  t.after(() => copy.kill().then(() => Sandbox.deleteSnapshot(snapshotId)));
  assert.equal((await copy.runCode("'x' in dir(), open('file').read()")).text, "(False, 'kept')");
  await assert.rejects(
    sandbox.runCode("print(flush=True)\nwhile True: pass", { onStdout: () => sandbox.kill() }),
    /was killed/,
  );
});
