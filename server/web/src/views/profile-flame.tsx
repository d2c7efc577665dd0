// A profile's flame graph: of the selected marker, of the range zoomed to, or of all.
import { useMemo } from "preact/hooks";
import { formatDuration, UNIT_TIME } from "../core/format";
import type { Marker, Summary } from "../core/replies";
import { link, useRoute } from "../core/route";
import { measureOf, preferredMetric } from "../core/selection";
import { FlameGraph } from "../flame/flame-graph";
import { LiveFlameGraph, useFlameQuery } from "../flame/live";
import { plainLook } from "../flame/look";
import { sortedTree } from "../flame/reshape";
import { ROOT } from "../flame/tree";
import { IdleNote } from "../parts/idle-note";
import { Empty, Panel } from "../parts/panel";
import { chooseTrack, type Model, rangeFromText, threadOf } from "../timeline/model";
import { type Range, stacksWithin } from "../timeline/samples";

interface Props {
  model: Model;
  selected?: Marker;
  summary?: Summary;
  functionLink(name: string): string;
}

interface Excerpt extends Range {
  thread: number;
  title: string;
}

function useExcerpt({ model, selected }: Props): Excerpt | undefined {
  const { select, thread, range } = useRoute().parameters;
  if (select && selected && !selected.instant)
    return { ...selected, thread: threadOf(model, selected), title: `inside ${selected.name}` };
  const zoomed = rangeFromText(range);
  const track = chooseTrack(model, thread, selected);
  if (!zoomed || !track || (zoomed.start <= model.whole.start && zoomed.end >= model.whole.end))
    return undefined;
  const title = `of ${track.title}, in the ${formatDuration(zoomed.end - zoomed.start)} shown`;
  return { ...zoomed, thread: track.thread ?? 0, title };
}

function ExcerptGraph({ model, excerpt, functionLink }: Props & { excerpt: Excerpt }) {
  const look = useMemo(() => {
    const stacks = stacksWithin(model.profile, model.samples[excerpt.thread], excerpt);
    const measure = { metric: "wall", unit: UNIT_TIME, profiles: 1 };
    return plainLook(sortedTree(model.profile.names, stacks), measure);
  }, [model, excerpt.thread, excerpt.start, excerpt.end]);
  if (!look.tree.total[ROOT])
    return <Empty>The thread was idle then, or no sample of it was taken.</Empty>;
  return <FlameGraph look={look} functionLink={functionLink} />;
}

function WholeGraph({ model, summary }: Props) {
  const scope = summary && { profile: model.profile.id, metric: preferredMetric(summary) };
  return (
    <LiveFlameGraph
      query={useFlameQuery(scope, {})}
      scope={scope}
      measure={measureOf(summary, scope?.metric ?? "")}
      note={<IdleNote summary={summary} scope={scope} />}
    />
  );
}

export function ProfileFlameGraph(props: Props) {
  const excerpt = useExcerpt(props);
  return (
    <Panel
      title="Flame graph"
      subtitle={<span class="value">{excerpt?.title ?? "of the whole profile"}</span>}
      tools={
        <a href={link("explore", { profile: props.model.profile.id })}>Explore this profile</a>
      }
      class="tall"
    >
      {excerpt ? <ExcerptGraph {...props} excerpt={excerpt} /> : <WholeGraph {...props} />}
    </Panel>
  );
}
