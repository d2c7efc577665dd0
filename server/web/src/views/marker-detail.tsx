// The selected marker of a profile: what it is, and what led to it.
import { formatDuration } from "../core/format";
import type { Query } from "../core/query";
import type { Flow, FlowMarker, Marker } from "../core/replies";
import { change } from "../core/route";
import { Icon } from "../parts/icon";
import { Loaded, Notes, Panel } from "../parts/panel";
import { type Column, Table } from "../parts/table";
import { type Model, stackOf } from "../timeline/model";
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

export function MarkerFacts({ model, marker }: { model: Model; marker: Marker }) {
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
