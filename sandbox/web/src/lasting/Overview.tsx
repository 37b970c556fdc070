import type { Change, Schema } from "../api/client";
import { Badge } from "../ui/Badge";
import { Problem } from "../ui/Problem";
import { dayAndClock, duration, sentence, size, visible } from "../ui/text";
import type { Session } from "../useSession";
import { useRequest } from "./useRequest";

interface Props {
  session: Session;
  sandbox: Schema<"Lasting">;
  /** It is missing while the usage is not known. */
  report?: Schema<"Report">;
  /** The last try to read the sandbox has failed. */
  isStale: boolean;
  onChanged: () => void;
}

function expiryOf({ end, state, expires, pause_on_expiry: pauses }: Schema<"Lasting">): [string, string] {
  if (end) {
    return ["Ended", dayAndClock(end.time)];
  }
  if (state === "paused") {
    return ["Expires", "Not while paused"];
  }
  return [pauses ? "Pauses" : "Expires", expires ? dayAndClock(expires) : "When idle"];
}

/** One sandbox's state, with the buttons that change it. */
export function Overview({ session: { client, service }, sandbox, report, isStale, onChanged }: Props) {
  const { id, state, end } = sandbox;
  const name = id.slice(0, 12);
  const { isBusy, error, send } = useRequest();
  const memory = end ? report?.usage.memory_peak_bytes : report?.holding?.memory_bytes;
  const facts = [
    ...(service.caller.role === "operator" ? [["Owner", visible(sandbox.owner.name)]] : []),
    ["Template", visible(sandbox.template)],
    ["Profile", visible(sandbox.profile)],
    expiryOf(sandbox),
    [end ? "Peak memory" : "Memory", memory === undefined ? "–" : size(memory)],
    ["CPU time", report ? duration(report.usage.cpu_ms) : "–"],
  ];

  function change(change: Change) {
    if (change !== "kill" || (!isBusy && confirm(`Kill the sandbox ${name}? Its processes end, and its files are removed.`))) {
      send(() => client.change(id, change).finally(onChanged));
    }
  }

  return (
    <div className="overview" role="group" aria-label={`Sandbox ${name}`}>
      <header>
        <a href={`#lasting/${id}`} title={id}>
          {name}
        </a>
        <Badge word={isStale && !end ? `was ${state}` : state} />
      </header>
      <dl>
        {facts.map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {end ? (
        <div className="end">
          <p>
            <Badge word={end.cause ?? end.verdict} /> {sentence(visible(end.reason))}
          </p>
          {end.hint && <p className="muted">Fix: {visible(end.hint)}</p>}
        </div>
      ) : (
        <div className="actions">
          <button aria-disabled={isBusy} onClick={() => change(state === "paused" ? "resume" : "pause")}>
            {state === "paused" ? "Resume" : "Pause"}
          </button>
          <button aria-disabled={isBusy} onClick={() => change("kill")}>
            Kill
          </button>
        </div>
      )}
      {error && <Problem message={error} />}
    </div>
  );
}
