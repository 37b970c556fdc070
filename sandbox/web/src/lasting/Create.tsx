import { useCallback, useState } from "react";
import { usePolled } from "../api/usePolled";
import { Icon } from "../ui/Icon";
import { Problem } from "../ui/Problem";
import { duration } from "../ui/text";
import type { Session } from "../useSession";
import { useRequest } from "./useRequest";

const timeoutsMS = [15, 60, 8 * 60].map((minutes) => minutes * 60_000);

export function Create({ session: { client, service } }: { session: Session }) {
  const read = useCallback((signal: AbortSignal) => client.get("templates", signal), [client]);
  const { templates = [] } = usePolled(read, 10_000).value ?? {};
  const [spec, setSpec] = useState({ template: "base", profile: "", timeout_ms: 0 });
  const { isBusy, error, send } = useRequest();
  const usual = templates.find(({ name }) => name === spec.template)?.profile;

  async function create() {
    const { id } = await client.create(spec);
    if (location.hash === "#lasting") {
      location.hash = `lasting/${id}`;
    }
  }

  return (
    <section className="card create" aria-label="New sandbox">
      <div className="toolbar">
        <label>
          Template
          <select value={spec.template} onChange={({ target }) => setSpec({ ...spec, template: target.value })}>
            {[...new Set([...templates.map(({ name }) => name), spec.template])].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <label>
          Profile
          <select value={spec.profile} onChange={({ target }) => setSpec({ ...spec, profile: target.value })}>
            <option value="">{usual ?? "The template's"}</option>
            {service.profiles
              .filter(({ name }) => name !== usual || name === spec.profile)
              .map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
          </select>
        </label>
        <label>
          Expires
          <select value={spec.timeout_ms} onChange={({ target }) => setSpec({ ...spec, timeout_ms: Number(target.value) })}>
            <option value={0}>When idle</option>
            {timeoutsMS.map((ms) => (
              <option key={ms} value={ms}>
                In {duration(ms)}
              </option>
            ))}
          </select>
        </label>
        <button className="primary" aria-disabled={isBusy} onClick={() => send(create)}>
          {isBusy && <Icon name="busy" />}
          Create
        </button>
      </div>
      {error && <Problem message={error} />}
    </section>
  );
}
