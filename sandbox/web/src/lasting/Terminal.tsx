import { useEffect, useRef, useState } from "react";
import type { Client, Schema } from "../api/client";
import { Panel } from "../ui/Panel";
import { sentence, size, visible } from "../ui/text";
import { recall, Shell, type Status } from "./shell";

interface Props {
  client: Client;
  id: string;
  state: Schema<"Lasting">["state"];
}

const phrases = {
  paused: "the sandbox is paused, and takes no keys",
  ended: "the sandbox has ended",
  closed: "a terminal starts a shell in the sandbox, and keeps it from being idle",
  connecting: "connecting",
  attached: "connected",
  lost: "the connection is lost, and keys are not sent until it is back",
};

export function Terminal({ client, id, state }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const isRunning = state === "running";
  // Looking at a sandbox starts nothing in it. Only a shell that this tab has started comes back by itself.
  const [opening, setOpening] = useState(() => (state !== "ended" && recall(id) ? { takesFocus: false } : undefined));
  const [shell, setShell] = useState<Shell>();
  const [status, setStatus] = useState<Status>({ phase: opening ? "connecting" : "closed" });

  useEffect(() => {
    if (!opening) {
      return;
    }
    const stop = new AbortController();
    import("./screen")
      .then(({ openScreen }) => {
        if (parent.current && !stop.signal.aborted) {
          const screen = openScreen(parent.current, stop.signal);
          setShell(new Shell(client, id, screen, (change) => setStatus((status) => ({ ...status, ...change }))));
          if (opening.takesFocus) {
            screen.focus();
          }
        }
      })
      .catch(() => setStatus({ phase: "closed", reason: "the terminal cannot be loaded; reload the page" }));
    return () => stop.abort();
  }, [client, id, opening]);

  useEffect(() => {
    const stop = new AbortController();
    if (isRunning) {
      void shell?.follow(stop.signal);
    }
    return () => stop.abort();
  }, [shell, isRunning]);

  function open() {
    setShell(undefined);
    setStatus({ phase: "connecting" });
    setOpening({ takesFocus: true });
  }

  const hint = (
    <span>
      <kbd>Shift</kbd> <kbd>Tab</kbd> leaves the terminal.
    </span>
  );
  return (
    <Panel title="Terminal" className="shell" aside={opening && hint}>
      <div className="status">
        <p role="status">
          {sentence(isRunning ? visible(status.reason ?? phrases[status.phase]) : phrases[state])}
          {status.missedBytes && ` ${size(status.missedBytes)} of output was no longer kept.`}
          {status.hasLostKeys && <strong data-tone="warning"> Some keys may not have arrived. Ctrl+C discards the line.</strong>}
        </p>
        {isRunning && status.phase === "closed" && (
          <button className="primary" onClick={open}>
            Open a terminal
          </button>
        )}
      </div>
      <div className="screen" ref={parent} hidden={!opening} />
    </Panel>
  );
}
