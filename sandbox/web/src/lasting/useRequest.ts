import { useState } from "react";
import { messageOf } from "../api/client";

/** Sends one request at a time, and keeps its error until the next. */
export function useRequest() {
  const [state, setState] = useState<{ isBusy?: boolean; error?: string }>({});

  function send(request: () => Promise<void>) {
    if (state.isBusy) {
      return;
    }
    setState({ isBusy: true });
    request().then(
      () => setState({}),
      (error: unknown) => setState({ error: messageOf(error) }),
    );
  }

  return { ...state, send };
}
