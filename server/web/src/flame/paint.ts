// Draws the part of a tree that is in view. The work depends on the canvas, not on the tree's size.
import { beginFrame, drawLabel, MIN_LABEL_WIDTH, type Size } from "../core/canvas";
import type { Palette } from "../core/palette";
import { holdsMatch, type Matches } from "./search";
import { type FlameTree, nameOf, ROOT } from "./tree";

export const ROW_HEIGHT = 19;
const BOX_HEIGHT = ROW_HEIGHT - 1;
/** Narrower frames are drawn as one block with their later siblings, which are narrower still. */
const MIN_BOX_WIDTH = 2;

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

/** The left and right of a node on the canvas, cut to its edges. */
export function edgesOf({ tree, size }: Scene, span: Span, node: number): [number, number] {
  const scale = size.width / span.length;
  const left = (tree.start[node] - span.start) * scale;
  return [Math.max(left, 0), Math.min(left + tree.total[node] * scale, size.width)];
}

/** Boxes gathered by colour, since setting one costs more than filling a box. */
class Boxes {
  private readonly byColor = new Map<string, number[]>();

  add(color: string, left: number, right: number, y: number): void {
    const x = Math.round(left);
    const boxes = this.byColor.get(color) ?? [];
    if (boxes.push(x, y, Math.max(Math.round(right) - x, 1)) === 3) this.byColor.set(color, boxes);
  }

  fill(context: CanvasRenderingContext2D): void {
    for (const [color, boxes] of this.byColor) {
      context.fillStyle = color;
      for (let at = 0; at < boxes.length; at += 3) {
        context.fillRect(boxes[at], boxes[at + 1], boxes[at + 2], BOX_HEIGHT);
      }
    }
  }
}

function isFaint({ tree, focus, matches }: Scene, node: number): boolean {
  return matches ? !holdsMatch(matches, node) : tree.depth[node] < tree.depth[focus];
}

function addBox(
  scene: Scene,
  boxes: Boxes,
  node: number,
  left: number,
  right: number,
  y: number,
): void {
  const { palette, coloring } = scene;
  if (isFaint(scene, node)) {
    boxes.add(palette.faint, left, right, y);
  } else if (scene.matches) {
    boxes.add(palette.match, left, right, y);
  } else {
    const [share, color] = coloring.overlay?.(node) ?? [0, ""];
    const split = Math.round(right - share * (right - left));
    if (split > Math.round(left) || share === 0) boxes.add(coloring.fill(node), left, split, y);
    if (share > 0 && split < Math.round(right)) boxes.add(color, split, right, y);
  }
}

/** Stands for a node and its later siblings. Returns the row after them. */
function addSlivers(scene: Scene, boxes: Boxes, span: Span, node: number, y: number): number {
  const { tree, matches, palette, size } = scene;
  const parent = tree.parent[node];
  const end = tree.start[parent] + tree.total[parent] - tree.self[parent];
  const [left] = edgesOf(scene, span, node);
  const right = Math.min(((end - span.start) * size.width) / span.length, size.width);
  const found = matches && holdsMatch(matches, node, tree.end[parent]);
  if (right - left >= 1 || found) boxes.add(palette.faint, left, right, y);
  if (found) boxes.add(palette.match, left, left + MIN_BOX_WIDTH, y);
  return tree.end[parent];
}

export function paintFlameGraph(
  canvas: HTMLCanvasElement,
  scene: Scene,
  span: Span,
  scrollTop: number,
): void {
  const { tree, size, palette } = scene;
  const context = beginFrame(canvas, size, palette.background);
  const leastTotal = (MIN_BOX_WIDTH * span.length) / size.width;
  const boxes = new Boxes();
  const labelled: number[] = [];
  const top = (node: number) => tree.depth[node] * ROW_HEIGHT - Math.round(scrollTop);

  for (let node = ROOT; node < tree.size; ) {
    const y = top(node);
    const [left, right] = edgesOf(scene, span, node);
    if (y >= size.height || left >= size.width - 0.01) {
      node = node === ROOT ? tree.size : tree.end[tree.parent[node]];
    } else if (right <= 0.01) {
      node = tree.end[node];
    } else if (tree.total[node] < leastTotal) {
      node = addSlivers(scene, boxes, span, node, y);
    } else {
      if (y > -ROW_HEIGHT) addBox(scene, boxes, node, left, right - 1, y);
      if (y > -ROW_HEIGHT && right - left >= MIN_LABEL_WIDTH) labelled.push(node);
      node++;
    }
  }
  boxes.fill(context);

  for (const faint of [false, true]) {
    context.fillStyle = faint ? palette.faintLabel : palette.label;
    for (const node of labelled.filter((each) => isFaint(scene, each) === faint)) {
      const [left, right] = edgesOf(scene, span, node);
      drawLabel(context, nameOf(tree, node), left, top(node) + ROW_HEIGHT / 2, right - left);
    }
  }
}
