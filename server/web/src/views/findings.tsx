// What the collector found unasked: startup time by version, and regressions.
import {
  formatChange,
  formatCount,
  formatDuration,
  formatMoment,
  formatRelativeChange,
  formatShare,
  UNIT_TIME,
} from "../core/format";
import type { Regression, Regressions, Startup } from "../core/replies";
import { link } from "../core/route";
import { withLabels } from "../core/selector";
import { BarChart, type ChartBar } from "../parts/bar-chart";
import { FunctionName } from "../parts/function-table";
import { describeInterval, judged } from "../parts/interval";
import { Empty, Note } from "../parts/panel";
import { type Column, Table } from "../parts/table";

const CHARTED_VERSIONS = 8;
const WHOLE_PROFILE = "[total]";

function startupBar(row: Startup, before: Startup | undefined, selector: string): ChartBar {
  const select = ({ version }: Startup) => withLabels(selector, { version, trigger: "startup" });
  const comparable = before?.enough_data && row.enough_data;
  return {
    title: `Version ${row.version || "(none)"}`,
    facts: [
      ["Median", formatDuration(row.p50)],
      ["95th percentile", formatDuration(row.p95)],
      ["Starts", formatCount(row.profiles) + (row.enough_data ? "" : ", too few to rely on")],
    ],
    layers: [
      [row.p95, "tail"],
      [row.p50, "usual"],
    ],
    href: before
      ? link("compare", { base: select(before), q: select(row) })
      : link("explore", { q: select(row) }),
    label: (
      <>
        <b class="value">{row.version || "(none)"}</b>
        <span>
          {formatDuration(row.p50)}{" "}
          {comparable && <small>{formatRelativeChange(row.p50 - before.p50, before.p50)}</small>}
        </span>
      </>
    ),
  };
}

export function StartupChart({ startup, selector }: { startup: Startup[]; selector: string }) {
  if (startup.length === 0) {
    return (
      <Empty>
        No start has been timed. Call <code>fieldprof_startup_done()</code> when the product is
        ready for its user.
      </Empty>
    );
  }
  const bars = startup.map((row, index) => startupBar(row, startup[index - 1], selector));
  return <BarChart bars={bars.slice(-CHARTED_VERSIONS)} unit={UNIT_TIME} kind="versions" />;
}

function comparisonLink({ diff }: Regression): string {
  return link("compare", diff);
}

function describeOccasion({ type, version, base_version, time }: Regression): string {
  return type === "step"
    ? `${version} since ${formatMoment(time ?? "")}`
    : `${base_version} → ${version}`;
}

const REGRESSION_COLUMNS: Column<Regression>[] = [
  {
    title: "Function",
    kind: "wide",
    cell: (row) => (
      <FunctionName
        name={row.name === WHOLE_PROFILE ? "(no single function)" : row.name}
        href={comparisonLink(row)}
      />
    ),
  },
  { title: "When", cell: (row) => <span class="value">{describeOccasion(row)}</span> },
  {
    title: "In",
    cell: (row) => (
      <span class="badge">{[row.trigger, row.metric].filter(Boolean).join(" · ")}</span>
    ),
  },
  {
    title: "Cost",
    kind: "number",
    cell: (row) => (
      <b
        class="worse"
        title={`Per ${row.per}. 95% interval: ${describeInterval(judged(row), row.unit)}`}
      >
        {formatChange(row.cost, row.unit)}
      </b>
    ),
  },
  {
    title: "Of all",
    kind: "number",
    hint: "The cost as a share of the whole profile before",
    cell: (row) => formatShare(row.share),
  },
  { title: "", cell: (row) => <a href={comparisonLink(row)}>Compare</a> },
];

export function RegressionList({ regressions, comparisons, enough_data, notes }: Regressions) {
  if (regressions.length === 0 && !enough_data)
    return (
      <Empty>
        {notes.join(" ")} Label profiles with a version: each is then compared with the one before.
      </Empty>
    );
  return (
    <>
      {regressions.length > 0 ? (
        <Table columns={REGRESSION_COLUMNS} rows={regressions} pageSize={7} />
      ) : (
        <Empty>
          Nothing got significantly slower, in {formatCount(comparisons, "comparison")}.
        </Empty>
      )}
      {notes.length > 0 && (
        <small class="footnote">
          <Note text={notes.join(" ")} />
        </small>
      )}
    </>
  );
}
