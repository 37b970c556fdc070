import { useEffect, useState } from "react";
import { messageOf } from "./client";

interface Polled<Value> {
  /** The last that was read, which outlives an error. */
  value?: Value;
  error?: string;
}

/** A service that has stopped answering is an error too. */
const patienceMS = 30_000;

/** Reads again and again while the page is in view, and at once when `read` or `cause` changes. */
export function usePolled<Value>(read: (signal: AbortSignal) => Promise<Value>, pauseMS: number, cause?: unknown): Polled<Value> {
  const [polled, setPolled] = useState<Polled<Value>>({});
  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    async function poll() {
      try {
        if (!document.hidden) {
          setPolled({ value: await read(AbortSignal.any([stop.signal, AbortSignal.timeout(patienceMS)])) });
        }
      } catch (error) {
        if (!stop.signal.aborted) {
          setPolled(({ value }) => ({ value, error: messageOf(error) }));
        }
      }
      if (!stop.signal.aborted) {
        timer = window.setTimeout(() => void poll(), pauseMS);
      }
    }
    void poll();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [read, pauseMS, cause]);
  return polled;
}
