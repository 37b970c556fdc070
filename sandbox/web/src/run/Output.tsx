import { useEffect, useRef } from "react";
import { Panel } from "../ui/Panel";
import { visible } from "../ui/text";
import type { Run } from "./useRun";

export function Output({ run }: { run?: Run }) {
  const result = run?.result;
  const isCompilers = result?.outcome === "compile_error";
  const pieces = isCompilers ? [{ stream: "stdout", text: result.stdout + result.stderr }] : (run?.output ?? []);

  const pane = useRef<HTMLPreElement>(null);
  const streamed = run?.output;
  useEffect(() => {
    pane.current?.scrollTo(0, streamed?.length ? pane.current.scrollHeight : 0);
  }, [streamed]);

  return (
    <Panel
      title="Output"
      className="output"
      aside={isCompilers ? "from the compiler" : run?.isOutputCut && "only its start is shown"}
    >
      <pre className="scrolls" tabIndex={0} ref={pane}>
        {pieces.map(({ stream, text }, i) => (
          <span key={i} className={stream}>
            {visible(text)}
          </span>
        ))}
        {result && pieces.length === 0 && <span className="muted">Nothing was printed.</span>}
      </pre>
    </Panel>
  );
}
