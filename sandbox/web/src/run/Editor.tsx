import { Compartment } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from "react";
import { positionOf, setMarks } from "./editorMarks";
import { editorSetup } from "./editorSetup";
import { knownLanguages } from "./languages";
import type { Mark } from "./marks";

export interface EditorHandle {
  source(): string;
  /** Replaces the source, as one step that can be undone. */
  load(source: string): void;
  /** Marks nothing if the source has changed since the run, whose lines would be wrong. */
  mark(source: string, marks: Mark[]): void;
  goTo(mark: Mark): void;
}

interface Props {
  ref: Ref<EditorHandle>;
  initialSource: string;
  language: string;
}

const syntax = new Compartment();

export function Editor({ ref, initialSource, language }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);

  const create = useEffectEvent(
    () => new EditorView({ parent: parent.current ?? undefined, doc: initialSource, extensions: [editorSetup, syntax.of([])] }),
  );
  useEffect(() => {
    const created = (view.current = create());
    return () => created.destroy();
  }, []);

  useEffect(() => {
    let isWanted = true;
    const loading = knownLanguages.get(language)?.load() ?? Promise.resolve([]);
    void loading
      .catch(() => []) // it can do without colours
      .then((support) => isWanted && view.current?.dispatch({ effects: syntax.reconfigure(support) }));
    return () => {
      isWanted = false;
    };
  }, [language]);

  useImperativeHandle(ref, () => ({
    source: () => view.current?.state.doc.toString() ?? "",
    load(source) {
      const changes = { from: 0, to: view.current?.state.doc.length, insert: source };
      view.current?.dispatch({ changes, effects: setMarks.of([]), selection: { anchor: 0 }, scrollIntoView: true });
    },
    mark(source, marks) {
      const editor = view.current;
      if (editor?.state.doc.toString() === source) {
        const reveal = marks
          .slice(0, 1)
          .map((first) => EditorView.scrollIntoView(positionOf(editor.state, first), { yMargin: 60 }));
        editor.dispatch({ effects: [setMarks.of(marks), ...reveal] });
      }
    },
    goTo(mark) {
      view.current?.dispatch({ selection: { anchor: positionOf(view.current.state, mark) }, scrollIntoView: true });
      view.current?.focus();
    },
  }));

  return <div className="editor" ref={parent} />;
}
