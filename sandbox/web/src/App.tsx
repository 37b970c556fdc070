import "./App.css";
import { useSyncExternalStore } from "react";
import { Held } from "./held/Held";
import { NodeView } from "./node/NodeView";
import { RunView } from "./run/RunView";
import { SignIn } from "./SignIn";
import logo from "./ui/logo.svg";
import { ThemeSwitch } from "./ui/ThemeSwitch";
import { useSession } from "./useSession";

function watchHash(onChange: () => void) {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

export function App() {
  const { session, error, isResuming, signIn, signOut } = useSession();
  const hash = useSyncExternalStore(watchHash, () => location.hash);
  const caller = session?.service.caller;
  const showsNode = caller?.role === "operator" && hash === "#node";
  return (
    <>
      <header className="masthead">
        <h1>
          <img src={logo} alt="" width={24} height={24} />
          hardened
        </h1>
        {caller?.role === "operator" && (
          <nav aria-label="Views">
            <a href="#run" aria-current={showsNode ? undefined : "page"}>
              Run
            </a>
            <a href="#node" aria-current={showsNode ? "page" : undefined}>
              Node
            </a>
          </nav>
        )}
        <div className="account">
          {caller && (
            <span className="muted">
              {caller.name} · {caller.role}
            </span>
          )}
          <ThemeSwitch />
          {session && (
            <button className="quiet" onClick={signOut}>
              Sign out
            </button>
          )}
        </div>
      </header>
      <main>
        {!session && !isResuming && <SignIn error={error} onSubmit={signIn} />}
        {session && caller?.role === "operator" && <Held client={session.client} />}
        {/* It stays mounted, and so keeps its draft and its run. */}
        {session && <RunView session={session} isHidden={showsNode} />}
        {session && showsNode && <NodeView client={session.client} />}
      </main>
    </>
  );
}
