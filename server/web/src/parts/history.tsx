// A selection, or one function of it, over time.

import type { ComponentChildren } from "preact";
import { useQuery } from "../core/query";
import type { Point } from "../core/replies";
import { amend, change, useRoute } from "../core/route";
import type { Selection } from "../core/selection";
import { Swatch } from "../flame/look";
import { Choice } from "./controls";
import { Empty, Loaded, Panel } from "./panel";
import { type Series, TimeChart } from "./time-chart";

const MEASURES = [
  [undefined, "Per profile"],
  ["sum", "Sum"],
] as const;

interface Props {
  title: string;
  subtitle?: ComponentChildren;
  selection: Selection;
  /** A function's name. */
  name?: string;
  /** Holds the query back, while a more urgent one runs. */
  waiting?: boolean;
}

export function History({
  title,
  subtitle,
  selection: { scope, summary, measure },
  name,
  waiting,
}: Props) {
  const { chart } = useRoute().parameters;
  const query = useQuery(
    "timeseries",
    scope && !waiting ? { ...scope, function: name } : undefined,
  );
  const isGauge = summary.data?.metrics[measure.metric]?.gauge;
  const divisor = (point: Point) => (chart || isGauge ? 1 : point.profiles || 1);
  const suffix = chart ? "" : " per profile";
  const color = measure.metric === "blocked" || measure.metric === "idle" ? "blocked" : "running";
  const series: Series[] = [
    { label: `Total${suffix}`, color, value: (point) => point.value / divisor(point) },
  ];
  if (name)
    series.push({
      label: `Self${suffix}`,
      color: "running-strong",
      value: (point) => (point.self ?? 0) / divisor(point),
    });
  const tools = (
    <>
      {name && (
        <>
          <Swatch kind={color}>Total</Swatch>
          <Swatch kind="strong">Self</Swatch>
        </>
      )}
      <small>Drag to choose a range</small>
      {!isGauge && (
        <Choice
          label="Bars"
          options={MEASURES}
          value={chart}
          onChange={(next) => amend({ chart: next })}
        />
      )}
    </>
  );
  return (
    <Panel title={title} subtitle={subtitle} tools={tools} class="history">
      <Loaded query={query}>
        {(reply) =>
          reply.points.length ? (
            <TimeChart reply={reply} series={series} unit={reply.unit} onRange={change} />
          ) : (
            <Empty>No profile in this range.</Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}
