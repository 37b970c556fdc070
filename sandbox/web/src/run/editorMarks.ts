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
const marksField = StateField.define<DecorationSet>({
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
});

const setTyping = StateEffect.define<boolean>();

const typingField = StateField.define({
  create: () => false,
  update: (isTyping, { effects }) => effects.find((effect) => effect.is(setTyping))?.value ?? isTyping,
});

/**
 * The browser puts typed text into the page, and the editor reads it back. Beside a note, it would lose or add a line break.
 * So the notes leave the page meanwhile, and are back before it is next drawn, or when an input method has finished.
 */
function hideNotes(_: Event, view: EditorView) {
  const restore = () => {
    if (view.compositionStarted) {
      requestAnimationFrame(restore);
    } else {
      view.dispatch({ effects: setTyping.of(false) });
    }
  };
  if (view.state.field(marksField).size > 0 && !view.state.field(typingField)) {
    requestAnimationFrame(restore);
    view.dispatch({ effects: setTyping.of(true) });
  }
}

function shown(state: EditorState) {
  const decorations = state.field(marksField);
  return state.field(typingField) ? decorations.update({ filter: (_from, _to, { spec }) => !("widget" in spec) }) : decorations;
}

export const marking = [
  marksField,
  typingField,
  EditorView.decorations.compute([marksField, typingField], shown),
  EditorView.domEventObservers({ beforeinput: hideNotes, compositionstart: hideNotes }),
];
