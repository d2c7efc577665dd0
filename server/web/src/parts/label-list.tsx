import type { Labels } from "../core/replies";

/** Ids that tell a reader nothing. */
const RANDOM_LABELS = ["install", "run"];

export function LabelList({ labels, except = [] }: { labels: Labels; except?: string[] }) {
  return (
    <>
      {Object.entries(labels)
        .filter(([name]) => !except.includes(name) && !RANDOM_LABELS.includes(name))
        .map(([name, value]) => (
          <span key={name} class="badge label" title={`${name}=${value}`}>
            <span class="name">{name}</span> <span class="value">{value}</span>
          </span>
        ))}
    </>
  );
}
