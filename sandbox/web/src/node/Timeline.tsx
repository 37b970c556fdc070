import type { Schema } from "../api/client";
import { toneOf } from "../ui/Badge";
import { Panel } from "../ui/Panel";
import { clock, visible } from "../ui/text";
import { keyOf, nameOf } from "./containers";

interface Props {
  events: Schema<"TimelineEvent">[];
  only?: Schema<"Container">;
}

export function Timeline({ events, only }: Props) {
  const shown = events.filter(({ container }) => !only || (container && keyOf(container) === keyOf(only)));
  return (
    <Panel title="Timeline" className="timeline" aside={only ? `only ${nameOf(only)}` : "from the audit log"}>
      {shown.length === 0 ? (
        <p className="empty">Nothing has happened lately.</p>
      ) : (
        <ol className="scrolls" tabIndex={0}>
          {shown.map(({ seq, time, event, container, detail }) => (
            <li key={seq} data-tone={toneOf(event)}>
              <time dateTime={time}>{clock(time)}</time>
              <div>
                <strong>{event}</strong>{" "}
                {container && <span className={container.name ? undefined : "id"}>{nameOf(container)}</span>}
                {detail && <p>{visible(detail)}</p>}
              </div>
            </li>
          ))}
        </ol>
      )}
    </Panel>
  );
}
