// The selection of profiles that the address describes, with its defaults filled in.
import { useLayoutEffect } from "preact/hooks";
import type { Measure } from "../flame/look";
import { ask, current, type Query, useLoad, useQuery } from "./query";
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
  return summary.metrics.wall && summary.metrics.blocked?.total ? "wall" : summary.metric;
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

function lacksLabels({ q, profile }: Scope): boolean {
  return !profile && !(q && mentions(q, "trigger"));
}

/**
 * Gives an address with no selector the busiest product, and any selector that spans triggers the
 * commonest one: startup is always sampled and the rest seldom, so their sum describes neither.
 */
async function withDefaultLabels({ q, marker }: Scope): Promise<string> {
  const commonest = async (label: string, selector?: string) =>
    (await ask("labels/", { q: selector, marker, limit: 2 }, label)).values;
  const selector = q ?? withLabels("", { product: (await commonest("product"))[0] });
  const triggers = await commonest("trigger", selector);
  return triggers.length > 1 ? withLabels(selector, { trigger: triggers[0] }) : selector;
}

/** Returns whether the selector is final. If the defaults can't be had, later queries say why. */
function useDefaultLabels(asked: Scope): boolean {
  const lacking = lacksLabels(asked);
  const query = useLoad(lacking ? JSON.stringify([asked.q, asked.marker]) : undefined, () =>
    withDefaultLabels(asked),
  );
  const completed = lacking ? current(query) : undefined;
  const needed = completed !== undefined && completed !== asked.q;
  useLayoutEffect(() => {
    if (needed) amend({ q: completed });
  }, [needed, completed]);
  return !lacking || (!query.loading && !needed);
}

/** Asks ahead for all that useSelection() will. */
export async function prepareSelection(route: Route): Promise<void> {
  const asked = scopeOf(route);
  const q = lacksLabels(asked) ? await withDefaultLabels(asked) : asked.q;
  await ask("totals", { ...asked, q, metric: undefined });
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
