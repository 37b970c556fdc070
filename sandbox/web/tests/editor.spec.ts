import { expect, type Page, test as base } from "@playwright/test";
import type { Mark } from "../src/run/marks";
import { Dashboard } from "./dashboard";

// Without the check on the content security policy, which rightly blocks the styles that typing over coloured text leaves.
const test = base.extend<{ dashboard: Dashboard }>({ dashboard: ({ page }, provide) => provide(new Dashboard(page)) });

test.use({ permissions: ["clipboard-read", "clipboard-write"] });
test.beforeEach(({ dashboard }) => dashboard.signIn("SUBMITTER"));

/** Runs the program, and returns its source as the service gets it. */
async function submitted(page: Page) {
  const request = page.waitForRequest((request) => request.method() === "POST");
  await page.keyboard.press("Control+Enter");
  return ((await (await request).postDataJSON()) as { source: string }).source;
}

test("a marked line is mended by typing at its end", async ({ dashboard, page }) => {
  await dashboard.runPython('print("a"\nprint("b")');
  await dashboard.editor.locator(".mark-line").click();
  await page.keyboard.press("End");
  await page.keyboard.type(")");
  expect(await submitted(page)).toBe('print("a")\nprint("b")');
  await expect(dashboard.region("Output").locator("pre")).toHaveText("a\nb");
});

test("an input method types at the end of a marked line, and the note stays", async ({ dashboard, page }) => {
  await dashboard.runPython("print(missing) # \nprint(2)");
  await dashboard.editor.locator(".mark-line").click();
  await page.keyboard.press("End");
  const browser = await page.context().newCDPSession(page);
  for (const text of ["n", "ni"]) {
    await browser.send("Input.imeSetComposition", { text, selectionStart: text.length, selectionEnd: text.length });
  }
  await page.keyboard.insertText("你");
  await expect(dashboard.editor.locator(".mark-note")).toContainText("missing");
  expect(await submitted(page)).toBe("print(missing) # 你\nprint(2)");
});

const source = "one = 1\ntwo(x)\n\nend";
const lines = source.split("\n");

/** Each edit puts its text in place of so many characters before and after the cursor. */
const edits = [
  { keys: ["z", ";", "z"], text: "z;z" },
  { keys: ["Control+v"], text: "pasted\ntext" },
  { keys: ["Enter", "z"], text: "\nz" },
  { keys: ["Backspace"], before: 1 },
  { keys: ["Delete"], after: 1 },
  { keys: ["Shift+ArrowLeft", "z"], text: "z", before: 1 },
  { keys: ["Shift+ArrowRight", "z"], text: "z", after: 1 },
];

/** The service's answer is imitated, since no one program gets every kind of mark at every line. */
async function markAs(dashboard: Dashboard, diagnostics: Mark[]) {
  const result = {
    outcome: "compile_error",
    verdict: "exited",
    stdout: "",
    stderr: "",
    explanation: { summary: "", diagnostics },
  };
  await dashboard.page.route("**/v1/runs", (route) =>
    route.request().method() === "POST" ? route.fulfill({ body: JSON.stringify({ result }) + "\n" }) : route.continue(),
  );
}

const kinds: Record<string, (line: number, length: number) => Omit<Mark, "message">[]> = {
  "a whole line": (line) => [{ line, severity: "warning" }],
  "a line's first word and its last character": (line, length) => [
    { line, column: 1, severity: "warning" },
    { line, column: length, severity: "error" },
  ],
  "the place after a line": (line, length) => [{ line, column: length + 1, severity: "error" }],
};

for (const [kind, marksAt] of Object.entries(kinds)) {
  test(`beside a mark on ${kind}, an edit changes nothing else`, async ({ dashboard, page }) => {
    test.slow();
    const marks = lines.flatMap((text, i) => marksAt(i + 1, text.length)).map((mark) => ({ ...mark, message: "look" }));
    await markAs(dashboard, marks);
    await page.evaluate(() => navigator.clipboard.writeText("pasted\ntext"));
    await dashboard.runPython(source);
    for (const [i, line] of lines.entries()) {
      const start = lines.slice(0, i).reduce((length, text) => length + text.length + 1, 0);
      for (const [key, at] of Object.entries({ Home: start, End: start + line.length })) {
        for (const { keys, text = "", before = 0, after = 0 } of edits) {
          await expect(dashboard.editor.locator(".mark-note")).toHaveCount(marks.length);
          await dashboard.editor.locator(".cm-line").nth(i).click();
          for (const each of [key, ...keys]) {
            await page.keyboard.press(each);
          }
          const wanted = source.slice(0, Math.max(at - before, 0)) + text + source.slice(at + after);
          expect.soft(await submitted(page), `line ${i + 1}: ${key}, ${keys.join(", ")}`).toBe(wanted);
          await dashboard.replaceSource(source);
          await submitted(page);
        }
      }
    }
  });
}
