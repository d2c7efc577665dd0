// The selection of profiles that the address describes, with its defaults filled in.
import { useLayoutEffect } from "preact/hooks";
import type { Measure } from "../flame/look";
import { current, type Query, useQuery } from "./query";
import type { Summary } from "./replies";
import { amend, type Route, useRoute } from "./route";
import { mentions, withLabels } from "./selector";

/** The parameters that say which samples are meant, named as the API names them. */
export type Scope = {
  q?: string;
  metric?: string;
  from?: string;
  until?: string;
  profile?: string;
  marker?: string;
  scale?: string;
};

export interface Selection {
  /** Undefined until the defaults are known. */
  scope?: Scope;
  summary: Query<Summary>;
  measure: Measure;
}

export function scopeOf({ parameters }: Route): Scope {
  const { q, metric, from, until, profile, marker, scale } = parameters;
  return { q, metric, from, until, profile, marker, scale };
}

/** Time running and time blocked together say most, where both were measured. */
export function preferredMetric(summary: Summary): string {
  return summary.metrics.wall ? "wall" : summary.metric;
}

/** CPU time, where it was measured, which other programs on the machine disturb least. */
export function collectorsMetric(summary: Summary): string {
  return summary.metric;
}

export function measureOf(summary: Summary | undefined, metric: string): Measure {
  const measured = summary?.metrics[metric];
  return {
    metric,
    unit: measured?.unit ?? "",
    profiles: measured && !measured.gauge ? measured.profiles : 1,
  };
}

/**
 * Gives an address with no selector the busiest product, and any selector that spans triggers the
 * commonest one: startup is always sampled and the rest seldom, so their sum describes neither.
 * Returns whether the selector is final.
 */
function useDefaultLabels({ q, profile, marker }: Scope): boolean {
  const lacksProduct = q === undefined && !profile;
  const lacksTrigger = q !== undefined && !profile && !mentions(q, "trigger");
  const lacking = lacksProduct || lacksTrigger;
  const label = lacksProduct ? "product" : "trigger";
  const query = useQuery("labels/", lacking ? { q, marker, limit: 2 } : undefined, label);
  const values = current(query)?.values ?? [];
  const needed = lacking && !query.loading && (lacksProduct || values.length > 1);
  const completed = needed ? withLabels(q ?? "", { [label]: values[0] }) : undefined;
  useLayoutEffect(() => {
    if (completed !== undefined) amend({ q: completed });
  }, [completed]);
  return !lacking || (!query.loading && !needed);
}

export function useSelection(defaultMetric = preferredMetric): Selection {
  const asked = scopeOf(useRoute());
  const ready = useDefaultLabels(asked);
  const summary = useQuery("totals", ready ? { ...asked, metric: undefined } : undefined);
  const known = current(summary);
  const metric = asked.metric ?? (known && defaultMetric(known));
  const settled = ready && (metric !== undefined || summary.error !== undefined);
  return {
    scope: settled ? { ...asked, metric } : undefined,
    summary,
    measure: measureOf(summary.data, metric ?? (summary.data ? defaultMetric(summary.data) : "")),
  };
}
