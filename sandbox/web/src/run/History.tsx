import { useCallback } from "react";
import type { Session } from "../useSession";
import { usePolled } from "../api/usePolled";
import { Badge } from "../ui/Badge";
import { Panel } from "../ui/Panel";
import { clock, visible } from "../ui/text";
import { titleOf } from "./languages";

/** It reads the list again as soon as `latest` changes. */
export function History({ session: { client, service }, latest }: { session: Session; latest: unknown }) {
  const read = useCallback((signal: AbortSignal) => client.get("runs", signal), [client]);
  const runs = usePolled(read, 5000, latest).value?.runs ?? [];
  return (
    <Panel title="Recent runs" className="history" aside={service.caller.role === "operator" ? "everyone’s" : "yours"}>
      {runs.length === 0 ? (
        <p className="empty">There are none yet.</p>
      ) : (
        <ol className="scrolls" tabIndex={0}>
          {runs.map((run) => (
            <li key={run.ended + run.caller} title={`by ${run.caller}`}>
              <time dateTime={run.ended}>{clock(run.ended)}</time>
              <Badge word={run.outcome} />
              <span className="muted">{run.language ? titleOf(run.language) : "Command"}</span>
              <span>{visible(run.summary)}</span>
            </li>
          ))}
        </ol>
      )}
    </Panel>
  );
}
