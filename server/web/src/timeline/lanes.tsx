// Tracks on a canvas, with their titles beside it.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useSize } from "../core/canvas";
import { palette } from "../core/palette";
import { useTheme } from "../core/theme";
import { skipTrunk } from "../flame/stage";
import { type Fact, hideTooltip, showTooltip } from "../parts/tooltip";
import { Painter, type Picture } from "./paint";
import type { Range } from "./samples";
import { type Box, firstEndingAfter, ROW_HEIGHT, type Row, type Track } from "./tracks";

export const TITLE_WIDTH = 190;
/** How near the pointer must be to a box that is too narrow to hit. */
const REACH_PIXELS = 3;
const MIN_DRAG_PIXELS = 5;
const ZOOM_PER_WHEEL_PIXEL = 1.004;

interface Props {
  picture: Picture;
  kind: string;
  /** How many rows at the top hardly change over time. */
  trunk?: number;
  title(track: Track): ComponentChildren;
  describe(box: Box, row: Row): [title: string, facts: Fact[]];
  onPick(box: Box | undefined, row: Row | undefined): void;
  /** A `step` is one that Back should undo. */
  onRange(range: Range, step: boolean): void;
}

export function scaled({ start, end }: Range, factor: number, pivot = (start + end) / 2): Range {
  return { start: pivot - (pivot - start) * factor, end: pivot + (end - pivot) * factor };
}

export function panned({ start, end }: Range, widths: number): Range {
  return { start: start + widths * (end - start), end: end + widths * (end - start) };
}

export function Lanes({ picture, kind, trunk = 0, title, describe, onPick, onRange }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const band = useRef<HTMLDivElement>(null);
  const pressedAt = useRef<number>();
  const outer = useSize(scroller);
  const theme = useTheme();
  const { range, tracks } = picture;
  const width = outer.width - TITLE_WIDTH;
  const pixel = (range.end - range.start) / width;
  const timeAt = (x: number) => range.start + Math.min(Math.max(x, 0), width) * pixel;

  const paint = () => {
    if (!canvas.current || width <= 0) return;
    new Painter(canvas.current, { width, height: outer.height }, palette(theme), picture).paint(
      scroller.current?.scrollTop ?? 0,
    );
  };
  useLayoutEffect(() => {
    if (scroller.current) skipTrunk(scroller.current, trunk);
  }, [trunk]);
  useLayoutEffect(() => {
    paint();
    return hideTooltip;
  });

  const under = (event: MouseEvent): [Box?, Row?] => {
    const y = event.offsetY + (scroller.current?.scrollTop ?? 0);
    const row = tracks
      .flatMap(({ rows }) => rows)
      .find(({ top }) => y >= top && y < top + ROW_HEIGHT);
    const time = timeAt(event.offsetX);
    const within = (reach: number) => {
      const box = row?.boxes[firstEndingAfter(row.boxes, time - reach)];
      return box && box.start <= time + reach ? box : undefined;
    };
    return [within(0) ?? within(REACH_PIXELS * pixel), row];
  };
  const dragged = ({ offsetX }: MouseEvent): [number, number] | undefined => {
    const from = pressedAt.current;
    if (from === undefined || Math.abs(offsetX - from) < MIN_DRAG_PIXELS) return undefined;
    return [Math.max(Math.min(from, offsetX), 0), Math.max(from, offsetX)];
  };
  const showBand = ([left, right] = [0, 0]) => {
    Object.assign(band.current?.style ?? {}, {
      left: `${TITLE_WIDTH + left}px`,
      width: `${right - left}px`,
    });
  };

  const onPointerDown = (event: PointerEvent) => {
    if (event.button !== 0) return;
    pressedAt.current = event.offsetX;
    canvas.current?.setPointerCapture(event.pointerId);
  };
  const onPointerMove = (event: PointerEvent) => {
    const [box, row] = under(event);
    showBand(dragged(event));
    if (box && row && !dragged(event)) showTooltip(event, ...describe(box, row));
    else hideTooltip();
  };
  const onPointerUp = (event: PointerEvent) => {
    const edges = dragged(event);
    const [box, row] = under(event);
    if (edges) onRange({ start: timeAt(edges[0]), end: timeAt(edges[1]) }, true);
    else if (pressedAt.current !== undefined) onPick(box, row);
    pressedAt.current = undefined;
    showBand();
  };
  const onWheel = (event: WheelEvent) => {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey)
      onRange(scaled(range, ZOOM_PER_WHEEL_PIXEL ** event.deltaY, timeAt(event.offsetX)), false);
    else if (sideways) onRange(panned(range, (event.deltaX || event.deltaY) / width), false);
    else return;
    event.preventDefault();
  };

  const last = tracks.at(-1);
  return (
    <div ref={scroller} class={`lanes ${kind}`} tabIndex={-1} onScroll={paint}>
      <div class="lanes-content" style={{ height: last ? last.top + last.height : 0 }}>
        <canvas
          ref={canvas}
          style={{ marginLeft: TITLE_WIDTH }}
          onPointerDown={onPointerDown}
          onPointerMove={onPointerMove}
          onPointerUp={onPointerUp}
          onPointerLeave={hideTooltip}
          onWheel={onWheel}
        />
        {tracks.map((track) => (
          <div
            key={track.top}
            class="track"
            style={{ top: track.top, height: track.height, width: TITLE_WIDTH }}
          >
            {title(track)}
          </div>
        ))}
        <div ref={band} class="band" />
      </div>
    </div>
  );
}
