import "./NodeView.css";
import { useCallback, useState } from "react";
import type { Client, Schema } from "../api/client";
import { usePolled } from "../api/usePolled";
import { Problem } from "../ui/Problem";
import { Containers } from "./Containers";
import { Summary } from "./Summary";
import { Timeline } from "./Timeline";
import { Unenforced } from "./Unenforced";

export function NodeView({ client }: { client: Client }) {
  const read = useCallback((signal: AbortSignal) => client.get("node", signal), [client]);
  const { value: node, error } = usePolled(read, 1000);
  const [chosen, setChosen] = useState<Schema<"Report">>();
  return (
    <div className="node-view">
      {error && <Problem message={`this view is out of date: ${error}`} />}
      {node && (
        <>
          <Unenforced reports={node.containers} />
          <Summary node={node} />
          <div className="lists">
            <Containers reports={node.containers} chosen={chosen} onChoose={setChosen} />
            <Timeline events={node.timeline} only={chosen} />
          </div>
        </>
      )}
    </div>
  );
}
