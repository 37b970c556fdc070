import type { ReactNode } from "react";
import type { Schema } from "../api/client";
import type { Tone } from "../ui/Badge";
import { clock, count, visible } from "../ui/text";
import { denialsOf, isRunning, isWaiting, wasStopped } from "./containers";

interface TileProps {
  name: string;
  value: string | number;
  tone?: Tone;
  children: ReactNode;
}

function Tile({ name, value, tone, children }: TileProps) {
  return (
    <section className="card" aria-label={name} data-tone={tone}>
      <h2>{name}</h2>
      <strong>{value}</strong>
      <p>{children}</p>
    </section>
  );
}

function Chain({ audit }: Pick<Schema<"Node">, "audit">) {
  const name = "Audit chain";
  if (!audit) {
    return (
      <Tile name={name} value="Checking…">
        Reading the whole log
      </Tile>
    );
  }
  return audit.intact ? (
    <Tile name={name} value="Intact" tone="good">
      {count(audit.entries, "entry", "entries")} at {clock(audit.checked)}
      {audit.head && (
        <>
          , head <code title={audit.head}>{audit.head.slice(0, -56)}</code>
        </>
      )}
    </Tile>
  ) : (
    <Tile name={name} value="Broken" tone="bad">
      <span role="alert">{visible(audit.problem ?? "")}</span>
    </Tile>
  );
}

export function Summary({ node }: { node: Schema<"Node"> }) {
  const { containers } = node;
  const denied = containers.map(denialsOf).filter((denials) => denials > 0);
  const highRisk = containers.filter(({ risk }) => risk === "high").length;
  return (
    <div className="summary-tiles">
      {node.monitor_running ? (
        <Tile name="Running" value={containers.filter(isRunning).length}>
          and {containers.filter(isWaiting).length} waiting to start
        </Tile>
      ) : (
        <Tile name="Running" value="No monitor" tone="warning">
          The next container starts one
        </Tile>
      )}
      <Tile name="Lately killed or refused" value={containers.filter(wasStopped).length}>
        {count(highRisk, "container")} of high risk
      </Tile>
      <Tile name="Denials" value={denied.reduce((sum, denials) => sum + denials, 0).toLocaleString("en")}>
        in {count(denied.length, "container")}
      </Tile>
      <Chain audit={node.audit} />
    </div>
  );
}
