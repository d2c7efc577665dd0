// What the flame graph and the timeline share in drawing.
import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { formsOf } from "./names";
import { themeValue } from "./theme";

export interface Size {
  width: number;
  height: number;
}

const FONT_SIZE = 12;
const LABEL_PADDING = 4;
export const MIN_LABEL_WIDTH = 36;

export function canvasFont(): string {
  return `${FONT_SIZE}px ${themeValue("font")}`;
}

/** The element's inner size, followed as it changes. */
export function useSize(element: RefObject<HTMLElement>): Size {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = target;
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/** Clears the canvas, sized for the screen's density, to be drawn on in CSS pixels. */
export function beginFrame(
  canvas: HTMLCanvasElement,
  size: Size,
  background: string,
): CanvasRenderingContext2D {
  const width = Math.round(size.width * devicePixelRatio);
  const height = Math.round(size.height * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { width: `${size.width}px`, height: `${size.height}px` });
  }
  const context = canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.fillStyle = background;
  context.fillRect(0, 0, size.width, size.height);
  context.font = canvasFont();
  // No ligatures, which in some fonts turn the x of an address into a times sign.
  context.textRendering = "optimizeSpeed";
  context.textBaseline = "middle";
  return context;
}

const letterWidths = new Map<string, number>();
const measuredForms = new Map<string, [text: string, width: number][]>();

/** Measuring letter by letter, once, is what keeps a frame of a thousand labels cheap. */
function widthOf(context: CanvasRenderingContext2D, text: string): number {
  let width = 0;
  for (const letter of text) {
    if (!letterWidths.has(letter)) letterWidths.set(letter, context.measureText(letter).width);
    width += letterWidths.get(letter) ?? 0;
  }
  return width;
}

/** The longest form of the name that fits, or else the start of its shortest. */
function shorten(context: CanvasRenderingContext2D, name: string, room: number): string {
  const forms =
    measuredForms.get(name) ?? formsOf(name).map((form) => [form, widthOf(context, form)]);
  measuredForms.set(name, forms);
  const fitting = forms.find(([, width]) => width <= room);
  if (fitting) return fitting[0];
  let [text, width] = ["", widthOf(context, "…")];
  for (const letter of forms[forms.length - 1][0].replace(/^…/, "")) {
    width += widthOf(context, letter);
    if (width > room) break;
    text += letter;
  }
  return `${text}…`;
}

/** Writes as much of the text as fits a box that starts at `x`, centred on `y`. */
export function drawLabel(
  context: CanvasRenderingContext2D,
  text: string,
  x: number,
  y: number,
  width: number,
): void {
  if (width < MIN_LABEL_WIDTH) return;
  context.fillText(
    shorten(context, text, width - 2 * LABEL_PADDING),
    Math.round(x) + LABEL_PADDING,
    y,
  );
}
