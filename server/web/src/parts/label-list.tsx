import type { Labels } from "../core/replies";

/** Ids that tell a reader nothing. */
const RANDOM_LABELS = ["install", "run"];
/** Every profile of the reporter's has these, so they come last, where a cell may cut them off. */
const MACHINE_LABELS = ["arch", "cores", "memory_gb", "os"];

export function LabelList({ labels, except = [] }: { labels: Labels; except?: string[] }) {
  return (
    <>
      {Object.entries(labels)
        .filter(([name]) => !except.includes(name) && !RANDOM_LABELS.includes(name))
        .sort(([a], [b]) => Number(MACHINE_LABELS.includes(a)) - Number(MACHINE_LABELS.includes(b)))
        .map(([name, value]) => (
          <span key={name} class="badge label" title={`${name}=${value}`}>
            <span class="name">{name}</span> <span class="value">{value}</span>
          </span>
        ))}
    </>
  );
}
