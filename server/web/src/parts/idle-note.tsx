import { formatShare } from "../core/format";
import type { Summary } from "../core/replies";
import { link } from "../core/route";
import type { Scope } from "../core/selection";

export function IdleNote({ summary, scope }: { summary?: Summary; scope?: Scope }) {
  const { idle, wall } = summary?.metrics ?? {};
  if (!idle?.total || !wall || !["wall", "cpu", "blocked"].includes(scope?.metric ?? ""))
    return null;
  return (
    <span>
      <a href={link("explore", { ...scope, metric: "idle" })}>Idle time</a> is left out:{" "}
      {formatShare(idle.total, idle.total + wall.total)} of all thread time
    </span>
  );
}
