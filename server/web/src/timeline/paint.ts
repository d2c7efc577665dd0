import { beginFrame, drawLabel, type Size } from "../core/canvas";
import { isPlaceholder, type Palette, shadeOf } from "../core/palette";
import { themeValue } from "../core/theme";
import type { Range, State, Stretch } from "./samples";
import {
  type AnyMarker,
  type Arrow,
  type Box,
  firstEndingAfter,
  isMarker,
  lastOfRun,
  lateness,
  ROW_HEIGHT,
  type Row,
  type Track,
} from "./tracks";

const BOX_HEIGHT = ROW_HEIGHT - 1;
const MIN_LATE_WIDTH = 3;
/** A frame that is interrupted for less than this is drawn in one piece, with room for its name. */
const BRIDGED_PIXELS = 1.5;
const INSTANT_RADIUS = 4;
/** More arrows than this hide what they point at; zooming in shows them. */
const MAX_ARROWS = 60;
const ARROW_HEAD = 5;

export interface Picture {
  tracks: Track[];
  range: Range;
  nameOf(box: Box): string;
  selected?: AnyMarker;
  /** For stacks: their thread's states, which colour the frames. */
  states?: Stretch[];
  matches?(name: string): boolean;
  arrows?: Arrow[];
  /** Those of the selected marker's flow. */
  strongArrows?: Arrow[];
}

export class Painter {
  private readonly context: CanvasRenderingContext2D;
  private readonly scale: number;
  private readonly colors = Object.fromEntries(
    ["running", "blocked", "idle", "marker", "late", "line", "text", "text-soft", "accent"].map(
      (name) => [name, themeValue(name)],
    ),
  );

  constructor(
    canvas: HTMLCanvasElement,
    private readonly size: Size,
    private readonly palette: Palette,
    private readonly picture: Picture,
  ) {
    this.context = beginFrame(canvas, size, palette.background);
    this.scale = size.width / (picture.range.end - picture.range.start);
  }

  paint(scrollTop: number): void {
    const { context, size, picture } = this;
    context.translate(0, -Math.round(scrollTop));
    for (const track of picture.tracks) {
      context.fillStyle = this.colors.line;
      context.fillRect(0, track.top, size.width, 1);
      for (const row of track.rows) {
        if (row.top + ROW_HEIGHT > scrollTop && row.top < scrollTop + size.height)
          this.paintRow(row);
      }
    }
    const { start, end } = picture.range;
    const inView = (picture.arrows ?? []).filter(
      ({ cause, effect }) => effect.start >= start && cause.start <= end,
    );
    if (inView.length <= MAX_ARROWS) this.paintArrows(inView, this.colors["text-soft"], 1);
    this.paintArrows(picture.strongArrows ?? [], this.colors.accent, 2);
    if (picture.selected) this.paintSelection(picture.selected);
  }

  /** Kept near the canvas, since far beyond it coordinates lose their precision. */
  private x(time: number): number {
    return Math.min(
      Math.max((time - this.picture.range.start) * this.scale, -ROW_HEIGHT),
      this.size.width + ROW_HEIGHT,
    );
  }

  private fillOf(box: Box, row: Row, state: State = "running"): string {
    const { palette, colors, picture } = this;
    if (isMarker(box)) return lateness(box) ? colors.late : colors.marker;
    if (row.states) return colors[box.state];
    const name = picture.nameOf(box);
    if (picture.matches) return picture.matches(name) ? palette.match : palette.faint;
    if (state === "idle") return colors.idle;
    return isPlaceholder(name) ? palette.neutral : palette[state][shadeOf(name)];
  }

  /** Colours the parts of a frame in which its thread was not running. */
  private paintWaits(box: Box, row: Row, left: number, right: number): void {
    const { states = [], range } = this.picture;
    const fills = {
      blocked: this.fillOf(box, row, "blocked"),
      idle: this.fillOf(box, row, "idle"),
    };
    for (
      let index = firstEndingAfter(states, Math.max(box.start, range.start));
      index < states.length;
      index++
    ) {
      const { start, end, state } = states[index];
      const from = Math.max(Math.round(this.x(start)), left);
      const to = Math.min(Math.round(this.x(end)), right);
      if (from >= right) break;
      if (state === "running" || to <= from) continue;
      this.context.fillStyle = fills[state];
      this.context.fillRect(from, row.top, to - from, BOX_HEIGHT);
    }
  }

