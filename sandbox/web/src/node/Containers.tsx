import { useState } from "react";
import type { Schema } from "../api/client";
import { Badge } from "../ui/Badge";
import { Evidence } from "../ui/Evidence";
import { Icon } from "../ui/Icon";
import { Meters } from "../ui/Meters";
import { Panel } from "../ui/Panel";
import { Reached } from "../ui/Reached";
import { clock, duration, sentence, size, visible } from "../ui/text";
import { denialsOf, isRunning, isWaiting, keyOf, nameOf, wasStopped } from "./containers";

type Report = Schema<"Report">;

const filters = {
  Started: (report: Report) => !isWaiting(report),
  Running: isRunning,
  Flagged: (report: Report) => wasStopped(report) || report.denials.length + report.indicators.length > 0,
  Waiting: isWaiting,
};
type Filter = keyof typeof filters;

interface Props {
  reports: Report[];
  /** The container that is open. It stays so when it has left the reports. */
  chosen?: Report;
  onChoose: (report?: Report) => void;
}

export function Containers({ reports, chosen, onChoose }: Props) {
  const [filter, setFilter] = useState<Filter>("Started");
  const isChosen = (report: Report) => chosen !== undefined && keyOf(report) === keyOf(chosen);
  const shown = (!chosen || reports.some(isChosen) ? reports : [...reports, chosen])
    .filter((report) => filters[filter](report) || isChosen(report))
    .sort((a, b) => Number(isRunning(b)) - Number(isRunning(a)));
  const choices = (
    <div className="filters" role="group" aria-label="Show">
      {(Object.keys(filters) as Filter[]).map((name) => (
        <button key={name} className="quiet" aria-pressed={name === filter} onClick={() => setFilter(name)}>
          {name}
        </button>
      ))}
    </div>
  );
  return (
    <Panel title="Containers" className="containers" aside={choices}>
      <div className="scrolls">
        <table>
          <thead>
            <tr>
              {["Container", "Profile", "Verdict", "Risk", "Denials", "Memory", "CPU", "Created"].map((heading) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          {shown.map((report) => (
            <Row key={keyOf(report)} report={report} isOpen={isChosen(report)} onChoose={onChoose} />
          ))}
        </table>
        {shown.length === 0 && <p className="empty">There are none.</p>}
      </div>
    </Panel>
  );
}

function Row({ report, isOpen, onChoose }: { report: Report; isOpen: boolean } & Pick<Props, "onChoose">) {
  const { usage, holding } = report;
  return (
    <tbody>
      <tr>
        <th scope="row">
          <button aria-expanded={isOpen} onClick={() => onChoose(isOpen ? undefined : report)}>
            <Icon name="chevron" />
            <span className={report.name ? undefined : "id"}>{nameOf(report)}</span>
          </button>
        </th>
        <td>
          {visible(report.profile)}{" "}
          {report.unlisted === "record" && (
            <span className="badge" data-tone="warning">
              egress not enforced
            </span>
          )}
        </td>
        <td>
          <Badge word={isWaiting(report) ? "waiting" : report.verdict} />
        </td>
        <td>{report.risk === "low" ? <span className="muted">low</span> : <Badge word={report.risk} />}</td>
        <td>{denialsOf(report) || <span className="muted">0</span>}</td>
        <td>{size(holding?.memory_bytes ?? usage.memory_peak_bytes)}</td>
        <td>{duration(usage.cpu_ms)}</td>
        <td className="muted">{report.created && clock(report.created)}</td>
      </tr>
      {isOpen && (
        <tr className="details">
          <td colSpan={8}>
            <p className="reason">{sentence(visible(report.reason))}</p>
            {report.hint && <p className="muted">Fix: {visible(report.hint)}</p>}
            <Evidence of={report} />
            <Reached of={report} />
            <Meters usage={usage} limits={report.limits} />
          </td>
        </tr>
      )}
    </tbody>
  );
}
