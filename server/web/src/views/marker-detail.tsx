// The selected marker of a profile: what it is, what led to it, and what ran inside it.
import { useMemo } from "preact/hooks";
import { formatDuration, UNIT_TIME } from "../core/format";
import type { Query } from "../core/query";
import type { Flow, FlowMarker, Marker } from "../core/replies";
import { change, useRoute } from "../core/route";
import { FlameGraph } from "../flame/flame-graph";
import { plainLook } from "../flame/look";
import { sortedTree } from "../flame/reshape";
import { ROOT } from "../flame/tree";
import { Icon } from "../parts/icon";
import { Empty, Loaded, Notes, Panel } from "../parts/panel";
import { type Column, Table } from "../parts/table";
import { type Model, stackOf, threadOf } from "../timeline/model";
import { stacksWithin } from "../timeline/samples";
import { markerFacts, markerLink } from "../timeline/timeline";
import { processTitle, threadTitle } from "../timeline/tracks";

const STEP_COLUMNS: Column<FlowMarker>[] = [
  {
    title: "Critical path",
    kind: "wide",
    cell: (row) => <a href={markerLink(row.profile, row)}>{row.name}</a>,
  },
  {
    title: "Where",
    cell: (row) => (
      <span class="value">
        {processTitle(row.labels)} · {threadTitle(row.labels, row.thread)}
      </span>
    ),
  },
  { title: "After", kind: "number", cell: (row) => formatDuration(row.start) },
  { title: "Length", kind: "number", cell: (row) => formatDuration(row.end - row.start) },
];

export function FlowSteps({ query }: { query: Query<Flow> }) {
  return (
    <Panel
      title="Flow"
      subtitle={query.data && `${formatDuration(query.data.latency)} from end to end`}
    >
      <Loaded query={query}>
        {({ markers, critical_path, missing, notes }) => (
          <>
            <Notes
              notes={[
                ...new Set([
                  ...notes,
                  ...missing.map(
                    ({ end, marker }) =>
                      `The ${end} of ${markers[marker].name} is in no stored profile.`,
                  ),
                ]),
              ]}
            />
            <Table
              columns={STEP_COLUMNS}
              rows={critical_path.map((index) => markers[index])}
              pageSize={8}
            />
          </>
        )}
      </Loaded>
    </Panel>
  );
}

interface Props {
  model: Model;
  marker: Marker;
}

export function MarkerFacts({ model, marker }: Props) {
  const clear = () => change({ select: "", zoom: undefined });
  const tools = (
    <button type="button" class="quiet" onClick={clear}>
      <Icon shape="close" /> Deselect
    </button>
  );
  return (
    <Panel title="Selected marker" subtitle={<b class="value">{marker.name}</b>} tools={tools}>
      <dl class="facts">
        {markerFacts(marker).flatMap(([label, value]) => [
          <dt key={label}>{label}</dt>,
          <dd key={`${label} value`}>{value}</dd>,
        ])}
        {marker.node !== null && (
          <>
            <dt>Stack</dt>
            <dd>
              <pre>{stackOf(model.profile, marker.node).join("\n")}</pre>
            </dd>
          </>
        )}
      </dl>
    </Panel>
  );
}

export function InsideMarker({
  model,
  marker,
  functionLink,
}: Props & { functionLink(name: string): string }) {
  const { zoom, search } = useRoute().parameters;
  const look = useMemo(() => {
    const stacks = stacksWithin(model.profile, model.samples[threadOf(model, marker)], marker);
    return plainLook(sortedTree(model.profile.names, stacks), {
      metric: "wall",
      unit: UNIT_TIME,
      profiles: 1,
    });
  }, [model, marker]);
  if (!look.tree.total[ROOT])
    return <Empty>No sample of its thread fell inside this marker.</Empty>;
  return (
    <FlameGraph
      look={look}
      zoom={zoom}
      onZoom={(next) => change({ zoom: next })}
      search={search}
      functionLink={functionLink}
    />
  );
}
