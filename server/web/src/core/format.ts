// Numbers and moments as people read them.

export const UNIT_TIME = "nanoseconds";
export const NS_PER_MS = 1e6;

type Scale = readonly (readonly [size: number, suffix: string])[];

const SCALES: ReadonlyMap<string, Scale> = new Map<string, Scale>([
  [
    UNIT_TIME,
    [
      [86400e9, " d"],
      [3600e9, " h"],
      [60e9, " min"],
      [1e9, " s"],
      [1e6, " ms"],
      [1e3, " µs"],
      [1, " ns"],
    ],
  ],
  [
    "bytes",
    [
      [2 ** 40, " TiB"],
      [2 ** 30, " GiB"],
      [2 ** 20, " MiB"],
      [2 ** 10, " KiB"],
      [1, " B"],
    ],
  ],
]);
const PLAIN_SCALE: Scale = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
];

/** Intl would load its tables first, which holds the first picture up by tens of milliseconds. */
function wholeNumber(value: number): string {
  return value.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

function threeDigits(value: number): string {
  return Math.abs(value) >= 100 ? wholeNumber(value) : String(Number(value.toPrecision(3)));
}

export function formatValue(value: number, unit: string): string {
  const scale = SCALES.get(unit) ?? PLAIN_SCALE;
  const [size, suffix] = scale.find(([least]) => Math.abs(value) >= least) ?? [1, ""];
  return threeDigits(value / size) + suffix;
}

export function formatDuration(nanoseconds: number): string {
  return formatValue(nanoseconds, UNIT_TIME);
}

export function formatShare(part: number, whole = 1): string {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.01) return "<0.01%";
  if (percent > 99.9 && percent < 100) return ">99.9%";
  if (percent === 0 || percent >= 100) return `${wholeNumber(percent)}%`;
  return `${percent.toFixed(percent < 1 ? 2 : 1)}%`;
}

function sign(value: number): string {
  if (value === 0) return "";
  return value > 0 ? "+" : "−";
}

export function formatChange(value: number, unit: string): string {
  return sign(value) + formatValue(Math.abs(value), unit);
}

export function formatRelativeChange(change: number, base: number): string {
  if (base === 0) return change === 0 ? "0%" : "new";
  return sign(change) + formatShare(Math.abs(change), base);
}

export function formatCount(count: number, noun?: string): string {
  const number = wholeNumber(count);
  return noun ? `${number} ${noun}${count === 1 ? "" : "s"}` : number;
}

/** Such as "dropped samples 12, spool full 3"; empty if nothing was lost. */
export function formatLosses(losses: Record<string, number>): string {
  return Object.entries(losses)
    .filter(([, count]) => count > 0)
    .map(([reason, count]) => `${reason.replaceAll("_", " ")} ${formatCount(count)}`)
    .join(", ");
}

let moments: Intl.DateTimeFormat | undefined;

/** In the viewer's time zone. What is no moment, such as "now-7d", stays as it is. */
export function formatMoment(moment: string | number): string {
  const date = new Date(moment);
  const isMoment = typeof moment === "number" || moment.includes("T");
  if (!isMoment || !Number.isFinite(date.getTime())) return String(moment);
  moments ??= new Intl.DateTimeFormat("en", {
    dateStyle: "medium",
    timeStyle: "medium",
    hourCycle: "h23",
  });
  return moments.format(date);
}

/** A step of 1, 2 or 5 times a power of ten, no smaller than `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** Round values from zero to just past `most`, in the unit that they will be shown in. */
export function axisTicks(most: number, unit: string, count: number): number[] {
  if (!(most > 0)) return [0, 1];
  const size = SCALES.get(unit)?.find(([least]) => most >= least)?.[0] ?? 1;
  const step = size * roundStep(most / size / count);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}
