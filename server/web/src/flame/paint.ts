// Draws the part of a tree that is in view. The work depends on the canvas, not on the tree's size.
import { beginFrame, drawLabel, MIN_LABEL_WIDTH, type Size } from "../core/canvas";
import type { Palette } from "../core/palette";
import { holdsMatch, type Matches } from "./search";
import { type FlameTree, findChild, NO_NODE, nameOf, ROOT } from "./tree";

export const ROW_HEIGHT = 19;
const BOX_HEIGHT = ROW_HEIGHT - 1;
/** Siblings are sorted, so after one that is narrower than this, all are. */
const MIN_BOX_WIDTH = 2;
const MIN_REMAINDER_LABEL_WIDTH = 120;
/** Rounding may leave this much of a neighbour on the canvas. */
const SLACK = 0.01;

export interface Coloring {
  fill(node: number): string;
  /** A second colour, for this share of the box at its right. */
  overlay?(node: number): [share: number, color: string];
}

/** The stretch of the graph that fills the width, in the unit of the tree's totals. */
export interface Span {
  start: number;
  length: number;
}

export interface Scene {
  tree: FlameTree;
  focus: number;
  size: Size;
  palette: Palette;
  coloring: Coloring;
  matches?: Matches;
}

export function spanOf(tree: FlameTree, node: number): Span {
  return { start: tree.start[node], length: tree.total[node] || 1 };
}

function edgesBetween({ size }: Scene, span: Span, start: number, end: number): [number, number] {
  const scale = size.width / span.length;
  return [
    Math.max((start - span.start) * scale, 0),
    Math.min((end - span.start) * scale, size.width),
  ];
}

/** The left and right of a node on the canvas, cut to its edges. */
export function edgesOf(scene: Scene, span: Span, node: number): [number, number] {
  const { start, total } = scene.tree;
  return edgesBetween(scene, span, start[node], start[node] + total[node]);
}

function isNarrow({ tree, size }: Scene, span: Span, node: number): boolean {
  return tree.total[node] * size.width < MIN_BOX_WIDTH * span.length;
}

/** Boxes gathered by colour, since setting one costs more than filling a box. */
class Drawing {
  private readonly boxes = new Map<string, number[]>();
  private readonly labels: {
    color: string;
    text: string;
    left: number;
    right: number;
    y: number;
  }[] = [];

  /** Boxes of the `lowest` colour lie under all others. */
  constructor(lowest: string) {
    this.boxes.set(lowest, []);
  }

  addBox(color: string, left: number, right: number, y: number): void {
    const x = Math.round(left);
    if (!this.boxes.has(color)) this.boxes.set(color, []);
    this.boxes.get(color)?.push(x, y, Math.max(Math.round(right) - x, 1));
  }

  addLabel(color: string, text: string, left: number, right: number, y: number): void {
    if (right - left >= MIN_LABEL_WIDTH) this.labels.push({ color, text, left, right, y });
  }

  draw(context: CanvasRenderingContext2D): void {
    for (const [color, boxes] of this.boxes) {
      context.fillStyle = color;
      for (let at = 0; at < boxes.length; at += 3) {
        context.fillRect(boxes[at], boxes[at + 1], boxes[at + 2], BOX_HEIGHT);
      }
    }
    for (const { color, text, left, right, y } of this.labels) {
      context.fillStyle = color;
      drawLabel(context, text, left, y + ROW_HEIGHT / 2, right - left);
    }
  }
}

function addFrame(
  scene: Scene,
  drawing: Drawing,
  node: number,
  left: number,
  right: number,
  y: number,
): void {
  const { tree, focus, matches, palette, coloring } = scene;
  const faint = matches ? !holdsMatch(matches, node) : tree.depth[node] < tree.depth[focus];
  drawing.addLabel(faint ? palette.faintLabel : palette.label, nameOf(tree, node), left, right, y);
  if (faint || matches) {
    drawing.addBox(faint ? palette.faint : palette.match, left, right, y);
    return;
  }
  const [share, color] = coloring.overlay?.(node) ?? [0, ""];
  const split = right - share * (right - left);
  const overlaid = share > 0.5 || Math.round(split) < Math.round(right);
  if (!overlaid || Math.round(split) > Math.round(left))
    drawing.addBox(coloring.fill(node), left, split, y);
  if (overlaid) drawing.addBox(color, split, right, y);
}

/**
 * One block for the children that are too narrow to draw or were pruned, which keeps their time
 * from looking like the node's own. A search still marks its matches there.
 */
function addRemainder(scene: Scene, drawing: Drawing, span: Span, node: number, y: number): void {
  const { tree, matches, palette } = scene;
  const first = findChild(tree, node, (child) => isNarrow(scene, span, child));
  const start = first === NO_NODE ? tree.start[node] + tree.filled[node] : tree.start[first];
  const end = tree.start[node] + tree.total[node] - tree.self[node];
  const [left, right] = edgesBetween(scene, span, start, end);
  if (right - left >= 1) drawing.addBox(palette.faint, left, right - 1, y);
  if (!matches) {
    if (right - left >= MIN_REMAINDER_LABEL_WIDTH) {
      drawing.addLabel(palette.faintLabel, "narrower frames", left, right, y);
    }
    return;
  }
  let marked = 0;
  for (let child = first; child !== NO_NODE && child < tree.end[node]; child = tree.end[child]) {
    const [x] = edgesOf(scene, span, child);
    if (x >= marked && holdsMatch(matches, child, tree.end[child])) {
      marked = x + MIN_BOX_WIDTH;
      drawing.addBox(palette.match, x, marked, y);
    }
  }
}

export function paintFlameGraph(
  canvas: HTMLCanvasElement,
  scene: Scene,
  span: Span,
  scrollTop: number,
): void {
  const { tree, size, palette } = scene;
  const drawing = new Drawing(palette.faint);
  for (let node = ROOT; node < tree.size; ) {
    const y = tree.depth[node] * ROW_HEIGHT - Math.round(scrollTop);
    const [left, right] = edgesOf(scene, span, node);
    if (y >= size.height || left >= size.width - SLACK || isNarrow(scene, span, node)) {
      node = node === ROOT ? tree.size : tree.end[tree.parent[node]];
    } else if (right <= SLACK) {
      node = tree.end[node];
    } else {
      if (y > -ROW_HEIGHT) addFrame(scene, drawing, node, left, right - 1, y);
      if (y > -2 * ROW_HEIGHT) addRemainder(scene, drawing, span, node, y + ROW_HEIGHT);
      node++;
    }
  }
  drawing.draw(beginFrame(canvas, size, palette.background));
}
