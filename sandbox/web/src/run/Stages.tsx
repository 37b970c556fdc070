import type { Schema } from "../api/client";
import type { Tone } from "../ui/Badge";
import { Icon, type IconName } from "../ui/Icon";
import { duration, visible } from "../ui/text";

type Stage = Schema<"Stage">;

const pipeline: { name: Stage["name"]; title: string; purpose: string }[] = [
  { name: "scan", title: "Scan", purpose: "sorts the source" },
  { name: "intent", title: "Intent", purpose: "asks a model, if the scan is unsure" },
  { name: "run", title: "Run", purpose: "compiles, then runs" },
  { name: "explain", title: "Explain", purpose: "says what happened" },
];

const looks: Record<Stage["status"] | "waiting", [Tone, IconName]> = {
  waiting: ["plain", "dot"],
  running: ["active", "busy"],
  passed: ["good", "check"],
  flagged: ["warning", "alert"],
  failed: ["bad", "cross"],
  skipped: ["plain", "dash"],
};

export function Stages({ stages }: { stages: Stage[] }) {
  return (
    <ol className="stages" aria-label="Stages">
      {pipeline.map(({ name, title, purpose }) => {
        const stage = stages.find((stage) => stage.name === name);
        const status = stage?.status ?? "waiting";
        const [tone, icon] = looks[status];
        const detail = visible(stage?.detail ?? purpose);
        return (
          <li key={name} className="card" data-tone={tone} aria-label={`${title}: ${status}`}>
            <span className="lamp">
              <Icon name={icon} />
            </span>
            <strong>{title}</strong>
            {stage && status !== "running" && status !== "skipped" && <small>{duration(stage.duration_ms)}</small>}
            <p title={detail}>{detail}</p>
          </li>
        );
      })}
    </ol>
  );
}
