import { useEffect, useState } from "react";
import { Client, messageOf, type Schema } from "./api/client";

export interface Session {
  client: Client;
  service: Schema<"Service">;
}

// The token lasts as long as the tab. No cookie carries it, so no other site's request can.
const tokenKey = "token";

export function useSession() {
  const [attempt, setAttempt] = useState(() => ({ token: sessionStorage.getItem(tokenKey) }));
  const [answer, setAnswer] = useState<{ session?: Session; error?: string }>();

  useEffect(() => {
    const { token } = attempt;
    if (token === null) {
      return;
    }
    const stop = new AbortController();
    const client = new Client(token);
    client.get("service", stop.signal).then(
      (service) => {
        sessionStorage.setItem(tokenKey, token);
        setAnswer({ session: { client, service } });
      },
      (error: unknown) => {
        if (!stop.signal.aborted) {
          setAnswer({ error: messageOf(error) });
        }
      },
    );
    return () => stop.abort();
  }, [attempt]);

  return {
    ...answer,
    isResuming: attempt.token !== null && answer === undefined,
    signIn: (token: string) => {
      setAnswer({});
      setAttempt({ token });
    },
    signOut: () => {
      sessionStorage.clear(); // the next to sign in must not get these terminals
      setAnswer({});
    },
  };
}
