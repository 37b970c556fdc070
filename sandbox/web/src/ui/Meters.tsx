import type { Schema } from "../api/client";
import { duration, size } from "./text";

interface MeterProps {
  name: string;
  used?: number;
  limit?: number;
  /** What to say when there is no limit. */
  without?: string;
  format: (amount: number) => string;
}

function Meter({ name, used, limit, without = "with no budget", format }: MeterProps) {
  const share = used && limit ? Math.min(used / limit, 1) : 0;
  return (
    <div data-tone={share > 0.98 ? "bad" : share > 0.75 ? "warning" : "active"}>
      <dt>{name}</dt>
      <dd>
        <strong>{used === undefined ? "–" : format(used)}</strong> <small>{limit ? `of ${format(limit)}` : without}</small>
        <div className="track">
          <div style={{ width: share > 0 ? `max(${share * 100}%, 3px)` : 0 }} />
        </div>
      </dd>
    </div>
  );
}

/** Usage against the budgets and the memory limit. Without usage, it shows those that a run would have. */
export function Meters({ usage, limits }: { usage?: Schema<"Usage">; limits?: Schema<"Limits"> }) {
  return (
    <dl className="meters">
      <Meter name="CPU time" used={usage?.cpu_ms} limit={limits?.cpu_ms} format={duration} />
      <Meter name="Wall time" used={usage?.wall_ms} limit={limits?.wall_ms} format={duration} />
      <Meter name="Peak memory" used={usage?.memory_peak_bytes} limit={limits?.memory_bytes} without="" format={size} />
      {limits?.output_bytes ? (
        <Meter name="Output" used={usage && (usage.output_bytes ?? 0)} limit={limits.output_bytes} format={size} />
      ) : (
        <Meter name="Written to disk" used={usage?.disk_written_bytes} limit={limits?.disk_write_bytes} format={size} />
      )}
      {limits?.upload_bytes && (
        <Meter name="Uploaded" used={usage && (usage.upload_bytes ?? 0)} limit={limits.upload_bytes} format={size} />
      )}
    </dl>
  );
}
