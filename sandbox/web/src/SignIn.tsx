import { useState } from "react";
import { Problem } from "./ui/Problem";

export function SignIn({ error, onSubmit }: { error?: string; onSubmit: (token: string) => void }) {
  const [token, setToken] = useState("");
  return (
    <form
      className="card sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(token.trim());
      }}
    >
      <h2>Sign in</h2>
      <p className="muted">
        A submitter’s token runs code. An operator’s also sees the node. This tab keeps it until it is closed.
      </p>
      <label>
        Token
        <input
          type="password"
          autoComplete="current-password"
          autoFocus
          required
          pattern="[ -~]+"
          title="A token is one line of ASCII."
          value={token}
          onChange={(event) => setToken(event.target.value)}
        />
      </label>
      {error && <Problem message={error} />}
      <button className="primary">Sign in</button>
    </form>
  );
}
