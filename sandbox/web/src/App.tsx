import "./App.css";
import { useSyncExternalStore } from "react";
import { Held } from "./held/Held";
import { LastingView } from "./lasting/LastingView";
import { SandboxView } from "./lasting/SandboxView";
import { NodeView } from "./node/NodeView";
import { RunView } from "./run/RunView";
import { SignIn } from "./SignIn";
import logo from "./ui/logo.svg";
import { ThemeSwitch } from "./ui/ThemeSwitch";
import { useSession } from "./useSession";

const titles = { run: "Run", lasting: "Sandboxes", node: "Node" };

function watchHash(onChange: () => void) {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

export function App() {
  const { session, error, isResuming, signIn, signOut } = useSession();
  const hash = useSyncExternalStore(watchHash, () => location.hash);
  const caller = session?.service.caller;
  const views = caller?.role === "operator" ? (["run", "lasting", "node"] as const) : (["run", "lasting"] as const);
  const [, wanted, id] = /^#(\w+)(?:\/([\w-]+))?$/.exec(hash) ?? [];
  const view = views.find((name) => name === wanted) ?? "run";
  return (
    <>
      <header className="masthead">
        <h1>
          <img src={logo} alt="" width={24} height={24} />
          hardened
        </h1>
        {caller && (
          <nav aria-label="Views">
            {views.map((name) => (
              <a key={name} href={`#${name}`} aria-current={name === view ? "page" : undefined}>
                {titles[name]}
              </a>
            ))}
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
        {session && <RunView session={session} isHidden={view !== "run"} />}
        {session &&
          view === "lasting" &&
          (id ? <SandboxView key={id} session={session} id={id} /> : <LastingView session={session} />)}
        {session && view === "node" && <NodeView client={session.client} />}
      </main>
    </>
  );
}
