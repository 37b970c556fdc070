import "./Held.css";
import { useRef } from "react";
import type { Client, Verb } from "../api/client";
import { keyOf, nameOf } from "../node/containers";
import { Panel } from "../ui/Panel";
import { Problem } from "../ui/Problem";
import { count, sentence, visible } from "../ui/text";
import { type Row, timeLeft, useHeld } from "./useHeld";

type OnAnswer = (row: Row, verb: Verb) => void;

const countWaiting = (rows: Row[]) => rows.filter(({ state }) => state !== "over").length;

/** The requests that wait for an operator. Each container has a list of its own, so that none can crowd out another. */
export function Held({ client }: { client: Client }) {
  const panel = useRef<HTMLDivElement>(null);
  const { rows, error, answer } = useHeld(client, panel);
  const containers = new Map(rows.map(({ request }) => [keyOf(request.container), request.container]));
  return (
    <div ref={panel}>
      <p className="unseen" role="status">
        {countWaiting(rows) > 0 && `${count(countWaiting(rows), "request waits", "requests wait")} for an answer.`}
      </p>
      {rows.length > 0 && (
        <Panel title="Held connections" className="held" aside="An answer lasts until the container ends.">
          <div className="askers">
            {[...containers].map(([key, container]) => {
              const own = rows.filter(({ request }) => keyOf(request.container) === key);
              return (
                <div key={key} role="group" aria-label={nameOf(container)}>
                  <header>
                    <h3 title={container.id}>{nameOf(container)}</h3>
                    <span>under {visible(container.profile)}</span>
                    <span>{countWaiting(own)} waiting</span>
                  </header>
                  <ul tabIndex={0}>
                    {own.map((row) => (
                      <Request key={row.key} row={row} onAnswer={answer} />
                    ))}
                  </ul>
                </div>
              );
            })}
          </div>
          {error && <Problem message={`this list is out of date: ${error}`} />}
        </Panel>
      )}
    </div>
  );
}

function Request({ row, onAnswer }: { row: Row; onAnswer: OnAnswer }) {
  const item = useRef<HTMLLIElement>(null);
  const { state, note } = row;
  const destination = visible(row.request.destination);

  function answer(verb: Verb) {
    item.current?.focus(); // the buttons go, and a second Enter must not answer the next request
    onAnswer(row, verb);
  }

  return (
    <li ref={item} tabIndex={-1}>
      <div>
        <code>{destination}</code>
        <p>
          {state !== "over" && <span role="timer">{Math.ceil(timeLeft(row) / 1000)} s left </span>}
          <span role="status" data-tone={note?.tone}>
            {note && sentence(visible(note.text))}
          </span>
        </p>
      </div>
      {state !== "over" && (
        <>
          {/* A request that appears under the pointer must not take a click that was meant for something else. */}
          <button aria-label={`Allow ${destination}`} disabled={state !== "waiting"} onClick={() => answer("allow")}>
            Allow
          </button>
          <button aria-label={`Deny ${destination}`} disabled={state !== "waiting"} onClick={() => answer("deny")}>
            Deny
          </button>
        </>
      )}
    </li>
  );
}
