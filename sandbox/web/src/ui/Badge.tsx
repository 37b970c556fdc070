export type Tone = "plain" | "active" | "good" | "warning" | "bad";

const words: Record<Exclude<Tone, "plain">, string[]> = {
  active: ["running"],
  good: ["accepted", "benign"],
  warning: [
    ...["wrong_answer", "signaled", "timeout"],
    ...["cpu_exceeded", "memory_exceeded", "disk_exceeded", "output_exceeded", "upload_exceeded"],
    ...["medium", "ambiguous", "unclear", "warning", "denial", "indicator", "unlisted", "ask"],
  ],
  bad: [
    ...["compile_error", "runtime_error", "rejected", "policy_violation", "refused", "monitor_lost"],
    ...["high", "critical", "suspicious", "malicious", "error", "kill", "refusal"],
  ],
};

/** The tone of an outcome, a verdict, a risk, a severity or an event. */
export function toneOf(word: string): Tone {
  return (["active", "good", "warning", "bad"] as const).find((tone) => words[tone].includes(word)) ?? "plain";
}

/** Shows one of the API's words as the API spells it, so that it can be looked up. */
export function Badge({ word }: { word: string }) {
  return (
    <span className="badge" data-tone={toneOf(word)}>
      {word}
    </span>
  );
}
