import { useEffect, useRef, useState } from "react";
import { type Client, messageOf, type Schema } from "../api/client";

/** More than this makes a page slow, and nobody reads it there. */
const maxShownOutput = 100_000;
const maxPieces = 2000;

type Piece = NonNullable<Schema<"Event">["output"]>;

export interface Run {
  source: string;
  stages: Schema<"Stage">[];
  output: Piece[];
  isOutputCut?: boolean;
  result?: Schema<"Result">;
  error?: string;
}

function withOutput(run: Run, { stream, text }: Piece): Run {
  if (run.isOutputCut) {
    return run;
  }
  const room = maxShownOutput - run.output.reduce((length, piece) => length + piece.text.length, 0);
  const last = run.output.at(-1);
  const kept = text.slice(0, room);
  const output =
    last?.stream === stream ? run.output.with(-1, { stream, text: last.text + kept }) : [...run.output, { stream, text: kept }];
  return { ...run, output, isOutputCut: text.length > room || output.length > maxPieces };
}

function advance(run: Run, { stage, output, result, error }: Schema<"Event">): Run {
  if (stage) {
    return { ...run, stages: [...run.stages.filter(({ name }) => name !== stage.name), stage] };
  } else if (output) {
    return withOutput(run, output);
  } else if (result) {
    return { ...run, result, stages: result.stages ?? run.stages };
  } else if (error) {
    return failed(run, error.message);
  }
  return run;
}

function failed(run: Run, error: string): Run {
  return run.result || run.error ? run : { ...run, error, stages: run.stages.filter(({ status }) => status !== "running") };
}

/** Follows one run at a time. */
export function useRun(client: Client) {
  const [run, setRun] = useState<Run>();
  const current = useRef<AbortController>(undefined);
  useEffect(() => () => current.current?.abort(), []);

  async function start(request: Schema<"RunRequest">) {
    current.current?.abort();
    const { signal } = (current.current = new AbortController());
    const update = (change: (run: Run) => Run) => {
      if (!signal.aborted) {
        setRun((run) => run && change(run));
      }
    };
    setRun({ source: request.source ?? "", stages: [], output: [] });
    try {
      for await (const events of client.run(request, signal)) {
        update((run) => events.reduce(advance, run));
      }
      update((run) => failed(run, "the connection ended before the result"));
    } catch (error) {
      update((run) => failed(run, messageOf(error)));
    }
  }

  return {
    run,
    isRunning: run !== undefined && !run.result && !run.error,
    start: (request: Schema<"RunRequest">) => void start(request),
    stop: () => {
      current.current?.abort();
      setRun((run) => run && failed(run, "you stopped the run"));
    },
    clear: () => {
      current.current?.abort();
      setRun(undefined);
    },
  };
}
