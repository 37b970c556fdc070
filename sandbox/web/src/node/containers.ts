import type { Schema } from "../api/client";
import { visible } from "../ui/text";

type Report = Schema<"Report">;

/** An engine may use an id again, as on a restart. */
export function keyOf({ id, created }: Schema<"Container">): string {
  return `${id} ${created ?? ""}`;
}

export function nameOf({ id, name, pod }: Schema<"Container">): string {
  return visible([pod, name].filter(Boolean).join("/") || id.slice(0, 12));
}

/** Created and not yet started, as a warm sandbox is. */
export function isWaiting({ verdict, usage }: Report): boolean {
  return verdict === "running" && usage.wall_ms === 0;
}

export function isRunning(report: Report): boolean {
  return report.verdict === "running" && !isWaiting(report);
}

export function isUnenforced(report: Report): boolean {
  return report.verdict === "running" && report.unlisted === "record";
}

/** Killed or refused by the runtime, and not ended by itself or its engine. */
export function wasStopped({ verdict }: Report): boolean {
  return !["running", "exited", "signaled"].includes(verdict);
}

export function denialsOf({ denials }: Report): number {
  return denials.reduce((sum, { count }) => sum + count, 0);
}
