import { Sandbox } from "@e2b/code-interpreter";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create, output } from "./helpers.js";

const metadata = { "hardened.profile": process.env.PROFILE };

// Each wheel has a program. The one with a .pth file is as an editable install leaves it.
const makeWheels = `
import zipfile
def wheel(name, files):
    info = f"{name}-1.dist-info/"
    files |= {
        info + "METADATA": f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n",
        info + "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        info + "entry_points.txt": f"[console_scripts]\\n{name} = {name}:main\\n",
        info + "RECORD": "",
    }
    with zipfile.ZipFile(f"{name}-1-py3-none-any.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
wheel("tiny", {"tiny.py": "def main(): print('tiny runs')"})
wheel("linked", {"linked.pth": "/code"})
open("/code/linked.py", "w").write("answer = 42")
`;

test("what pip installs while a kernel runs", async (t) => {
  const sandbox = await create(t, Sandbox, { metadata });
  assert.equal((await sandbox.runCode(makeWheels)).error, undefined);
  assert.equal((await sandbox.runCode("import tiny")).error.name, "ModuleNotFoundError");
  const { logs, error } = await sandbox.runCode("!pip install -q --no-index tiny-*.whl\n!tiny\nimport tiny");
  assert.equal(error, undefined);
  assert.match(logs.stdout.join(""), /tiny runs/);
  assert.equal(await output(sandbox, "python -m pip install -q --no-index linked-*.whl && tiny"), "tiny runs");
  assert.equal((await sandbox.runCode("import linked; linked.answer")).text, "42");
});
