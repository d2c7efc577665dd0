import { useMemo } from "preact/hooks";
import {
  formatChange,
  formatCount,
  formatDuration,
  formatLosses,
  formatMoment,
  formatValue,
} from "../core/format";
import { current, useQuery } from "../core/query";
import type { Difference, Profile } from "../core/replies";
import { link, useRoute } from "../core/route";
import { preferredMetric } from "../core/selection";
import { withLabels } from "../core/selector";
import { functionLink } from "../flame/live";
import { FlameSearch } from "../flame/tools";
import { Stat } from "../parts/controls";
import { Download } from "../parts/download";
import { nameColumn } from "../parts/function-table";
import { changeClass } from "../parts/interval";
import { LabelList } from "../parts/label-list";
import { Empty, Loaded, Notes, NothingFound, Panel } from "../parts/panel";
import { type Column, Table } from "../parts/table";
import { chooseMarker, flowOf, modelOf } from "../timeline/model";
import { useMovedTasks } from "../timeline/moved";
import { markerLink, Timeline } from "../timeline/timeline";
import { type AnyMarker, lateness, placeFlow } from "../timeline/tracks";
import { FlowSteps, MarkerFacts } from "./marker-detail";
import { ProfileFlameGraph } from "./profile-flame";

function Heading({ profile }: { profile: Profile }) {
  const { id, labels, metrics } = profile;
  const times = {
    Length: profile.duration,
    Startup: profile.startup,
    CPU: metrics.cpu,
    Blocked: metrics.blocked,
    Idle: metrics.idle,
  };
  const losses = formatLosses(profile.losses);
  return (
    <section class="panel heading">
      <header>
        <h1 class="value">{[labels.product ?? "Profile", labels.version].join(" ")}</h1>
        <span class="subtitle">{formatMoment(profile.time)}</span>
        <LabelList labels={labels} except={["product", "version"]} />
        <div class="tools">
          {labels.run && (
            <a href={link("profiles", { q: withLabels("", { run: labels.run }) })}>
              More of this run
            </a>
          )}
          {labels.install && (
            <a href={link("profiles", { q: withLabels("", { install: labels.install }) })}>
              More of this install
            </a>
          )}
          <Download parameters={{ profile: id }} />
        </div>
      </header>
      <div class="stats">
        {Object.entries(times).map(
          ([label, time]) =>
            !!time && (
              <Stat key={label} label={label}>
                {formatDuration(time)}
              </Stat>
            ),
        )}
        <Stat label="Samples">{formatCount(metrics.samples ?? 0)}</Stat>
        <Stat label="Threads">{formatCount(profile.threads.length)}</Stat>
      </div>
      {losses && <Notes notes={[`The reporter counted losses: ${losses}.`]} />}
    </section>
  );
}

function LateTasks({ late, profile }: { late: AnyMarker[]; profile: Profile }) {
  const time = (title: string, key: (row: AnyMarker) => number): Column<AnyMarker> => ({
    title,
    kind: "number",
    key,
    cell: (row) => formatDuration(key(row)),
  });
  const columns: Column<AnyMarker>[] = [
    {
      title: "Task",
      kind: "wide",
      cell: (row) => <a href={markerLink(profile.id, row)}>{row.name}</a>,
    },
    time("Start", (row) => row.start),
    time("Length", (row) => row.end - row.start),
    time("Budget", (row) => row.budget),
    time("Late by", lateness),
  ];
  return (
    <Panel title="Late tasks" subtitle={formatCount(late.length)}>
      <Table columns={columns} rows={late} order="-Late by" pageSize={6} />
    </Panel>
  );
}

function Peers({ id, metric }: { id: string; metric?: string }) {
  const query = useQuery("peers/", metric === undefined ? undefined : { metric }, id);
  return (
    <Panel
      title="Against its peers"
      subtitle={
        query.data &&
        `${formatCount(query.data.profiles, "profile")} of the same version, process and trigger`
      }
    >
      <Loaded query={query}>
        {(reply) => {
          const { differences, unit, selector } = reply;
          const rows = differences.filter((row) => row.significant);
          if (rows.length === 0)
            return (
              <NothingFound reply={reply}>
                This profile is typical: no function stands out.
              </NothingFound>
            );
          const columns: Column<Difference>[] = [
            nameColumn(functionLink({ q: selector, metric })),
            { title: "Here", kind: "number", cell: (row) => formatValue(row.value, unit) },
            { title: "Typical", kind: "number", cell: (row) => formatValue(row.typical, unit) },
            {
              title: "Difference",
              kind: "number",
              cell: (row) => (
                <b class={changeClass(row.delta, true)}>{formatChange(row.delta, unit)}</b>
              ),
            },
          ];
          return <Table columns={columns} rows={rows} pageSize={6} />;
        }}
      </Loaded>
    </Panel>
  );
}

function Details({ profile }: { profile: Profile }) {
  const { select } = useRoute().parameters;
  const { id, labels } = profile;
  const model = useMemo(() => modelOf(profile), [profile]);
  const selected = useMemo(() => chooseMarker(model, select), [model, select]);
  const flowId = useMemo(() => selected && flowOf(model, selected), [selected]);
  const flowQuery = useQuery("flows/", flowId ? {} : undefined, flowId);
  const flow = useMemo(() => placeFlow(profile, current(flowQuery)), [profile, current(flowQuery)]);

  const moved = useMovedTasks(profile);
  const late = useMemo(() => [...model.late, ...moved], [model, moved]);

  const summary = useQuery("totals", { profile: id }).data;
  const metric = summary && preferredMetric(summary);
  const linkTo = functionLink({
    q: withLabels("", {
      product: labels.product,
      version: labels.version,
      trigger: labels.trigger,
    }),
  });
  return (
    <>
      <Heading profile={profile} />
      <Panel title="Timeline" tools={<FlameSearch />}>
        {model.tracks.length ? (
          <Timeline
            model={model}
            selected={selected}
            flow={flow}
            moved={moved}
            functionLink={linkTo}
          />
        ) : (
          <Empty>This profile says how much, but not when: its samples have no times.</Empty>
        )}
      </Panel>
      <div class="columns">
        {selected && <MarkerFacts model={model} marker={selected} />}
        {flowId && <FlowSteps query={flowQuery} />}
        {late.length > 0 && <LateTasks late={late} profile={profile} />}
        <Peers id={id} metric={metric} />
      </div>
      <ProfileFlameGraph
        model={model}
        selected={selected}
        summary={summary}
        functionLink={linkTo}
      />
    </>
  );
}

export function ProfileView() {
  const { id = "" } = useRoute().parameters;
  const query = useQuery("profiles/", {}, id);
  return (
    <Loaded query={query}>
      {(profile) => (
        <div class="stack">
          <Details profile={profile} />
        </div>
      )}
    </Loaded>
  );
}
