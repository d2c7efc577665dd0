// Bars side by side, for histograms and versions.
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { axisTicks, formatValue } from "../core/format";
import { type Fact, hideTooltip, showTooltip } from "./tooltip";

export interface ChartBar {
  title: string;
  facts: Fact[];
  /** Each is drawn over those before it. */
  layers: [value: number, kind: string][];
  label?: ComponentChildren;
  href?: string;
}

export function BarChart({ bars, unit, kind }: { bars: ChartBar[]; unit: string; kind: string }) {
  const most = Math.max(...bars.flatMap(({ layers }) => layers.map(([value]) => value)));
  const ticks = axisTicks(most, unit, 4);
  const height = (value: number) => `${(100 * value) / ticks[ticks.length - 1]}%`;
  useEffect(() => hideTooltip, []);
  return (
    <div class={`bar-chart ${kind}`}>
      {ticks.map((tick) => (
        <div key={tick} class="tick" style={{ bottom: height(tick) }}>
          <span>{formatValue(tick, unit)}</span>
        </div>
      ))}
      {bars.map(({ title, facts, layers, label, href }) => (
        <a
          key={title}
          class="column"
          href={href}
          aria-label={[title, ...facts.map((fact) => fact.join(" "))].join(", ")}
          onMouseMove={(event) => showTooltip(event, title, facts)}
          onMouseLeave={hideTooltip}
        >
          {layers.map(
            ([value, layer]) =>
              value > 0 && <i key={layer} class={layer} style={{ height: height(value) }} />,
          )}
          <span class="caption">{label}</span>
        </a>
      ))}
    </div>
  );
}
