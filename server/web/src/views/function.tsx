import { formatCount, formatMoment, formatShare, formatValue } from "../core/format";
import { type Query, useQuery } from "../core/query";
import type { FlameReply, FunctionRow, LineRow, Outlier, Replies, Spread } from "../core/replies";
import { change, link, linkWith, useRoute } from "../core/route";
import { type Scope, type Selection, scopeOf, useSelection } from "../core/selection";
import { withLabels } from "../core/selector";
import { functionLink } from "../flame/live";
import { Swatch } from "../flame/look";
import { BarChart, type ChartBar } from "../parts/bar-chart";
import { Choice, CopyButton, Stat } from "../parts/controls";
import { amountColumn, nameColumn } from "../parts/function-table";
import { History } from "../parts/history";
import { LabelList } from "../parts/label-list";
import { Empty, Loaded, Notes, NothingFound, Panel } from "../parts/panel";
import { MetricPicker, SelectionBar } from "../parts/selection-bar";
import { type Column, Table } from "../parts/table";

const HISTOGRAM_LABELS = 6;
/** The function is the only child of the root in a graph that is focused on it. */
const FOCUS_ROW = 1;
const SPREAD_MEASURES = [
  [undefined, "Total"],
  ["1", "Self"],
] as const;

function Relatives({
  query,
  callers,
  scope,
}: {
  query: Query<FlameReply>;
  callers?: boolean;
  scope?: Scope;
}) {
  const { name } = useRoute().parameters;
  const graph = link("explore", { ...scope, focus: name, invert: callers ? 1 : undefined });
  return (
    <Panel title={callers ? "Callers" : "Callees"} tools={<a href={graph}>As a flame graph</a>}>
      <Loaded query={query}>
        {({ names, nodes, unit }) => {
          const rows = nodes.parent.flatMap((parent, node): FunctionRow[] =>
            parent === FOCUS_ROW
              ? [{ name: names[nodes.name[node]], self: 0, total: nodes.total[node] }]
              : [],
          );
          if (rows.length === 0)
            return <Empty>No {callers ? "caller" : "callee"} was sampled.</Empty>;
          const listed = rows.reduce((sum, row) => sum + row.total, nodes.self[FOCUS_ROW]);
          const pruned = nodes.total[FOCUS_ROW] - listed;
          const amount = amountColumn<FunctionRow>(
            callers ? "Called from there" : "Spent there",
            (row) => row.total,
            nodes.total[FOCUS_ROW],
            unit,
          );
          return (
            <>
              <Table columns={[nameColumn(functionLink(scope)), amount]} rows={rows} pageSize={8} />
              {pruned > 0 && (
                <small class="footnote">
                  Smaller ones, not listed: {formatValue(pruned, unit)} in all.
                </small>
              )}
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}

function Lines({ query, whole }: { query: Query<Replies["lines"]>; whole: number }) {
  const place = ({ file, line }: LineRow) => `${file || "unknown file"}${line ? `:${line}` : ""}`;
  return (
    <Panel title="Source lines">
      <Loaded query={query}>
        {({ lines, unit }) => {
          if (!lines.some(({ line }) => line)) {
            return (
              <Empty>
                No lines are known. They come with debug information:{" "}
                <code>fieldprof symbols add FILE</code>
              </Empty>
            );
          }
          const columns: Column<LineRow>[] = [
            {
              title: "Line",
              kind: "wide",
              key: place,
              cell: (row) => (
                <span class="code path" title={place(row)}>
                  <bdi>{place(row)}</bdi>
                </span>
              ),
            },
            amountColumn("Self", (row) => row.self, whole, unit),
            amountColumn("Total", (row) => row.total, whole, unit),
          ];
          return <Table columns={columns} rows={lines} order="-Total" pageSize={8} />;
        }}
      </Loaded>
    </Panel>
  );
}

function Histogram({ histogram, unit, profiles }: Spread) {
  if (histogram.length === 0) return <Empty>No profile matches.</Empty>;
  const labelEvery = Math.ceil(histogram.length / HISTOGRAM_LABELS);
  const bars = histogram.map(
    (bin, index): ChartBar => ({
      title: `${formatValue(bin.from, unit)} to ${formatValue(bin.until, unit)}`,
      facts: [
        ["Profiles", `${formatCount(bin.profiles)} · ${formatShare(bin.profiles, profiles)}`],
        ["Outliers", formatCount(bin.outliers)],
      ],
      layers: [
        [bin.profiles, "usual"],
        [bin.outliers, "strong"],
      ],
      label: index % labelEvery === 0 && formatValue(bin.from, unit),
    }),
  );
  return <BarChart bars={bars} unit="count" kind="histogram" />;
}

function Outliers({ spread, scope }: { spread: Spread; scope?: Scope }) {
  const { outliers, shared_labels, unit, p50 } = spread;
  if (outliers.length === 0)
    return <NothingFound reply={spread}>No profile stands out beyond sampling noise.</NothingFound>;
  const columns: Column<Outlier>[] = [
    {
      title: "Profile",
      cell: (row) => (
        <a href={link("profile", { id: row.id, search: spread.function })}>
          {formatMoment(row.time)}
        </a>
      ),
    },
    {
      title: "Labels",
      kind: "wide",
      cell: (row) => <LabelList labels={row.labels} except={["product", "trigger"]} />,
    },
    { title: "Value", kind: "number", cell: (row) => formatValue(row.value, unit) },
    {
      title: "Of the median",
      kind: "number",
      cell: (row) => p50 > 0 && `${formatValue(row.value / p50, "count")}×`,
    },
  ];
  return (
    <>
      {shared_labels.length > 0 && (
        <div class="notes">
          {shared_labels.map(({ label, value, outliers: among, rest }) => (
            <p key={label + value}>
              <a
                class="code"
                href={linkWith({ q: withLabels(scope?.q ?? "", { [label]: value }) })}
              >
                {label}={value}
              </a>{" "}
              is in {formatShare(among)} of the outliers, and {formatShare(rest)} of the rest.
            </p>
          ))}
        </div>
      )}
      <Table columns={columns} rows={outliers} pageSize={8} />
    </>
  );
}

function Heading({
  name,
  selection,
  callees,
  lines,
  spread,
}: {
  name: string;
  selection: Selection;
  callees?: FlameReply;
  lines?: LineRow[];
  spread?: Spread;
}) {
  const { summary, measure } = selection;
  const whole = summary.data?.metrics[measure.metric]?.total ?? 0;
  const show = (value: number | undefined) =>
    value === undefined ? "…" : formatValue(value, measure.unit);
  const total = callees && (callees.nodes.total[FOCUS_ROW] ?? 0);
  return (
    <section class="panel heading">
      <header>
        <h1 class="code">{name}</h1>
        <CopyButton label="Copy" text={() => name} />
      </header>
      <div class="stats">
        <Stat label={`Total ${measure.metric}`}>{show(total)}</Stat>
        <Stat label="In its own code">{show(lines?.reduce((sum, { self }) => sum + self, 0))}</Stat>
        <Stat label="Of the selection">
          {total === undefined ? "…" : formatShare(total, whole)}
        </Stat>
        <Stat label="Median per profile">{show(spread?.p50)}</Stat>
        <Stat label="95th percentile">{show(spread?.p95)}</Stat>
        <Stat label="Most">{show(spread?.max)}</Stat>
        <Stat label="In profiles">
          {spread ? `${formatCount(spread.present)} of ${formatCount(spread.profiles)}` : "…"}
        </Stat>
      </div>
      {total === 0 && (
        <Notes
          notes={[
            "This selection has no samples of the function. Try another product, trigger or metric.",
          ]}
        />
      )}
    </section>
  );
}

export function FunctionView() {
  const route = useRoute();
  const { name = "", self } = route.parameters;
  const selection = useSelection();
  const { scope, summary, measure } = selection;
  const callees = useQuery("flamegraph", scope && { ...scope, focus: name });
  const callers = useQuery("flamegraph", scope && { ...scope, focus: name, invert: 1 });
  const lines = useQuery("lines", scope && { ...scope, function: name, limit: 0 });
  const spread = useQuery("spread", scope && { ...scope, function: name, self });
  const outlierCount = spread.data?.outlier_count;
  const spreadTools = (
    <>
      <Swatch kind="outlier">Outliers</Swatch>
      <Choice
        label="Measure"
        options={SPREAD_MEASURES}
        value={self}
        onChange={(next) => change({ self: next })}
      />
    </>
  );
  return (
    <>
      <SelectionBar scope={scopeOf(route)} onChange={change} summing>
        <MetricPicker metric={measure.metric} summary={summary.data} onChange={change} />
      </SelectionBar>
      <Heading
        name={name}
        selection={selection}
        callees={callees.data}
        lines={lines.data?.lines}
        spread={spread.data}
      />
      <div class="columns">
        <Relatives query={callers} scope={scope} callers />
        <Relatives query={callees} scope={scope} />
        <Lines query={lines} whole={callees.data?.nodes.total[FOCUS_ROW] ?? 0} />
        <History title="History" selection={selection} name={name} />
        <Panel title="Spread" subtitle="profiles, by how much they have of it" tools={spreadTools}>
          <Loaded query={spread}>{(reply) => <Histogram {...reply} />}</Loaded>
        </Panel>
        <Panel title="Outliers" subtitle={!!outlierCount && formatCount(outlierCount, "profile")}>
          <Loaded query={spread}>{(reply) => <Outliers spread={reply} scope={scope} />}</Loaded>
        </Panel>
      </div>
    </>
  );
}
