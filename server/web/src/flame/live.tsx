// A flame graph of the collector's data, which fetches finer detail as it is zoomed.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { ApiError } from "../core/api";
import { type Query, useQuery } from "../core/query";
import type { FlameReply } from "../core/replies";
import { link, linkWith, type Parameters, useRoute } from "../core/route";
import type { Scope } from "../core/selection";
import { Empty, Loaded } from "../parts/panel";
import { FlameGraph } from "./flame-graph";
import { type Measure, plainLook } from "./look";
import { type FlameTree, layOut, pathFromText, ROOT } from "./tree";

const NOT_FOUND = 404;
/** Proxies commonly refuse an address over 8 KB. A deeper zoom draws on the detail at this depth. */
const MAX_PATH_STEPS = 500;

export function functionLink(scope: Scope | undefined): (name: string) => string {
  return (name) => link("function", { name, ...scope });
}

/** Puts the callers of the frame zoomed to above it. */
function treeOf({ names, nodes, ancestors }: FlameReply): FlameTree {
  const above = ancestors.name.length;
  if (above === 0) return layOut(names, nodes);
  return layOut(names, {
    parent: [
      ...ancestors.name.map((_, row) => row - 1),
      ...nodes.parent.map((parent) => parent + above),
    ],
    name: ancestors.name.concat(nodes.name),
    self: ancestors.self.concat(nodes.self),
    total: ancestors.total.concat(nodes.total),
    blocked: ancestors.blocked?.concat(nodes.blocked ?? []),
  });
}

function isPruned(tree: FlameTree): boolean {
  let shown = 0;
  for (let node = ROOT; node < tree.size; node++) shown += tree.self[node];
  return shown < tree.total[ROOT];
}

export function useFlameQuery(scope: Scope | undefined, reshaping: Parameters): Query<FlameReply> {
  const { parameters } = useRoute();
  const path =
    parameters.zoom && JSON.stringify(pathFromText(parameters.zoom).slice(0, MAX_PATH_STEPS));
  return useQuery("flamegraph", scope && { ...scope, ...reshaping, path, limit: parameters.nodes });
}

interface Props {
  query: Query<FlameReply>;
  scope: Scope | undefined;
  measure: Measure;
  note?: ComponentChildren;
}

function Drawn({ reply, scope, measure, note }: Props & { reply: FlameReply }) {
  const { parameters } = useRoute();
  const { metric, unit } = reply;
  const tree = useMemo(() => treeOf(reply), [reply]);
  const pruned = useMemo(() => isPruned(tree), [tree]);
  const look = useMemo(
    () => plainLook(tree, { metric, unit, profiles: measure.profiles }),
    [tree, measure.profiles],
  );
  const zoom = parameters.zoom;
  if (reply.profiles === 0)
    return <Empty>No profile matches. Widen the time range, or lift a filter.</Empty>;
  if (!tree.total[ROOT] && !zoom)
    return <Empty>Nothing here was sampled as {metric}. Try another metric.</Empty>;
  return (
    <FlameGraph
      look={look}
      pruned={pruned}
      functionLink={parameters.by ? undefined : functionLink(scope)}
      note={note}
    />
  );
}

export function LiveFlameGraph(props: Props) {
  const { error } = props.query;
  const { zoom } = useRoute().parameters;
  if (error instanceof ApiError && error.status === NOT_FOUND && zoom) {
    return (
      <Empty>
        The stack that was zoomed to is not in this selection.{" "}
        <a href={linkWith({ zoom: undefined })}>Show the whole graph.</a>
      </Empty>
    );
  }
  return <Loaded query={props.query}>{(reply) => <Drawn {...props} reply={reply} />}</Loaded>;
}
