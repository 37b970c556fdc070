import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { marking } from "./editorMarks";

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.processingInstruction, tags.meta], color: "var(--keyword)" },
  { tag: [tags.string, tags.character, tags.regexp], color: "var(--string)" },
  { tag: [tags.number, tags.bool, tags.null, tags.escape], color: "var(--number)" },
  { tag: [tags.function(tags.variableName), tags.function(tags.definition(tags.variableName))], color: "var(--name)" },
  { tag: [tags.typeName, tags.className, tags.namespace], color: "var(--accent)" },
  { tag: tags.comment, color: "var(--muted)" },
]);

const look = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "13px/21px var(--mono)", fontVariantLigatures: "none" },
  ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
  ".cm-line": { padding: "0 12px 0 10px" },
  ".cm-gutters": { border: "none", background: "var(--surface)", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "42px", padding: "0 8px" },
  ".cm-activeLineGutter": { background: "none", color: "var(--text)" },
});

export const editorSetup = [
  EditorView.cspNonce.of(document.querySelector<HTMLMetaElement>("meta[property=csp-nonce]")?.nonce ?? ""),
  EditorView.contentAttributes.of({ "aria-label": "Source", "aria-describedby": "editor-keys", tabindex: "0" }),
  keymap.of([
    { key: "Mod-Enter", run: () => true }, // it runs the program, and adds no line
    ...closeBracketsKeymap,
    ...defaultKeymap,
    ...historyKeymap,
    indentWithTab,
  ]),
  [lineNumbers(), highlightActiveLineGutter(), highlightSpecialChars(), syntaxHighlighting(colours), look],
  [history(), indentOnInput(), indentUnit.of("    "), bracketMatching(), closeBrackets()],
  marking,
];
