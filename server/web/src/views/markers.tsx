import { formatCount, formatDuration } from "../core/format";
import { useQuery } from "../core/query";
import type { MarkerSummary } from "../core/replies";
import { link } from "../core/route";
import type { Scope } from "../core/selection";
import { Loaded, Panel } from "../parts/panel";
import { type Column, Table } from "../parts/table";

function durationColumn(title: string, key: (row: MarkerSummary) => number): Column<MarkerSummary> {
  const cell = (row: MarkerSummary) =>
    row.instant ? "" : (row.thinned ? "≈ " : "") + formatDuration(key(row));
  return { title, kind: "number", key, cell };
}

function Slowest({ instant, max, max_is_lower_bound, name, slowest }: MarkerSummary) {
  if (instant || !slowest) return null;
  return (
    <a href={link("profile", { id: slowest.profile, select: `${slowest.start}:${name}` })}>
      {max_is_lower_bound && "≥ "}
      {formatDuration(max)}
    </a>
  );
}

/** Shows nothing for a selection that has no markers. */
export function Markers({ scope }: { scope: Scope }) {
  const query = useQuery("markers", scope);
  if (!query.error && !query.data?.markers.length) return null;
  const columns: Column<MarkerSummary>[] = [
    {
      title: "Category",
      key: (row) => row.category,
      cell: (row) => <span class="value">{row.category}</span>,
    },
    {
      title: "Marker",
      kind: "wide",
      key: (row) => row.name,
      cell: ({ name, instant }) =>
        instant ? (
          name
        ) : (
          <a href={link("explore", { ...scope, marker: name })} title="Explore the time inside it">
            {name}
          </a>
        ),
    },
    {
      title: "Count",
      kind: "number",
      key: (row) => row.count,
      cell: (row) => formatCount(row.count),
    },
    {
      title: "Late",
      kind: "number",
      hint: "Tasks over their budget",
      key: (row) => row.over_budget,
      cell: (row) =>
        row.over_budget > 0 && <span class="worse">{formatCount(row.over_budget)}</span>,
    },
    durationColumn("Total", (row) => row.total),
    durationColumn("Median", (row) => row.p50),
    durationColumn("95th percentile", (row) => row.p95),
    { title: "Slowest", kind: "number", key: (row) => row.max, cell: Slowest },
  ];
  return (
    <Panel title="Markers" subtitle={query.data?.notes.join(" ")}>
      <Loaded query={query}>
        {({ markers }) => <Table columns={columns} rows={markers} pageSize={12} />}
      </Loaded>
    </Panel>
  );
}
