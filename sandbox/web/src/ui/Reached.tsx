import type { Schema } from "../api/client";
import { Badge } from "./Badge";
import { size, visible } from "./text";

const phrases: Partial<Record<Schema<"Traffic">["kind"], string>> = {
  udp: "over UDP",
  lookup: "was only looked up",
  failed_lookup: "was not found",
  inbound: "Inbound, and the replies to it",
  further: "All further destinations",
};

/** Where a container went, and how much passed each way. */
export function Reached({ of }: { of: Pick<Schema<"Execution">, "unlisted" | "reached"> }) {
  const { unlisted, reached = [] } = of;
  return (
    <>
      {unlisted === "record" && <p className="muted">Egress is not enforced: what no rule lists passes, and is recorded.</p>}
      {reached.length > 0 && (
        <div className="reached" tabIndex={0}>
          <div role="table" aria-label="Destinations reached">
            <div role="row" className="muted">
              {["Reached", "Connections", "Sent", "Received"].map((heading) => (
                <span key={heading} role="columnheader">
                  {heading}
                </span>
              ))}
            </div>
            {reached.map((traffic, i) => (
              <Row key={i} traffic={traffic} />
            ))}
          </div>
        </div>
      )}
    </>
  );
}

function Row({ traffic }: { traffic: Schema<"Traffic"> }) {
  const { kind, destination, connections, sent_bytes: sent, received_bytes: received } = traffic;
  const isLookup = kind === "lookup" || kind === "failed_lookup";
  return (
    <div role="row">
      <span role="cell">
        {destination && <code>{visible(destination)}</code>} <span className="muted">{phrases[kind]}</span>{" "}
        {traffic.unlisted && <Badge word="unlisted" />}
      </span>
      {[connections.toLocaleString("en"), size(sent), size(received)].map((amount, i) => (
        <span key={i} role="cell">
          {isLookup ? "–" : amount}
        </span>
      ))}
    </div>
  );
}
