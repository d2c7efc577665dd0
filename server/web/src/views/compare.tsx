import { useLayoutEffect, useMemo } from "preact/hooks";
import { formatChange, formatCount, formatRelativeChange, formatValue } from "../core/format";
import { compareVersions } from "../core/order";
import { current, useQuery } from "../core/query";
import type { Change, Diff, Finding } from "../core/replies";
import { amend, change, useRoute } from "../core/route";
import { collectorsMetric, type Scope, useSelection } from "../core/selection";
import { labelValue, withLabels } from "../core/selector";
import { diffLook, noFinding } from "../flame/diff-look";
import { FlameGraph } from "../flame/flame-graph";
import { functionLink } from "../flame/live";
import { nameFilter } from "../flame/search";
import { FlameSearch } from "../flame/tools";
import { Stat } from "../parts/controls";
import { nameColumn } from "../parts/function-table";
import { Icon } from "../parts/icon";
import { changeClass, describeInterval, judged, reachOf, Whisker } from "../parts/interval";
import { Empty, Loaded, Notes, Panel } from "../parts/panel";
import { MetricPicker, SelectionBar } from "../parts/selection-bar";
import { type Column, Table } from "../parts/table";

const LISTED_CHANGES = 1000;
/** Detail is not fetched on zooming, since each fetch would repeat the statistics. */
const FLAME_NODES = 16384;

const EARLIEST = "1970-01-01";
const LATEST = "2200-01-01";

const VERDICTS = {
  cause: "cause",
  inherited: "follows from a cause",
  moved: "moved",
  mix: "other machines",
  none: "",
};

/** With no base given, compares a version, by default the newest, with the one before it. */
function useDefaultBase(scope: Scope | undefined, base: string | undefined): void {
  const selector = scope?.q ?? "";
  const anyVersion = withLabels(selector, { version: undefined });
  const query = useQuery(
    "labels/",
    scope && base === undefined ? { q: anyVersion, limit: 0 } : undefined,
    "version",
  );
  useLayoutEffect(() => {
    if (query.loading || base !== undefined) return;
    const versions = [...(query.data?.values ?? [])].sort(compareVersions);
    const version = labelValue(selector, "version") ?? versions.at(-1);
    const position = versions.indexOf(version ?? "");
    const other = versions[position - 1] ?? versions[position + 1];
    amend({
      q: withLabels(selector, { version }),
      base: withLabels(selector, { version: other ?? version }),
    });
  });
}

function emptySide({ base, candidate }: Diff): string | undefined {
  if (base.profiles === 0) return candidate.profiles === 0 ? "either side" : "the base";
  return candidate.profiles === 0 ? "the candidate" : undefined;
}

/** Only a figure that the verdict rests on gets its colour. */
function measuredClass({ delta, significant, adjusted }: Finding): string {
  return changeClass(delta, significant && !adjusted);
}

function LikeForLike({ finding, unit }: { finding: Finding; unit: string }) {
  if (!finding.adjusted) return null;
  const { delta, significant } = judged(finding);
  return (
    <span
      class={changeClass(delta, significant)}
      title={`95% interval: ${describeInterval(finding.adjusted, unit)}`}
    >
      {formatChange(delta, unit)}
    </span>
  );
}

function Verdict(row: Change) {
  const { kind, moved } = row;
  const { delta, significant } = judged(row);
  if (kind === "none") return <span class="soft">{noFinding(row.low !== null)}</span>;
  const text = moved ? `${moved.how.replaceAll("_", " ")} ${moved.other}` : VERDICTS[kind];
  return (
    <span
      class={`badge verdict ${kind === "cause" ? changeClass(delta, significant) : ""}`}
      title={text}
    >
      {text}
    </span>
  );
}

function Changes({
  diff,
  search,
  linkTo,
}: {
  diff: Diff;
  search?: string;
  linkTo(name: string): string;
}) {
  const { unit } = diff;
  const rows = useMemo(() => {
    const matches = nameFilter(search ?? "");
    return diff.changes.filter((row) => matches(row.name));
  }, [diff, search]);
  const cut =
    diff.count > LISTED_CHANGES
      ? `, among the ${formatCount(LISTED_CHANGES)} that changed most`
      : "";
  if (rows.length === 0)
    return <Empty>No function {search ? `matches the search${cut}` : "was sampled"}.</Empty>;
  const mean = (title: string, key: (row: Change) => number): Column<Change> => ({
    title,
    kind: "number",
    key,
    cell: (row) => formatValue(key(row), unit),
  });
  const colored = (row: Change, text: string) => <span class={measuredClass(row)}>{text}</span>;
  const likeForLike: Column<Change> = {
    title: "Like for like",
    hint: "With renames, inlining and the mix of machines allowed for. The verdict rests on this.",
    kind: "number",
    key: (row) => judged(row).delta,
    cell: (row) => <LikeForLike finding={row} unit={unit} />,
  };
  const columns: Column<Change>[] = [
    nameColumn(linkTo),
    {
      title: "Verdict",
      hint: "Among many functions, some intervals miss zero by chance. A verdict allows for that.",
      cell: Verdict,
    },
    {
      title: "Of its",
      hint: "Its own time, or its total with what it calls",
      cell: (row) => <span class="soft">{row.measure}</span>,
    },
    mean("Base", (row) => row.base),
    mean("Candidate", (row) => row.candidate),
    {
      title: "Change",
      kind: "number",
      key: (row) => row.delta,
      cell: (row) => colored(row, formatChange(row.delta, unit)),
    },
    {
      title: "Relative",
      kind: "number",
      key: (row) => row.delta / (row.base || Number.MIN_VALUE),
      cell: (row) => colored(row, formatRelativeChange(row.delta, row.base)),
    },
    { title: "95% interval", kind: "number", cell: (row) => describeInterval(row, unit) },
    ...(diff.changes.some((row) => row.adjusted) ? [likeForLike] : []),
    {
      title: "",
      cell: (row, shown) => <Whisker estimate={judged(row)} reach={reachOf(shown.map(judged))} />,
    },
  ];
  return <Table columns={columns} rows={rows} pageSize={8} />;
}

