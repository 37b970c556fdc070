import type { Schema } from "../api/client";
import { Icon } from "../ui/Icon";
import { type Example, examples } from "./examples";
import { titleOf } from "./languages";

/** All of a request but its source, which the editor holds. */
export interface Draft {
  example: string;
  language: string;
  profile: string;
  stdin: string;
  expected: string;
}

interface Props {
  service: Schema<"Service">;
  draft: Draft;
  isRunning: boolean;
  onExample: (example: Example) => void;
  onChange: (change: Partial<Draft>) => void;
  onRun: () => void;
  onStop: () => void;
}

export function isAvailable({ languages }: Schema<"Service">, language: string): boolean {
  return languages.some(({ name, available }) => name === language && available);
}

export function profileFor({ languages }: Schema<"Service">, language: string): string {
  return languages.find(({ name }) => name === language)?.profile ?? "";
}

export function Toolbar({ service, draft, isRunning, onExample, onChange, onRun, onStop }: Props) {
  const usual = profileFor(service, draft.language);
  return (
    <div className="toolbar">
      <label>
        Example
        <select
          value={draft.example}
          onChange={({ target }) => {
            const chosen = Object.values(examples)
              .flat()
              .find(({ title }) => title === target.value);
            if (chosen) {
              onExample(chosen);
            }
          }}
        >
          {Object.entries(examples).map(([group, members]) => (
            <optgroup key={group} label={group}>
              {members.map(({ title, language }) => (
                <option key={title} disabled={!isAvailable(service, language)}>
                  {title}
                </option>
              ))}
            </optgroup>
          ))}
        </select>
      </label>
      <label>
        Language
        <select value={draft.language} onChange={({ target }) => onChange({ language: target.value })}>
          {service.languages.map(({ name, available }) => (
            <option key={name} value={name} disabled={!available}>
              {titleOf(name)}
            </option>
          ))}
        </select>
      </label>
      <label>
        Profile
        <select value={draft.profile} onChange={({ target }) => onChange({ profile: target.value })}>
          <option value="">{usual}</option>
          {service.profiles
            .filter(({ name }) => name !== usual || name === draft.profile)
            .map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
        </select>
      </label>
      <button className="primary" aria-keyshortcuts="Control+Enter Meta+Enter" onClick={isRunning ? onStop : onRun}>
        <Icon name={isRunning ? "stop" : "play"} />
        {isRunning ? "Stop" : "Run"}
      </button>
    </div>
  );
}
