import type { Schema } from "../api/client";
import { Badge } from "./Badge";
import { count, visible } from "./text";

/** What the monitor saw a container try. */
export function Evidence({ of }: { of: Pick<Schema<"Execution">, "indicators" | "denials"> }) {
  const { indicators = [], denials = [] } = of;
  if (indicators.length + denials.length === 0) {
    return null;
  }
  return (
    <ul className="evidence" aria-label="Indicators and denials">
      {indicators.map(({ pattern, severity, evidence }, i) => (
        <li key={`indicator ${i}`}>
          <Badge word={severity} />
          <span>
            <code>{pattern}</code>: {visible(evidence)}
          </span>
        </li>
      ))}
      {denials.map((denial, i) => (
        <li key={`denial ${i}`}>
          <Badge word="denial" />
          <span>
            {denial.kind} <code>{visible(denial.what)}</code>
            {denial.count > 1 && `, ${count(denial.count, "time")}`}
          </span>
          {denial.hint && <span className="muted">Fix: {visible(denial.hint)}</span>}
        </li>
      ))}
    </ul>
  );
}
