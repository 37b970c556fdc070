import { NotFoundError, Sandbox, TimeoutError } from "@e2b/code-interpreter";
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { eventually, output } from "./helpers.js";

const metadata = { "hardened.profile": process.env.PROFILE };
const sandbox = await Sandbox.create({ metadata, envs: { SHARED: "of the sandbox" } });
after(() => sandbox.kill());

/** Runs code that must raise nothing. */
async function run(code, options) {
  const execution = await sandbox.runCode(code, options);
  assert.equal(execution.error, undefined);
  return execution;
}

const text = async (...args) => (await run(...args)).text;

async function newContext(t, options) {
  const context = await sandbox.createCodeContext(options);
  t.after(() => sandbox.removeCodeContext(context));
  return context;
}

function has(value, fields) {
  assert.deepEqual(Object.fromEntries(Object.keys(fields).map((key) => [key, value[key]])), fields);
}

test("output, results, errors and counts", async () => {
  const first = await run("import os, sys, time\nx = 20\nprint('out'); print('err', file=sys.stderr)\nx + 1");
  has(first, { text: "21", logs: { stdout: ["out\n"], stderr: ["err\n"] }, executionCount: 1 });
  has(await run("os.popen('id -un').read().strip() + os.getcwd()"), { text: "user/home/user", executionCount: 2 });
  const { error } = await sandbox.runCode("x / 0");
  has(error, { name: "ZeroDivisionError", value: "division by zero" });
  assert.match(error.traceback, /-> 1 x \/ 0\n/);
  assert.equal((await run("print('é€😀' * 200_000)")).logs.stdout.join(""), "é€😀".repeat(200_000) + "\n");
  assert.equal((await sandbox.runCode("input()")).error.name, "StdinNotImplementedError");
});

test("each format", async () => {
  const { results } = await run(`from IPython.display import *
display(HTML("<b>a</b>"), SVG("<svg/>"), Markdown("# a"), Latex("$a$"), JSON({"a": 1}), Javascript("a()"))
import pandas
display([1, float("nan")], pandas.DataFrame({"a": [1, None], "t": pandas.to_datetime(["2020-01-02", None])}))`);
  const expected = [
    { html: "<b>a</b>", isMainResult: false },
    { svg: "<svg/>" },
    { markdown: "# a" },
    { latex: "$a$" },
    { json: { a: 1 } },
    { javascript: "a()" },
    { json: [1, null] },
    { data: { a: [1, null], t: ["2020-01-02T00:00:00", null] } },
  ];
  expected.forEach((fields, at) => has(results[at], fields));
});

test("charts", async () => {
  async function chart(code) {
    const [result] = (await run(`import matplotlib.pyplot as plt, numpy, pandas\n${code}\nplt.show()`)).results;
    assert.equal(Buffer.from(result.png, "base64").subarray(1, 4).toString(), "PNG");
    return result.chart;
  }
  const elements = [
    {
      label: "a",
      points: [
        [1, 3],
        [2, 4],
      ],
    },
  ];
  has(await chart("plt.plot([1, 2], [3, 4], label='a'); plt.axhline(1); plt.title('T'); plt.xlabel('Time (s)')"), {
    type: "line",
    title: "T",
    x_label: "Time (s)",
    x_unit: "s",
    y_unit: null,
    x_scale: "linear",
    elements,
  });
  has(await chart("plt.scatter([1, 2], [3, 4], c=[1, 2], label='a'); plt.colorbar(); plt.yscale('log')"), {
    type: "scatter",
    y_scale: "log",
    elements,
  });
  for (const plot of ["plt.plot(days, [1, 2, 3])", "pandas.Series([1, 2, 3], days).plot()"]) {
    const dated = await chart(`days = pandas.date_range('2020-01-01', periods=3); ${plot}`);
    assert.equal(dated.x_scale, "datetime");
    assert.match(dated.elements[0].points[1][0], /^2020-01-02T00:00:00/);
  }
  for (const bar of ["bar", "barh"]) {
    has(await chart(`plt.${bar}(['a', 'b'], [5, -7], label='g')`), {
      type: "bar",
      elements: [
        { label: "a", value: 5, group: "g" },
        { label: "b", value: -7, group: "g" },
      ],
    });
  }
  has(await chart("plt.pie([1, 3], labels=['a', 'b'])"), {
    type: "pie",
    elements: [
      { label: "a", angle: 90, radius: 1 },
      { label: "b", angle: 270, radius: 1 },
    ],
  });
  for (const options of ["", "vert=False, patch_artist=True, showmeans=True"]) {
    has(await chart(`plt.boxplot([[1, 2, 3, 4, 50]], labels=['a'], ${options})`), {
      type: "box_and_whisker",
      elements: [{ label: "a", min: 1, first_quartile: 2, median: 3, third_quartile: 4, max: 4, outliers: [50] }],
    });
  }
  const several = await chart("figure, (a, b) = plt.subplots(2); figure.suptitle('T'); a.plot([1, 2])");
  has(several, { type: "superchart", title: "T" });
  assert.deepEqual(
    several.elements.map((each) => each.type),
    ["line", "unknown"],
  );
});

