import type { Schema } from "../api/client";
import { Badge, toneOf } from "../ui/Badge";
import { Evidence } from "../ui/Evidence";
import { Problem } from "../ui/Problem";
import { Reached } from "../ui/Reached";
import { visible } from "../ui/text";
import { type Mark, marksOf } from "./marks";
import type { Run } from "./useRun";

const titles: Record<Schema<"Outcome">, string> = {
  accepted: "Accepted",
  wrong_answer: "Wrong answer",
  compile_error: "Compile error",
  runtime_error: "Runtime error",
  rejected: "Rejected",
};

interface Props {
  run?: Run;
  onGoTo: (mark: Mark) => void;
}

export function Verdict({ run, onGoTo }: Props) {
  const result = run?.result;
  return (
    <section className="card verdict" aria-label="Verdict" aria-live="polite" data-tone={result && toneOf(result.outcome)}>
      {result ? (
        <Explained result={result} onGoTo={onGoTo} />
      ) : run?.error ? (
        <Problem message={run.error} />
      ) : (
        <p className="muted">{run ? "Running…" : "Run the program to see its verdict, and what led to it."}</p>
      )}
    </section>
  );
}

function Explained({ result, onGoTo }: { result: Schema<"Result"> } & Pick<Props, "onGoTo">) {
  const { summary, advice, tutor_note: tutorNote } = result.explanation;
  const marks = marksOf(result);
  const intent = result.stages?.find((stage) => stage.intent)?.intent;
  return (
    <>
      <header>
        <h2>{titles[result.outcome]}</h2>
        <Badge word={result.verdict} />
        {result.exit_code !== null && <span className="muted">exit code {result.exit_code}</span>}
      </header>
      <p className="summary">{visible(summary)}</p>
      {advice && <p className="muted">{visible(advice)}</p>}
      {result.hint && <p className="muted">Fix: {visible(result.hint)}</p>}
      {marks.length > 0 && (
        <ul className="evidence" aria-label="Marked lines">
          {marks.map((mark, i) => (
            <li key={i}>
              <button className="badge" data-tone={toneOf(mark.severity)} onClick={() => onGoTo(mark)}>
                line {mark.line}
              </button>
              <span>{visible(mark.message)}</span>
              {mark.advice && mark.advice !== advice && <span className="muted">{visible(mark.advice)}</span>}
            </li>
          ))}
        </ul>
      )}
      <Evidence of={result} />
      <Reached of={result} />
      {intent && <Opinion title={`A model finds it ${intent.intent}`} text={intent.reason} />}
      {tutorNote && <Opinion title="A model’s note" text={tutorNote} />}
    </>
  );
}

function Opinion({ title, text }: { title: string; text: string }) {
  return (
    <p className="opinion">
      <strong>{title}.</strong> {visible(text)}
    </p>
  );
}
