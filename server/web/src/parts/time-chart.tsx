// Bars over time, on which a range can be dragged.
import { useLayoutEffect, useRef } from "preact/hooks";
import type uPlot from "uplot";
import { canvasFont, useSize } from "../core/canvas";
import { axisTicks, formatCount, formatMoment, formatValue, NS_PER_MS } from "../core/format";
import type { Point, Timeseries } from "../core/replies";
import { themeValue, useTheme } from "../core/theme";
import { type Fact, hideTooltip, showTooltip } from "./tooltip";

const MIN_DRAG_PIXELS = 4;
const MIN_BARS = 20;
/** Its bars show even at zero, to tell "nothing sampled" from "no profile". */
const FIRST_SERIES = 1;

export interface Series {
  label: string;
  /** A variable of the theme. */
  color: string;
  value(point: Point): number;
}

interface Props {
  reply: Timeseries;
  /** Later ones are drawn over earlier ones. */
  series: Series[];
  unit: string;
  onRange(range: { from: string; until: string }): void;
}

const DAY = "{MMM} {D}";
const SECOND = "{HH}:{mm}:{ss}";
/** For ticks at least this many milliseconds apart: the format, then that of a new year, month and day. */
const TIME_FORMATS = [
  [28 * 86400e3, "{MMM}", "{YYYY}", null, null, null, null, null, 0],
  [86400e3, DAY, null, null, null, null, null, null, 0],
  [60e3, "{HH}:{mm}", `${DAY} {HH}:{mm}`, null, `${DAY} {HH}:{mm}`, null, null, null, 0],
  [1e3, SECOND, `${DAY} ${SECOND}`, null, `${DAY} ${SECOND}`, null, null, null, 0],
  [1, ":{ss}.{fff}", null, null, null, null, null, null, 0],
];

function chartOptions({
  reply,
  series,
  unit,
  onRange,
}: Props): Omit<uPlot.Options, "width" | "height"> {
  const step = reply.step / NS_PER_MS;
  const starts = reply.points.map(({ time }) => Date.parse(time));
  const end = starts[starts.length - 1] + step;
  const margin = Math.max(MIN_BARS * step - (end - starts[0]), 0) / 2;
  const range: [number, number] = [starts[0] - margin, end + margin];
  const most = Math.max(...series.flatMap(({ value }) => reply.points.map(value)));
  const ticks = axisTicks(most, unit, 3);
  const axis = { font: canvasFont(), stroke: themeValue("text-soft"), ticks: { show: false } };

  const onSelect = (chart: uPlot) => {
    const { left, width } = chart.select;
    if (width === 0) return;
    // Whole bars, so that what was covered is what is selected.
    const edge = (x: number, round: (bars: number) => number) =>
      new Date(starts[0] + step * round((chart.posToVal(x, "x") - starts[0]) / step)).toISOString();
    onRange({ from: edge(left, Math.floor), until: edge(left + width, Math.ceil) });
  };
  const onCursor = (chart: uPlot) => {
    const { idx, event } = chart.cursor;
    if (idx === null || idx === undefined || !event) return hideTooltip();
    const point = reply.points[idx];
    const facts = series.map(({ label, value }): Fact => [label, formatValue(value(point), unit)]);
    showTooltip(event, formatMoment(point.time), [
      ...facts,
      ["Profiles", formatCount(point.profiles)],
    ]);
  };
  return {
    ms: 1,
    padding: [10, 24, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: true, setScale: false, dist: MIN_DRAG_PIXELS },
    },
    scales: { x: { range }, y: { range: [0, ticks[ticks.length - 1]] } },
    axes: [
      { ...axis, size: 24, space: 110, grid: { show: false }, values: TIME_FORMATS },
      {
        ...axis,
        size: 64,
        grid: { stroke: themeValue("line"), width: 1 },
        splits: ticks,
        values: ticks.map((tick) => formatValue(tick, unit)),
      },
    ],
    series: [
      {},
      ...series.map(({ color }) => ({
        fill: themeValue(color),
        width: 0,
        points: { show: false },
        paths: (chart: uPlot, index: number) => barPaths(chart, index, step),
      })),
    ],
    hooks: { setSelect: [onSelect], setCursor: [onCursor] },
  };
}

/** A bar is as wide as its step, however far its neighbours are. */
function barPaths(chart: uPlot, index: number, step: number): uPlot.Series.Paths {
  const fill = new Path2D();
  const x = (time: number) => Math.round(chart.valToPos(time, "x", true));
  const bottom = Math.round(chart.valToPos(0, "y", true));
  chart.data[0].forEach((middle, point) => {
    if (index > FIRST_SERIES && !chart.data[index][point]) return;
    const left = x(middle - step / 2);
    const top = Math.min(
      Math.round(chart.valToPos(chart.data[index][point] ?? 0, "y", true)),
      bottom - 1,
    );
    fill.rect(left, top, Math.max(x(middle + step / 2) - left - 1, 1), bottom - top);
  });
  return { fill };
}

export function TimeChart(props: Props) {
  const { reply, series, unit } = props;
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const theme = useTheme();
  useLayoutEffect(() => {
    if (!frame.current || !size.width) return;
    const middles = reply.points.map(({ time }) => Date.parse(time) + reply.step / NS_PER_MS / 2);
    const data: uPlot.AlignedData = [
      middles,
      ...series.map(({ value }) => reply.points.map(value)),
    ];
    const target = frame.current;
    // It is in the bundle, but slow to set up: the first flame graph shouldn't wait for that.
    const chart = import("uplot").then(
      ({ default: Chart }) => new Chart({ ...chartOptions(props), ...size }, data, target),
    );
    return () => {
      hideTooltip();
      chart.then((drawn) => drawn.destroy());
    };
  }, [reply, size, theme, unit, series.map(({ label }) => label).join()]);
  return (
    <div
      ref={frame}
      class="time-chart"
      role="img"
      aria-label="Chart over time. Drag to choose a range."
    />
  );
}