test("variables for one execution", async () => {
  const code = "import os; [os.environ.get(name) for name in ('SHARED', 'OWN')]";
  const envs = { SHARED: "other", OWN: "'\"\\\n😀" };
  assert.deepEqual((await run(code, { envs })).results[0].json, Object.values(envs));
  assert.deepEqual((await run(code)).results[0].json, ["of the sandbox", null]);
});

test("contexts", async () => {
  const context = await sandbox.createCodeContext({ cwd: "/home/user/new folder" });
  has(context, { language: "python", cwd: "/home/user/new folder" });
  assert.deepEqual((await sandbox.listCodeContexts()).at(-1), context);
  assert.equal(await text("import os; own = 1; os.getcwd()", { context }), context.cwd);
  assert.equal(await text("'own' in dir()"), "False");

  const endless = "print(flush=True)\nwhile True: pass";
  let restart;
  const stopped = await sandbox.runCode(endless, {
    context,
    onStdout: () => (restart = sandbox.restartCodeContext(context)),
  });
  await restart;
  assert.equal(stopped.error.name, "ContextRestarting");
  has(await run("'own' in dir()", { context }), { text: "False", executionCount: 1 });

  const pid = await text("import os; os.getpid()", { context });
  await sandbox.removeCodeContext(context);
  assert.equal(await output(sandbox, `test -e /proc/${pid} || echo gone`), "gone");
  await assert.rejects(sandbox.runCode("1", { context }), NotFoundError);
  await assert.rejects(sandbox.restartCodeContext(context), /has no context/);
});

test("executions take turns, and one that is given up is interrupted or never runs", async (t) => {
  const context = await newContext(t);
  await run("import time; n = 0", { context });
  const add = () => text("m = n; time.sleep(0.05); n = m + 1; n", { context });
  assert.deepEqual((await Promise.all([add(), add(), add(), add()])).sort(), ["1", "2", "3", "4"]);

  const { promise: begun, resolve } = Promise.withResolvers();
  const slow = sandbox.runCode("print(flush=True); time.sleep(600)", { context, timeoutMs: 5000, onStdout: resolve });
  const timedOut = assert.rejects(slow, TimeoutError);
  await begun;
  await assert.rejects(sandbox.runCode("n = 'ran'", { context, timeoutMs: 100 }), TimeoutError);
  assert.equal(await text("1"), "1");
  await timedOut;
  assert.equal(await text("n", { context }), "4");
  await eventually(async () => assert.deepEqual(await sandbox.commands.list(), []));
});

test("other languages", async () => {
  const bash = await run("echo $OWN in $PWD", { language: "bash", envs: { OWN: "a" } });
  assert.equal(bash.logs.stdout.join(""), "a in /home/user\n");
  await assert.rejects(sandbox.runCode("1", { language: "r" }), {
    message: /^this sandbox has no Jupyter kernel for 'r'; install/,
  });

  async function install(language, argv) {
    const spec = JSON.stringify({ argv, language, display_name: language, env: { SPEC: language } });
    await sandbox.files.write(`.local/share/jupyter/kernels/${language}-kernel/kernel.json`, spec);
  }
  await install("Own", ["python3", "-m", "ipykernel_launcher", "-f", "{connection_file}"]);
  assert.equal(await text("import os; os.environ['SPEC']", { language: "own" }), "Own");
  assert.match((await sandbox.runCode("1", { language: "own", envs: { A: "" } })).error.value, /offered only for/);
  await install("failing", ["false"]);
  assert.equal((await sandbox.runCode("1", { language: "failing" })).error.name, "KernelStartError");
});
