// The flame graph's canvas, with what changes from frame to frame: zoom, scrolling and hovering.
import { edgesOf, paintFlameGraph, ROW_HEIGHT, type Scene, type Span, spanOf } from "./paint";
import { follow, NO_NODE, nodeAt, pathOf, ROOT, trunkDepth } from "./tree";

const ZOOM_MS = 180;
/** How many callers stay in view above the frame zoomed to, or the first fork. */
const ROWS_ABOVE_FOCUS = 3;

const prefersStillness = matchMedia("(prefers-reduced-motion: reduce)");

/** Scrolls past a trunk of this depth, if it would fill half of the view. */
export function skipTrunk(scroller: HTMLElement, depth: number): void {
  const long = depth * ROW_HEIGHT > scroller.clientHeight / 2;
  scroller.scrollTop = long ? (depth - ROWS_ABOVE_FOCUS) * ROW_HEIGHT : 0;
}

export class Stage {
  private scene?: Scene;
  /** Where a zoom began, in widths of the focus, so that it outlasts the arrival of a finer tree. */
  private zoom?: { from: Span; time: number };
  private frameRequest = 0;

  constructor(
    private readonly scroller: HTMLElement,
    private readonly canvas: HTMLCanvasElement,
  ) {}

  show(scene: Scene): void {
    const old = this.scene;
    const { tree, focus } = scene;
    const oldFocus = old && follow(tree, pathOf(old.tree, old.focus));
    if (!old && focus === ROOT) {
      skipTrunk(this.scroller, trunkDepth(tree));
    } else if (oldFocus !== focus) {
      this.scroller.scrollTop = (tree.depth[focus] - ROWS_ABOVE_FOCUS) * ROW_HEIGHT;
    }
    if (oldFocus !== undefined && oldFocus !== focus && !prefersStillness.matches) {
      const [from, to] = [spanOf(tree, oldFocus), spanOf(tree, focus)];
      this.zoom = {
        from: { start: (from.start - to.start) / to.length, length: from.length / to.length },
        time: performance.now(),
      };
    }
    this.scene = scene;
    this.paint();
  }

  readonly paint = (): void => {
    cancelAnimationFrame(this.frameRequest);
    if (!this.scene?.size.width) return;
    paintFlameGraph(this.canvas, this.scene, this.span(this.scene), this.scroller.scrollTop);
    if (this.zoom) this.frameRequest = requestAnimationFrame(this.paint);
  };

  close(): void {
    cancelAnimationFrame(this.frameRequest);
  }

  nodeUnder(event: MouseEvent): number {
    if (!this.scene) return NO_NODE;
    const bounds = this.canvas.getBoundingClientRect();
    const span = spanOf(this.scene.tree, this.scene.focus);
    const depth = Math.floor((event.clientY - bounds.top + this.scroller.scrollTop) / ROW_HEIGHT);
    const across = Math.max(event.clientX - bounds.left, 0) / bounds.width;
    return nodeAt(this.scene.tree, depth, span.start + across * span.length);
  }

  /** Lays an outline over a node, which spares the canvas a redraw. */
  outline(element: HTMLElement, node: number): void {
    element.hidden = node === NO_NODE;
    if (!this.scene || node === NO_NODE) return;
    const { tree, focus } = this.scene;
    const [left, right] = edgesOf(this.scene, spanOf(tree, focus), node);
    element.style.transform = `translate(${Math.round(left)}px, ${tree.depth[node] * ROW_HEIGHT}px)`;
    element.style.width = `${Math.max(Math.round(right - left) - 1, 2)}px`;
  }

  /** The width changes by the same factor in each instant, which the eye takes as steady. */
  private span({ tree, focus }: Scene): Span {
    const target = spanOf(tree, focus);
    const elapsed = this.zoom ? (performance.now() - this.zoom.time) / ZOOM_MS : 1;
    if (!this.zoom || elapsed >= 1) {
      this.zoom = undefined;
      return target;
    }
    const { from } = this.zoom;
    const remaining = (1 - elapsed) ** 2;
    const length = from.length ** remaining;
    const start = from.start * (from.length === 1 ? remaining : (length - 1) / (from.length - 1));
    return { start: target.start + start * target.length, length: length * target.length };
  }
}
