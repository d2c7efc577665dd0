// A change with its 95% interval, in words and as a picture.
import { formatChange } from "../core/format";
import type { Estimate, Finding } from "../core/replies";

export function changeClass(delta: number, significant: boolean): string {
  if (!significant) return "soft";
  return delta > 0 ? "worse" : "better";
}

/** The figures that the verdict rests on. They may even point the other way than those measured. */
export function judged(finding: Finding): Finding {
  return { ...(finding.adjusted ?? finding), significant: finding.significant };
}

export function describeInterval({ low, high }: Estimate, unit: string): string {
  return low === null || high === null
    ? "unknown"
    : `${formatChange(low, unit)} to ${formatChange(high, unit)}`;
}

export function reachOf(estimates: Estimate[]): number {
  const reach = (most: number, { delta, low, high }: Estimate) =>
    Math.max(most, -(low ?? delta), high ?? delta);
  return estimates.reduce(reach, 0) || 1;
}

/** `reach` is the change at either edge; zero is in the middle. */
export function Whisker({ estimate, reach }: { estimate: Finding; reach: number }) {
  const { delta, low, high, significant } = estimate;
  const x = (value: number) => `${50 + (46 * value) / reach}%`;
  return (
    <svg class={`whisker ${changeClass(delta, significant)}`} aria-hidden="true">
      <line class="zero" x1="50%" x2="50%" y1="0" y2="100%" />
      <line x1={x(low ?? delta)} x2={x(high ?? delta)} y1="50%" y2="50%" />
      <circle cx={x(delta)} cy="50%" r="3.5" class={significant ? "filled" : ""} />
    </svg>
  );
}