  private paintRow(row: Row): void {
    const { boxes, top } = row;
    const { range } = this.picture;
    let covered = -Infinity;
    for (
      let index = firstEndingAfter(boxes, range.start);
      boxes[index]?.start <= range.end;
      index++
    ) {
      const box = boxes[index];
      if (!row.states) index = lastOfRun(boxes, index, BRIDGED_PIXELS / this.scale, range.end);
      const left = Math.max(Math.round(this.x(box.start)), covered);
      const right = Math.round(this.x(boxes[index].end));
      // Of many boxes in one pixel one is drawn, and a late task always is.
      if (isMarker(box) && lateness(box)) covered = Math.max(right, left + MIN_LATE_WIDTH);
      else if (right > covered) covered = Math.max(right, left + 1);
      else continue;
      this.context.fillStyle = this.fillOf(box, row);
      if (isMarker(box) && box.instant) this.paintInstant(left, top);
      else this.paintBox(box, row, left, covered - left);
    }
  }

  private paintBox(box: Box, row: Row, left: number, width: number): void {
    const { context, palette } = this;
    const fill = this.fillOf(box, row);
    const drawn = width > MIN_LATE_WIDTH && !row.states ? width - 1 : width;
    context.fillRect(left, row.top, drawn, BOX_HEIGHT);
    if (row.states) return;
    this.paintWaits(box, row, left, left + drawn);
    const late = isMarker(box) && lateness(box) > 0;
    context.fillStyle = late ? "#fff" : fill === palette.faint ? palette.faintLabel : palette.label;
    const start = Math.max(left, 0);
    drawLabel(
      context,
      this.picture.nameOf(box) + (late ? " (late)" : ""),
      start,
      row.top + ROW_HEIGHT / 2,
      left + width - start,
    );
  }

  private paintInstant(x: number, top: number): void {
    const { context } = this;
    const y = top + BOX_HEIGHT / 2;
    context.fillStyle = this.colors["text-soft"];
    context.beginPath();
    for (const [across, down] of [
      [0, -1],
      [1, 0],
      [0, 1],
      [-1, 0],
    ]) {
      context.lineTo(x + across * INSTANT_RADIUS, y + down * INSTANT_RADIUS);
    }
    context.fill();
  }

  private topOf(marker: AnyMarker): number | undefined {
    const holds = ({ boxes }: Row) => {
      for (
        let index = firstEndingAfter(boxes, marker.end);
        boxes[index]?.end === marker.end;
        index++
      ) {
        if (boxes[index] === marker) return true;
      }
      return false;
    };
    return this.picture.tracks.flatMap(({ rows }) => rows).find(holds)?.top;
  }

  private paintArrows(arrows: Arrow[], color: string, width: number): void {
    const { context } = this;
    Object.assign(context, { strokeStyle: color, fillStyle: color, lineWidth: width });
    for (const { cause, effect } of arrows) {
      const [from, to] = [this.topOf(cause), this.topOf(effect)];
      if (from === undefined || to === undefined) continue;
      const [x0, y0] = [
        this.x(Math.max(Math.min(cause.end, effect.start), cause.start)),
        from + BOX_HEIGHT / 2,
      ];
      const [x1, y1] = [this.x(effect.start), to + BOX_HEIGHT / 2];
      const bend = Math.max((x1 - x0) / 2, 2 * ARROW_HEAD);
      context.beginPath();
      context.moveTo(x0, y0);
      context.bezierCurveTo(x0 + bend, y0, x1 - bend, y1, x1 - ARROW_HEAD, y1);
      context.stroke();
      context.beginPath();
      context.arc(x0, y0, width + 1, 0, 2 * Math.PI);
      context.moveTo(x1 + 1, y1);
      context.lineTo(x1 - ARROW_HEAD - width, y1 - ARROW_HEAD + 1);
      context.lineTo(x1 - ARROW_HEAD - width, y1 + ARROW_HEAD - 1);
      context.fill();
    }
  }

  /** An outline round the marker, and its ends as lines through every track. */
  private paintSelection(marker: AnyMarker): void {
    const { context, picture } = this;
    const [left, right] = [Math.round(this.x(marker.start)), Math.round(this.x(marker.end))];
    const last = picture.tracks[picture.tracks.length - 1];
    Object.assign(context, {
      strokeStyle: this.colors.text,
      fillStyle: this.colors.text,
      lineWidth: 2,
      globalAlpha: 0.35,
    });
    for (const x of [left - 1, right - 1]) context.fillRect(x, 0, 1, last.top + last.height);
    context.globalAlpha = 1;
    const top = this.topOf(marker);
    if (top !== undefined) context.strokeRect(left, top, Math.max(right - left - 1, 1), BOX_HEIGHT);
  }
}
