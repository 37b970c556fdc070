import type { Schema } from "../api/client";
import { duration, size } from "./text";

interface MeterProps {
  name: string;
  used?: number;
  limit?: number;
  format: (amount: number) => string;
}

function Meter({ name, used, limit, format }: MeterProps) {
  const share = used && limit ? Math.min(used / limit, 1) : 0;
  return (
    <div data-tone={share > 0.98 ? "bad" : share > 0.75 ? "warning" : "active"}>
      <dt>{name}</dt>
      <dd>
        <strong>{used === undefined ? "–" : format(used)}</strong>{" "}
        <small>{limit ? `of ${format(limit)}` : "with no limit"}</small>
        <div className="track">
          <div style={{ width: share > 0 ? `max(${share * 100}%, 3px)` : 0 }} />
        </div>
      </dd>
    </div>
  );
}

/** Usage against limits. Without usage, it shows the limits that a run would have. */
export function Meters({ usage, limits }: { usage?: Schema<"Usage">; limits?: Schema<"Limits"> }) {
  return (
    <dl className="meters">
      <Meter name="CPU time" used={usage?.cpu_ms} limit={limits?.cpu_ms} format={duration} />
      <Meter name="Wall time" used={usage?.wall_ms} limit={limits?.wall_ms} format={duration} />
      <Meter name="Peak memory" used={usage?.memory_peak_bytes} limit={limits?.memory_bytes} format={size} />
      {limits?.output_bytes ? (
        <Meter name="Output" used={usage && (usage.output_bytes ?? 0)} limit={limits.output_bytes} format={size} />
      ) : (
        <Meter name="Written to disk" used={usage?.disk_written_bytes} limit={limits?.disk_write_bytes} format={size} />
      )}
    </dl>
  );
}
