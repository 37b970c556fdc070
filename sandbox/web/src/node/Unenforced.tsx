import type { Schema } from "../api/client";
import { Icon } from "../ui/Icon";
import { count, visible } from "../ui/text";
import { isUnenforced } from "./containers";

/** Says under which profiles the running containers may reach what no rule lists. */
export function Unenforced({ reports }: { reports: Schema<"Report">[] }) {
  const open = reports.filter(isUnenforced);
  const profiles = [...new Set(open.map(({ profile }) => visible(profile)))].sort();
  if (open.length === 0) {
    return null;
  }
  return (
    <p className="problem" data-tone="warning" role="note">
      <Icon name="alert" />
      Egress is not enforced for {count(open.length, "container")}, under {profiles.join(", ")}. What no rule lists passes, and is
      recorded.
    </p>
  );
}
