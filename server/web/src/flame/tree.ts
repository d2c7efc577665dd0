// A call tree laid out for drawing. Rows are in depth-first order, so a subtree is a run of rows.

/** Columns by node, parents before children. Row 0 is the root. */
export interface Nodes {
  parent: ArrayLike<number>;
  name: ArrayLike<number>;
  self: ArrayLike<number>;
  total: ArrayLike<number>;
  /** The part of the total that was spent waiting, where a metric mixes that with running. */
  blocked?: ArrayLike<number>;
}

export interface FlameTree extends Nodes {
  names: string[];
  size: number;
  depth: Int32Array;
  /** The row after the node's last descendant. */
  end: Int32Array;
  /** Where the node begins across the graph, in the unit of `total`. */
  start: Float64Array;
  /** The sum of its children's totals. What that and `self` leave of its total was pruned. */
  filled: Float64Array;
}

/** Names a node by the checksums of the names on the way to it: short enough for any link. */
export type Path = number[];

export const ROOT = 0;
export const NO_NODE = -1;
const TRUNK_SHARE = 0.95;

/** `nodes` must be in depth-first order. */
export function layOut(names: string[], nodes: Nodes): FlameTree {
  const { parent, total } = nodes;
  const size = parent.length;
  const depth = new Int32Array(size);
  const end = new Int32Array(size);
  const start = new Float64Array(size);
  const filled = new Float64Array(size);
  for (let node = 1; node < size; node++) {
    const above = parent[node];
    depth[node] = depth[above] + 1;
    start[node] = start[above] + filled[above];
    filled[above] += total[node];
  }
  for (let node = size - 1; node >= 0; node--) {
    end[node] ||= node + 1;
    if (node !== ROOT) end[parent[node]] ||= end[node];
  }
  return { ...nodes, names, size, depth, end, start, filled };
}

export function nameOf(tree: FlameTree, node: number): string {
  return node === ROOT ? "all" : tree.names[tree.name[node]];
}

export function findChild(
  tree: FlameTree,
  node: number,
  wanted: (child: number) => boolean,
): number {
  for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) {
    if (wanted(child)) return child;
  }
  return NO_NODE;
}

/** The node at this depth that covers a position across the graph. */
export function nodeAt(tree: FlameTree, depth: number, position: number): number {
  const reaches = (node: number) => position < tree.start[node] + tree.total[node];
  let node = ROOT;
  while (node !== NO_NODE && tree.depth[node] < depth) node = findChild(tree, node, reaches);
  return node;
}

/** The nearest node of the same depth, before (-1) or after (1), under `top`. */
export function neighbour(tree: FlameTree, top: number, node: number, direction: 1 | -1): number {
  for (let other = node + direction; other > top && other < tree.end[top]; other += direction) {
    if (tree.depth[other] === tree.depth[node]) return other;
  }
  return NO_NODE;
}

export function depthUnder(tree: FlameTree, top: number): number {
  let deepest = 0;
  for (let node = top; node < tree.end[top]; node++) deepest = Math.max(deepest, tree.depth[node]);
  return deepest;
}

/** The depth down to which nearly all time takes one path. */
export function trunkDepth({ size, total, depth }: FlameTree): number {
  let deepest = 0;
  for (let node = ROOT; node < size; node++) {
    if (total[node] >= TRUNK_SHARE * total[ROOT]) deepest = Math.max(deepest, depth[node]);
  }
  return deepest;
}

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});
const encoder = new TextEncoder();

/** The CRC-32 of a name, which the collector takes in its stead. */
export function checksum(name: string): number {
  let crc = -1;
  for (const byte of encoder.encode(name)) crc = CRC_TABLE[(crc ^ byte) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

export function pathOf(tree: FlameTree, node: number): Path {
  const path: Path = [];
  for (let step = node; step > ROOT; step = tree.parent[step])
    path.push(checksum(nameOf(tree, step)));
  return path.reverse();
}

/** The node at the path's end, or as far along it as the tree goes. */
export function follow(tree: FlameTree, path: Path): number {
  let node = ROOT;
  for (const step of path) {
    const child = findChild(tree, node, (each) => checksum(nameOf(tree, each)) === step);
    if (child === NO_NODE) break;
    node = child;
  }
  return node;
}

export function pathToText(path: Path): string | undefined {
  return path.map((step) => step.toString(36)).join(".") || undefined;
}

export function pathFromText(text: string | undefined): Path {
  return text ? text.split(".").map((step) => Number.parseInt(step, 36) >>> 0) : [];
}
