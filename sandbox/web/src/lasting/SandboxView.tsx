import { useCallback, useState } from "react";
import { usePolled } from "../api/usePolled";
import { Evidence } from "../ui/Evidence";
import { Meters } from "../ui/Meters";
import { Panel } from "../ui/Panel";
import { Problem } from "../ui/Problem";
import { Reached } from "../ui/Reached";
import type { Session } from "../useSession";
import { Overview } from "./Overview";
import { Terminal } from "./Terminal";

export function SandboxView({ session, id }: { session: Session; id: string }) {
  const { client } = session;
  const [changed, setChanged] = useState<object>();
  const describe = useCallback((signal: AbortSignal) => client.describe(id, signal), [client, id]);
  const { value: sandbox, error } = usePolled(describe, 1000, changed);
  const read = useCallback((signal: AbortSignal) => client.report(id, signal), [client, id]);
  const { value: report, error: reportError } = usePolled(read, sandbox?.end ? 10_000 : 1000, sandbox?.state);
  const current = reportError ? undefined : report;
  return (
    <div className="lasting-view">
      {error && <Problem message={sandbox ? `this view is out of date: ${error}` : error} />}
      {sandbox && (
        <>
          <div className="card">
            <Overview
              session={session}
              sandbox={sandbox}
              report={current}
              isStale={error !== undefined}
              onChanged={() => setChanged({})}
            />
          </div>
          <div className="opened">
            <Panel title="Denials and usage">
              <div className="scrolls" tabIndex={0}>
                {reportError && !error && <Problem message={report ? `this is out of date: ${reportError}` : reportError} />}
                {current?.denials.length === 0 && <p className="muted">No denial is on record.</p>}
                {report && <Evidence of={report} />}
                {report && <Reached of={report} />}
                <Meters usage={current?.usage} limits={sandbox.limits} />
              </div>
            </Panel>
            {/* It is the last, since the Tab key stays in it. */}
            <Terminal client={client} id={id} state={sandbox.state} />
          </div>
        </>
      )}
    </div>
  );
}
