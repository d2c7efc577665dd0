// Colours of frames. Meanings differ along orange and blue, or in lightness, which all common
// kinds of colour blindness keep apart.
import { type Theme, themeValue } from "./theme";

const SHADES = 8;

export interface Palette {
  background: string;
  label: string;
  running: string[];
  blocked: string[];
  neutral: string;
  /** For what is too narrow to draw, or does not match a search. */
  faint: string;
  faintLabel: string;
  match: string;
  /** From the least change to the greatest. */
  more: string[];
  less: string[];
}

function shades(color: (position: number) => string): string[] {
  return Array.from({ length: SHADES }, (_, index) => color(index / (SHADES - 1)));
}

export function palette(theme: Theme): Palette {
  const dark = theme === "dark";
  const hsl = (hue: number, saturation: number, lightness: number) =>
    `hsl(${hue} ${dark ? saturation * 0.78 : saturation}% ${dark ? lightness - 12 : lightness}%)`;
  return {
    background: themeValue("surface"),
    label: "#1b1a19",
    running: shades((position) => hsl(20 + 24 * position, 94, 73 + position)),
    blocked: shades((position) => hsl(216 - 14 * position, 84, 77 + 3 * position)),
    neutral: dark ? "#9aa1ad" : "#d9dce2",
    faint: themeValue("faint"),
    faintLabel: themeValue("text-soft"),
    match: dark ? "#c9a2f7" : "#cfa6fb",
    more: shades((position) => hsl(22 - 6 * position, 60 + 36 * position, 85 - 20 * position)),
    less: shades((position) => hsl(210, 56 + 34 * position, 85 - 19 * position)),
  };
}

/** A function keeps its shade wherever it appears. */
export function shadeOf(name: string): number {
  let hash = 0;
  for (let index = 0; index < name.length; index++) hash = (hash * 31 + name.charCodeAt(index)) | 0;
  return (hash >>> 0) % SHADES;
}

/** The shade for a strength from 0 to 1. */
export function shadeFor(strength: number): number {
  return Math.min(SHADES - 1, Math.floor(strength * SHADES));
}

/** Such as "[incomplete stack]", or an address that has no symbol. */
export function isPlaceholder(name: string): boolean {
  return /^\[.*\]$|\+0x[0-9a-f]+$/.test(name);
}
