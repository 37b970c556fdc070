import type { Schema } from "../api/client";

/** A message about one line of the source. */
export interface Mark {
  line: number;
  column?: number;
  severity: "error" | "warning";
  message: string;
  advice?: string;
}

/** The explanation's diagnostics, and then the scan's findings. */
export function marksOf(result?: Schema<"Result">): Mark[] {
  const findings = result?.stages?.flatMap((stage) => stage.scan?.findings ?? []) ?? [];
  return [
    ...(result?.explanation.diagnostics ?? []),
    ...findings
      .filter(({ line }) => line > 0)
      .map((finding): Mark => ({ line: finding.line, severity: "warning", message: `${finding.class}: ${finding.why}` })),
  ];
}
