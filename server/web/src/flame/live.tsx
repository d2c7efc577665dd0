// A flame graph of the collector's data, which fetches finer detail as it is zoomed.
import type { ComponentChildren } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { ApiError } from "../core/api";
import { current, type Query, useQuery } from "../core/query";
import type { FlameReply } from "../core/replies";
import { link, linkWith, type Parameters, useRoute } from "../core/route";
import type { Scope } from "../core/selection";
import { Empty, Loaded } from "../parts/panel";
import { FlameGraph } from "./flame-graph";
import { type Measure, plainLook } from "./look";
import { type FlameTree, follow, layOut, type Path, pathFromText, ROOT } from "./tree";

const NOT_FOUND = 404;
/** Proxies commonly refuse an address over 8 KB. A deeper zoom draws on the detail at this depth. */
const MAX_PATH_STEPS = 500;
/** At two pixels each, on a wide screen. */
const MOST_FRAMES_ACROSS = 1280;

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

interface Detail {
  tree: FlameTree;
  /** No frame that was pruned is larger than this; 0 if none was. */
  grain: number;
}

const details = new WeakMap<FlameReply, Detail>();

function detailOf(reply: FlameReply): Detail {
  const known = details.get(reply);
  if (known) return known;
  const tree = treeOf(reply);
  let [shown, smallest] = [0, Infinity];
  for (let node = ROOT; node < tree.size; node++) {
    shown += tree.self[node];
    smallest = Math.min(smallest, tree.total[node]);
  }
  const detail = { tree, grain: shown < tree.total[ROOT] ? smallest : 0 };
  details.set(reply, detail);
  return detail;
}

/** Whether all that the reply lacks under this path would be too narrow to draw. */
function suffices(reply: FlameReply, path: Path): boolean {
  const { tree, grain } = detailOf(reply);
  const node = follow(tree, path);
  return (
    tree.depth[node] === path.length &&
    node >= reply.ancestors.name.length &&
    grain * MOST_FRAMES_ACROSS <= tree.total[node]
  );
}

export function useFlameQuery(scope: Scope | undefined, reshaping: Parameters): Query<FlameReply> {
  const { zoom, nodes } = useRoute().parameters;
  const asked = scope && { ...scope, ...reshaping, limit: nodes };
  const question = JSON.stringify(asked);
  const last = useRef<{ question: string; path: Path; reply: FlameReply }>();
  const held = last.current?.question === question ? last.current : undefined;
  const wanted = pathFromText(zoom).slice(0, MAX_PATH_STEPS);
  const path = held && suffices(held.reply, wanted) ? held.path : wanted;
  const query = useQuery(
    "flamegraph",
    asked && { ...asked, path: path.length > 0 ? JSON.stringify(path) : undefined },
  );
  const reply = current(query);
  if (reply) last.current = { question, path, reply };
  return query;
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
  const { tree, grain } = detailOf(reply);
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
      pruned={grain > 0}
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
