import { useEffect, useState } from "preact/hooks";
import { formatCount, formatShare, formatValue } from "../core/format";
import { listedName } from "../core/names";
import { current, useQuery } from "../core/query";
import type { Landmark } from "../core/replies";
import { amend, change, linkWith, useRoute } from "../core/route";
import { type Scope, type Selection, scopeOf, useSelection } from "../core/selection";
import { functionLink, LiveFlameGraph, useFlameQuery } from "../flame/live";
import { FlameDirection, FlameSearch } from "../flame/tools";
import { Choice } from "../parts/controls";
import { Download } from "../parts/download";
import { FunctionTable } from "../parts/function-table";
import { History } from "../parts/history";
import { Icon } from "../parts/icon";
import { IdleNote } from "../parts/idle-note";
import { Empty, Loaded, Panel } from "../parts/panel";
import { MetricPicker, SelectionBar } from "../parts/selection-bar";
import { Table } from "../parts/table";
import { Welcome } from "./welcome";

const LISTED_FUNCTIONS = 2000;
const GROUPINGS = [
  [undefined, "Functions"],
  ["module", "Modules"],
] as const;

/** A zoom belongs to the tree that it was made in. */
function changeScope(changes: Scope): void {
  change({ ...changes, zoom: undefined });
}

function describe({ summary, measure }: Selection): string | undefined {
  const measured = summary.data?.metrics[measure.metric];
  if (!measured) return undefined;
  const amount = `${formatValue(measured.total, measured.unit)} ${measure.metric}`;
  const triggers = Object.keys(measured.triggers);
  const mix = triggers.length > 1 ? `, mixing the triggers ${triggers.join(", ")}` : "";
  return `${amount} ${measured.gauge ? "on average over" : "in"} ${formatCount(measured.profiles, "profile")}${mix}`;
}

function Functions({ scope }: { scope?: Scope }) {
  const { focus, by, search, order = "-Self" } = useRoute().parameters;
  const sort = order === "-Total" ? "total" : "self";
  // A search, or an order by name or from the small end, must see every function.
  const limit = !search && ["-Self", "-Total"].includes(order) ? LISTED_FUNCTIONS : 0;
  const query = useQuery("functions", scope && { ...scope, focus, by, sort, limit });
  const { count = 0, functions: listed = [] } = query.data ?? {};
  const cut = count > listed.length ? `the largest ${formatCount(listed.length)} of ` : "";
  return (
    <Panel title={by ? "Modules" : "Functions"} subtitle={count > 0 && cut + formatCount(count)}>
      <Loaded query={query}>
        {({ functions, total, unit }) => (
          <FunctionTable
            rows={functions}
            total={total}
            unit={unit}
            search={search}
            order={order}
            onOrder={(next) => amend({ order: next })}
            functionLink={by ? undefined : functionLink(scope)}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function LandmarkLink({ name, branches }: Landmark) {
  return (
    <a
      class="code"
      title={`${name}\ndivides among ${branches.map((branch) => branch.name).join(", ")}`}
      href={linkWith({ focus: name, zoom: undefined, invert: undefined, by: undefined })}
      onClick={() => scrollTo(0, 0)}
    >
      {listedName(name)}
    </a>
  );
}

function Landmarks({ scope }: { scope?: Scope }) {
  const query = useQuery("landmarks", scope);
  return (
    <Panel title="Landmarks" subtitle="where time divides: pick one to jump in">
      <Loaded query={query}>
        {({ landmarks, profiles, unit }) =>
          landmarks.length ? (
            <Table
              rows={landmarks}
              columns={[
                { title: "Function", kind: "wide", cell: LandmarkLink },
                {
                  title: "Under it",
                  hint: "In the profiles where it divides its time",
                  kind: "number",
                  key: (row) => row.value,
                  cell: (row) => formatValue(row.value, unit),
                },
                {
                  title: "Divides in",
                  hint: "The share of profiles where it does",
                  kind: "number",
                  key: (row) => row.profiles,
                  cell: (row) => formatShare(row.profiles, profiles),
                },
              ]}
            />
          ) : (
            <Empty>No function here divides its time among several callees.</Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}

export function Explore() {
  const route = useRoute();
  const { focus, invert, by } = route.parameters;
  const selection = useSelection();
  const { scope, summary, measure } = selection;
  const flame = useFlameQuery(scope, { focus, invert, by });
  // A selection's flame graph comes first: the lesser answers would slow the collector down.
  const asked = JSON.stringify(scope);
  const [drawn, setDrawn] = useState<string>();
  useEffect(() => {
    if (!flame.loading) setDrawn(asked);
  }, [flame.loading, asked]);
  const later = drawn === asked ? scope : undefined;
  if (summary.data?.profiles === 0 && !Object.values(scopeOf(route)).some(Boolean))
    return <Welcome />;

  const tools = (
    <>
      <FlameSearch />
      <FlameDirection />
      <Choice
        label="Frames"
        options={GROUPINGS}
        value={by}
        onChange={(next) => change({ by: next, zoom: undefined })}
      />
      <Download parameters={{ ...scope, focus, invert, by }} />
    </>
  );
  const focusChip = focus && (
    <button
      type="button"
      class="chip"
      title="Show the whole graph"
      onClick={() => change({ focus: undefined, zoom: undefined })}
    >
      <span class="name">{invert ? "callers of" : "under"}</span> <span class="value">{focus}</span>{" "}
      <Icon shape="close" />
    </button>
  );
  return (
    <>
      <SelectionBar scope={scopeOf(route)} onChange={changeScope} summing>
        <MetricPicker metric={measure.metric} summary={summary.data} onChange={changeScope} />
      </SelectionBar>
      <div class="explore">
        <div class="stack">
          <History
            title="Over time"
            subtitle={describe(selection)}
            selection={selection}
            waiting={!later}
          />
          <Panel title="Flame graph" subtitle={focusChip} tools={tools} class="tall">
            <LiveFlameGraph
              query={flame}
              scope={scope}
              measure={measure}
              note={<IdleNote summary={current(summary)} scope={scope} />}
            />
          </Panel>
        </div>
        <div class="explore-lists">
          <Functions scope={later} />
          <Landmarks scope={later} />
        </div>
      </div>
    </>
  );
}
