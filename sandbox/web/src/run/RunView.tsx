import "./RunView.css";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { Meters } from "../ui/Meters";
import { Panel } from "../ui/Panel";
import type { Session } from "../useSession";
import { Editor, type EditorHandle } from "./Editor";
import { type Example, examples } from "./examples";
import { History } from "./History";
import { marksOf } from "./marks";
import { Output } from "./Output";
import { Stages } from "./Stages";
import { type Draft, isAvailable, profileFor, Toolbar } from "./Toolbar";
import { useRun } from "./useRun";
import { Verdict } from "./Verdict";

function draftOf({ title, language, stdin = "", expected = "" }: Example): Draft {
  return { example: title, language, profile: "", stdin, expected };
}

export function RunView({ session, isHidden }: { session: Session; isHidden: boolean }) {
  const { client, service } = session;
  const opening = Object.values(examples)
    .flat()
    .find(({ language }) => isAvailable(service, language)) ?? {
    title: "",
    language: service.languages.find(({ available }) => available)?.name ?? "",
    source: "",
  };
  const [draft, setDraft] = useState(draftOf(opening));
  const change = (change: Partial<Draft>) => setDraft((draft) => ({ ...draft, ...change }));
  const editor = useRef<EditorHandle>(null);
  const { run, isRunning, start, stop, clear } = useRun(client);
  const { source, result } = run ?? {};

  function submit() {
    const { language, profile, stdin, expected } = draft;
    start({ language, profile, stdin, expected: expected || undefined, source: editor.current?.source() });
  }

  function load(example: Example) {
    clear();
    setDraft(draftOf(example));
    editor.current?.load(example.source);
  }

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat && !isHidden) {
      event.preventDefault();
      submit();
    }
  });
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  useEffect(() => editor.current?.mark(source ?? "", marksOf(result)), [source, result]);

  const profile = result?.profile ?? (draft.profile || profileFor(service, draft.language));
  return (
    <div className="run-view" hidden={isHidden}>
      <section className="card program" aria-label="Program">
        <Toolbar {...{ service, draft, isRunning }} onExample={load} onChange={change} onRun={submit} onStop={stop} />
        <Editor ref={editor} initialSource={opening.source} language={draft.language} />
        <p id="editor-keys">
          <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs. <kbd>Esc</kbd> and then <kbd>Tab</kbd> leaves the editor.
        </p>
        <div className="test-case">
          <label>
            Input
            <textarea spellCheck={false} value={draft.stdin} onChange={({ target }) => change({ stdin: target.value })} />
          </label>
          <label>
            Expected output
            <textarea
              spellCheck={false}
              placeholder="Anything"
              value={draft.expected}
              onChange={({ target }) => change({ expected: target.value })}
            />
          </label>
        </div>
      </section>
      <div className="results">
        <Stages stages={run?.stages ?? []} />
        <Verdict run={run} onGoTo={(mark) => editor.current?.goTo(mark)} />
        <Output run={run} />
        <Panel
          title={`Usage under ${profile}`}
          className="usage"
          aside={result?.audit_id && <code>hardened why {result.audit_id}</code>}
        >
          <Meters
            usage={result?.limits && result.usage}
            limits={result?.limits ?? service.profiles.find(({ name }) => name === profile)?.limits}
          />
        </Panel>
        <History session={session} latest={result} />
      </div>
    </div>
  );
}
