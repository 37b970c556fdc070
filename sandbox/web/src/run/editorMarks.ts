import { type EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import { visible } from "../ui/text";
import type { Mark } from "./marks";

export const setMarks = StateEffect.define<Mark[]>();

/** A message under its line, where it can be read without a pointer. */
class Note extends WidgetType {
  constructor(private readonly mark: Mark) {
    super();
  }

  toDOM() {
    const note = document.createElement("div");
    note.className = "mark-note";
    note.dataset.tone = toneOf(this.mark);
    note.textContent = visible(this.mark.message);
    return note;
  }
}

function toneOf(mark: Mark) {
  return mark.severity === "error" ? "bad" : "warning";
}

/** A column counts characters, and the editor counts UTF-16 units. */
export function positionOf({ doc }: EditorState, mark: Mark): number {
  const line = doc.line(Math.min(mark.line, doc.lines));
  const before = mark.column
    ? Array.from(line.text)
        .slice(0, mark.column - 1)
        .join("")
    : (/^\s*/.exec(line.text)?.[0] ?? "");
  return line.from + before.length;
}

function decorate(state: EditorState, mark: Mark) {
  const from = positionOf(state, mark);
  const line = state.doc.lineAt(from);
  const to = mark.column ? (state.wordAt(from)?.to ?? Math.min(from + 1, line.to)) : line.to;
  const attributes = { "data-tone": toneOf(mark) };
  return [
    Decoration.line({ class: "mark-line", attributes }).range(line.from),
    ...(from < to ? [Decoration.mark({ class: "mark-text", attributes }).range(from, to)] : []),
    Decoration.widget({ widget: new Note(mark), block: true, side: 1 }).range(line.to),
  ];
}

/** Marks move with the text around them, until the next run replaces them. */
export const marksField = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(decorations, { effects, changes, state }) {
    const marks = effects.find((effect) => effect.is(setMarks))?.value;
    return marks
      ? Decoration.set(
          marks.flatMap((mark) => decorate(state, mark)),
          true,
        )
      : decorations.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
