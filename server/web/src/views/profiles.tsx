import { formatCount, formatDuration, formatMoment } from "../core/format";
import { useQuery } from "../core/query";
import type { ProfileEntry } from "../core/replies";
import { change, link, useRoute } from "../core/route";
import { scopeOf } from "../core/selection";
import { LabelList } from "../parts/label-list";
import { Empty, Loaded, Panel } from "../parts/panel";
import { SelectionBar } from "../parts/selection-bar";
import { type Column, Table } from "../parts/table";
import { Markers } from "./markers";

const LISTED_PROFILES = 400;
const COLUMN_LABELS = ["product", "version", "process", "trigger"];

type Amount = [
  title: string,
  value: (row: ProfileEntry) => number | undefined,
  format: (value: number) => string,
];

const AMOUNTS: Amount[] = [
  ["Length", (row) => row.duration || undefined, formatDuration],
  ["Startup", (row) => row.startup ?? undefined, formatDuration],
  ["CPU", (row) => row.metrics.cpu, formatDuration],
  ["Blocked", (row) => row.metrics.blocked, formatDuration],
  ["Samples", (row) => row.metrics.samples, formatCount],
];

function profileColumns(rows: ProfileEntry[]): Column<ProfileEntry>[] {
  return [
    {
      title: "Time",
      key: (row) => Date.parse(row.time),
      cell: (row) => <a href={link("profile", { id: row.id })}>{formatMoment(row.time)}</a>,
    },
    ...COLUMN_LABELS.map(
      (name): Column<ProfileEntry> => ({
        title: name[0].toUpperCase() + name.slice(1),
        key: (row) => row.labels[name] ?? "",
        cell: (row) => <span class="value">{row.labels[name]}</span>,
      }),
    ),
    {
      title: "Labels",
      kind: "wide",
      cell: (row) => <LabelList labels={row.labels} except={COLUMN_LABELS} />,
    },
    ...AMOUNTS.filter(([, value]) => rows.some(value)).map(
      ([title, value, format]): Column<ProfileEntry> => ({
        title,
        kind: "number",
        key: (row) => value(row) ?? -1,
        cell: (row) => (value(row) === undefined ? "" : format(value(row) ?? 0)),
      }),
    ),
  ];
}

export function Profiles() {
  const { q, from, until } = scopeOf(useRoute());
  const query = useQuery("profiles", { q, from, until, limit: LISTED_PROFILES });
  const count = query.data?.count ?? 0;
  const cut = count > LISTED_PROFILES ? `the latest ${LISTED_PROFILES} of ` : "";
  return (
    <>
      <SelectionBar scope={{ q, from, until }} onChange={change} />
      <Panel title="Profiles" subtitle={count > 0 && cut + formatCount(count)}>
        <Loaded query={query}>
          {({ profiles }) =>
            profiles.length ? (
              <Table
                columns={profileColumns(profiles)}
                rows={profiles}
                order="-Time"
                pageSize={20}
              />
            ) : (
              <Empty>No profile matches. Widen the time range, or lift a filter.</Empty>
            )
          }
        </Loaded>
      </Panel>
      <Markers scope={{ q, from, until }} />
    </>
  );
}
