import "./Lasting.css";
import { type ComponentProps, useCallback, useEffect, useRef, useState } from "react";
import { usePolled } from "../api/usePolled";
import { Panel } from "../ui/Panel";
import { Problem } from "../ui/Problem";
import type { Session } from "../useSession";
import { Create } from "./Create";
import { Overview } from "./Overview";

/** Nothing that it reads counts as a use of a sandbox, so each can still become idle. */
export function LastingView({ session }: { session: Session }) {
  const { client, service } = session;
  const [changed, setChanged] = useState<object>();
  const read = useCallback((signal: AbortSignal) => client.get("lasting", signal), [client]);
  const { value, error } = usePolled(read, 1000, changed);
  const sandboxes = value?.sandboxes.toReversed().sort((a, b) => Number(a.state === "ended") - Number(b.state === "ended"));
  return (
    <div className="lasting-view">
      <Create session={session} />
      {error && <Problem message={`${value ? "this view is out of date" : "the sandboxes cannot be listed"}: ${error}`} />}
      {sandboxes && (
        <Panel title="Lasting sandboxes" aside={service.caller.role === "operator" ? "everyone's" : "your own"}>
          {sandboxes.length === 0 && !error && <p className="empty">There are none.</p>}
          <ul className="sandboxes">
            {sandboxes.map((sandbox) => (
              <Row
                key={sandbox.id}
                session={session}
                sandbox={sandbox}
                isStale={error !== undefined}
                onChanged={() => setChanged({})}
              />
            ))}
          </ul>
        </Panel>
      )}
    </div>
  );
}

/** Usage takes a request for each sandbox, so only a row that is in view asks. */
function Row(props: Omit<ComponentProps<typeof Overview>, "report">) {
  const { client } = props.session;
  const { id, state } = props.sandbox;
  const item = useRef<HTMLLIElement>(null);
  const [isInView, setInView] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => setInView(entries.at(-1)?.isIntersecting ?? false));
    if (item.current) {
      observer.observe(item.current);
    }
    return () => observer.disconnect();
  }, []);
  const read = useCallback(
    async (signal: AbortSignal) => (isInView ? client.report(id, signal) : undefined),
    [client, id, isInView],
  );
  const { value, error } = usePolled(read, state === "ended" ? 60_000 : 5000, state);
  return (
    <li ref={item}>
      <Overview {...props} report={error ? undefined : value} />
    </li>
  );
}
