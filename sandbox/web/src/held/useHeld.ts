import { type RefObject, useCallback, useState } from "react";
import { type Client, messageOf, Refusal, type Schema, type Verb } from "../api/client";
import { usePolled } from "../api/usePolled";
import { keyOf } from "../node/containers";
import type { Tone } from "../ui/Badge";

type Request = Schema<"Waiting">["requests"][number];

/** A request that waits, or lately did. */
export interface Row {
  key: string;
  request: Request;
  /** When it was last seen to wait, by the node's clock. */
  seen: number;
  /** A request is new until the next reading, and over once it no longer waits. */
  state: "new" | "waiting" | "answering" | "over";
  note?: { text: string; tone: Tone };
}

const pauseMS = 1000;
const lingerMS = 10_000;
/** Rows stay longer under the pointer, so that no other request's button moves there. */
const pointedAtLingerMS = 120_000;

export function timeLeft({ request, seen }: Row): number {
  return Math.max(Date.parse(request.until) - seen, 0);
}

function departed(row: Row): Row {
  if (row.state === "answering" || row.state === "over") {
    return row;
  }
  const hasRunOut = timeLeft(row) < 3 * pauseMS;
  const text = hasRunOut ? "its time has run out" : "it was answered elsewhere, or its container has ended";
  return { ...row, state: "over", note: { text, tone: "plain" } };
}

/** Keeps each row in its place, and adds new ones at the end. */
function advance(rows: Row[], { time, requests }: Schema<"Waiting">, keptMS: number): Row[] {
  const seen = Date.parse(time);
  const unseen = new Map(requests.map((r) => [`${keyOf(r.container)} ${r.destination} ${r.since}`, r]));
  const known = rows.map((row): Row => {
    const request = unseen.get(row.key);
    unseen.delete(row.key);
    return request ? { ...row, request, seen, state: row.state === "new" ? "waiting" : row.state } : departed(row);
  });
  return [
    ...known.filter((row) => row.state !== "over" || seen - row.seen < keptMS),
    ...[...unseen].map(([key, request]): Row => ({ key, request, seen, state: "new" })),
  ];
}

async function send(client: Client, verb: Verb, { container, destination }: Request): Promise<Partial<Row>> {
  try {
    const { obstacle } = await client.answer(verb, { container_id: container.id, destination });
    if (obstacle) {
      return { state: "over", note: { text: `allowed, but ${obstacle}`, tone: "warning" } };
    }
    return { state: "over", note: verb === "allow" ? { text: "allowed", tone: "good" } : { text: "denied", tone: "bad" } };
  } catch (error) {
    const isTooLate = error instanceof Refusal && [404, 409].includes(error.status);
    return { state: isTooLate ? "over" : "waiting", note: { text: messageOf(error), tone: "warning" } };
  }
}

export function useHeld(client: Client, panelRef: RefObject<HTMLElement | null>) {
  const [rows, setRows] = useState<Row[]>([]);
  const read = useCallback(
    async (signal: AbortSignal) => {
      const waiting = await client.get("node/waiting", signal);
      const keptMS = panelRef.current?.matches(":hover") ? pointedAtLingerMS : lingerMS;
      setRows((rows) => advance(rows, waiting, keptMS));
    },
    [client, panelRef],
  );
  const { error } = usePolled(read, pauseMS);

  function answer({ key, request }: Row, verb: Verb) {
    const change = (change: Partial<Row>) =>
      setRows((rows) => rows.map((row) => (row.key === key ? { ...row, ...change } : row)));
    change({ state: "answering", note: undefined });
    void send(client, verb, request).then(change);
  }

  return { rows, error, answer };
}