function Totals({ diff }: { diff: Diff }) {
  const { total, unit, per } = diff;
  const causes = diff.changes.filter(({ kind }) => kind === "cause").length;
  return (
    <>
      <div class="stats">
        <Stat label={`Base, ${formatCount(diff.base.profiles, "profile")}`}>
          {formatValue(total.base, unit)}
        </Stat>
        <Stat label={`Candidate, ${formatCount(diff.candidate.profiles, "profile")}`}>
          {formatValue(total.candidate, unit)}
        </Stat>
        <Stat label={`Change in ${diff.metric} per ${per}`}>
          <span class={measuredClass(total)}>
            {formatChange(total.delta, unit)} ({formatRelativeChange(total.delta, total.base)})
          </span>
        </Stat>
        <Stat label="95% interval">{describeInterval(total, unit)}</Stat>
        {total.adjusted && (
          <Stat label="Like for like">
            <LikeForLike finding={total} unit={unit} />
          </Stat>
        )}
        <Stat label="Found">
          {diff.enough_data ? formatCount(causes, "cause") : "not enough data"}
        </Stat>
      </div>
      <Notes notes={diff.notes} />
    </>
  );
}

function DiffGraph({ diff, linkTo }: { diff: Diff; linkTo(name: string): string }) {
  const look = useMemo(() => diff.flamegraph && diffLook(diff.flamegraph, diff), [diff]);
  if (!look) return <Empty>Neither side has samples.</Empty>;
  return <FlameGraph look={look} pruned functionLink={linkTo} />;
}

export function Compare() {
  const { q, from, until, base, base_from, base_until, search } = useRoute().parameters;
  const { scope, summary, measure } = useSelection(collectorsMetric);
  useDefaultBase(scope, base);
  // Each side shows its own range, whereas the API would give the base the candidate's.
  const baseRange = {
    base_from: base_from ?? (from && EARLIEST),
    base_until: base_until ?? (until && LATEST),
  };
  const query = useQuery(
    "diff",
    scope && base !== undefined
      ? { ...scope, base, ...baseRange, limit: LISTED_CHANGES, nodes: FLAME_NODES }
      : undefined,
  );
  const linkTo = functionLink(scope);

  const changeBase = (changes: Scope) => {
    const next = { q: base, from: base_from, until: base_until, ...changes };
    change({ base: next.q, base_from: next.from, base_until: next.until, zoom: undefined });
  };
  const swap = () =>
    change({
      base: q,
      base_from: from,
      base_until: until,
      q: base,
      from: base_from,
      until: base_until,
    });
  const tools = (
    <>
      <FlameSearch />
      <MetricPicker metric={measure.metric} summary={summary.data} onChange={change} />
      <button type="button" onClick={swap}>
        <Icon shape="swap" /> Swap sides
      </button>
    </>
  );
  const same = base === q && base_from === from && base_until === until;
  return (
    <>
      <fieldset class="side" aria-label="Base">
        <b>Base</b>
        <SelectionBar
          scope={{ q: base, from: base_from, until: base_until }}
          onChange={changeBase}
        />
      </fieldset>
      <fieldset class="side" aria-label="Candidate">
        <b>Candidate</b>
        <SelectionBar
          scope={{ q, from, until }}
          onChange={(changes) => change({ ...changes, zoom: undefined })}
        />
      </fieldset>
      <Panel
        title="What changed"
        subtitle="causes first; verdicts allow for testing many functions at once"
        tools={tools}
      >
        {same && current(query) && (
          <Notes
            notes={[
              "Both sides are the same. Pick another version, label or time for one of them.",
            ]}
          />
        )}
        <Loaded query={query}>
          {(diff) =>
            emptySide(diff) ? (
              <Empty>
                No profile matches {emptySide(diff)}. Widen the time range, or lift a filter.
              </Empty>
            ) : (
              <>
                <Totals diff={diff} />
                <Changes diff={diff} search={search} linkTo={linkTo} />
              </>
            )
          }
        </Loaded>
      </Panel>
      {!query.error && !(query.data && emptySide(query.data)) && (
        <Panel
          title="Differential flame graph"
          subtitle="a frame is as wide as its two sides together"
          class="tall"
        >
          <Loaded query={query}>{(diff) => <DiffGraph diff={diff} linkTo={linkTo} />}</Loaded>
        </Panel>
      )}
    </>
  );
}
