// What the collector otherwise does, for an offline report that holds its whole tree.
import type { FunctionRow } from "../core/replies";
import { type FlameTree, layOut, NO_NODE, type Nodes, ROOT } from "./tree";

/** Parents come before their children, in any order otherwise. `blocked` is a part of `self`. */
export type Stacks = Omit<Nodes, "total">;

export function sortedTree(names: string[], stacks: Stacks): FlameTree {
  const { parent, name, self } = stacks;
  const blocked = stacks.blocked && Float64Array.from(stacks.blocked);
  const total = Float64Array.from(self);
  const children: number[][] = [];
  for (let node = parent.length - 1; node > ROOT; node--) {
    if (total[node] === 0) continue;
    total[parent[node]] += total[node];
    if (blocked) blocked[parent[node]] += blocked[node];
    children[parent[node]] ??= [];
    children[parent[node]].push(node);
  }

  const order: number[] = [];
  const rows = new Int32Array(parent.length);
  const waiting = [ROOT];
  for (let node = waiting.pop(); node !== undefined; node = waiting.pop()) {
    rows[node] = order.push(node) - 1;
    for (const child of children[node]?.sort((a, b) => total[a] - total[b]) ?? [])
      waiting.push(child);
  }
  return layOut(names, {
    parent: order.map((node) => (node === ROOT ? NO_NODE : rows[parent[node]])),
    name: order.map((node) => name[node]),
    self: order.map((node) => self[node]),
    total: order.map((node) => total[node]),
    blocked: blocked && order.map((node) => blocked[node]),
  });
}

/**
 * Leaves become roots. The whole of such a tree can be a hundred times the size, so it branches
 * only along `zoomed` and where a node holds at least `least` of the innermost node zoomed to.
 */
export function invertedTree(
  tree: FlameTree,
  zoomed: (depth: number, name: string) => boolean,
  least: number,
): FlameTree {
  const nodes = {
    parent: [] as number[],
    name: [] as number[],
    self: [] as number[],
    total: [] as number[],
  };
  const stacks = Array.from({ length: tree.size }, (_, node) => node).filter(
    (node) => tree.self[node] > 0,
  );
  const reached = Int32Array.from({ length: tree.size }, (_, node) => node);
  const whole = tree.total[ROOT];
  const waiting = [
    { parent: NO_NODE, name: 0, depth: 0, stacks, total: whole, top: whole, onPath: true },
  ];

  for (let group = waiting.pop(); group; group = waiting.pop()) {
    const { depth, top } = group;
    const row = nodes.parent.push(group.parent) - 1;
    const callers = new Map<number, typeof group>();
    let self = 0;
    for (const stack of group.stacks) {
      const node = reached[stack];
      if (node === ROOT) {
        self += tree.self[stack];
        continue;
      }
      const name = tree.name[node];
      const caller = callers.get(name) ?? {
        parent: row,
        name,
        depth: depth + 1,
        stacks: [],
        total: 0,
        top,
        onPath: false,
      };
      callers.set(name, caller);
      caller.stacks.push(stack);
      caller.total += tree.self[stack];
      reached[stack] = tree.parent[node];
    }
    nodes.name.push(group.name);
    nodes.self.push(self);
    nodes.total.push(group.total);
    for (const caller of [...callers.values()].sort((a, b) => a.total - b.total)) {
      if (group.onPath && zoomed(depth, tree.names[caller.name])) {
        waiting.push({ ...caller, top: caller.total, onPath: true });
      } else if (caller.total >= least * top) {
        waiting.push(caller);
      }
    }
  }
  return layOut(tree.names, nodes);
}

/** A stack counts once in a function's total, however often it holds the function. */
export function functionRows(tree: FlameTree): FunctionRow[] {
  const rows = tree.names.map((name) => ({ name, self: 0, total: 0 }));
  const countedUntil = new Int32Array(rows.length);
  for (let node = ROOT + 1; node < tree.size; node++) {
    const name = tree.name[node];
    rows[name].self += tree.self[node];
    if (node >= countedUntil[name]) {
      rows[name].total += tree.total[node];
      countedUntil[name] = tree.end[node];
    }
  }
  return rows.filter((row) => row.total > 0);
}
