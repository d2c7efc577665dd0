// Turns a thread's samples, which are moments, into stretches of time.
import { UNIT_TIME } from "../core/format";
import type { Lane, Profile, Thread } from "../core/replies";
import type { Stacks } from "../flame/reshape";
import { ROOT } from "../flame/tree";

export type State = "running" | "blocked" | "idle";

/** In nanoseconds since the profile's start. */
export interface Range {
  start: number;
  end: number;
}

export interface Stretch extends Range {
  node: number;
  state: State;
  wait?: string;
}

interface Sample extends Stretch {
  time: number;
  value: number;
}

const DEFAULT_PERIOD = 1e6;
const TIME_RESOLUTION = 1e5;

function stateOf({ metric }: Lane): State {
  return metric === "blocked" || metric === "idle" ? metric : "running";
}

/**
 * A wait starts at its time, as does a sample of an imported file. The reporter takes a running
 * sample somewhere within the time that it stands for.
 */
function laneSamples(lane: Lane, period: number, imported: boolean): Sample[] {
  const state = stateOf(lane);
  return (lane.times ?? []).map((time, index) => {
    const value = lane.unit === UNIT_TIME ? lane.values[index] : period;
    const start = state === "running" && !imported ? time - value / 2 : time;
    return {
      start: Math.max(start, 0),
      end: start + value,
      time,
      value,
      node: lane.nodes[index],
      state,
      wait: lane.labels.wait,
    };
  });
}

/** Neighbours that overlap meet halfway, each keeping its own moment. */
function separate(running: Sample[]): void {
  for (let index = 1; index < running.length; index++) {
    const [first, second] = [running[index - 1], running[index]];
    if (first.end <= second.start) continue;
    const middle = (first.end + second.start) / 2;
    first.end = second.start = Math.min(Math.max(middle, first.time), second.time);
  }
}

/** The time when the thread wasn't running: before the first wait's moment, and after each one's. */
function roomsBetween(running: Sample[], waits: Sample[]): Range[][] {
  // Before its first sample, the thread may not have existed.
  let start = Math.min(running[0]?.start ?? Infinity, waits[0]?.time ?? Infinity);
  let next = 0;
  return [...waits.map(({ time }) => time), Infinity].map((end) => {
    const rooms: Range[] = [];
    for (; running[next]?.start < end; next++) {
      if (start < running[next].start) rooms.push({ start, end: running[next].start });
      start = Math.max(start, running[next].end);
    }
    if (start < end) rooms.push({ start, end });
    start = Math.max(start, end);
    return rooms;
  });
}

/**
 * One wait may stand for many short ones, so it is spread round the running samples, as far as its
 * value goes. Most are known from their start, but waiting for a core is only seen afterwards.
 */
function spreadWaits(running: Sample[], waits: Sample[]): Sample[] {
  const rooms = roomsBetween(running, waits);
  const unplaced = waits.map(({ value }) => value);
  const pieces: Sample[] = [];
  const spread = (forward: boolean, takesPart: (wait: Sample) => boolean) =>
    waits.forEach((wait, index) => {
      if (!takesPart(wait)) return;
      for (const room of forward ? rooms[index + 1] : [...rooms[index]].reverse()) {
        const value = Math.min(room.end - room.start, unplaced[index]);
        if (value <= 0) continue;
        const start = forward ? room.start : room.end - value;
        pieces.push({ ...wait, start, end: start + value });
        unplaced[index] -= value;
        if (forward) room.start = start + value;
        else room.end = start;
      }
    });
  spread(true, ({ wait }) => wait !== "cpu");
  spread(false, () => true);
  spread(true, ({ wait }) => wait === "cpu");
  return pieces;
}

export function samplesOf(profile: Profile, thread: Thread): Sample[] {
  const period = profile.period || DEFAULT_PERIOD;
  return thread.lanes
    .flatMap((lane) => laneSamples(lane, period, profile.labels.trigger === "import"))
    .sort((a, b) => a.time - b.time);
}

/** For drawing: in time order, and never overlapping. A wait may come in several pieces. */
export function stretchesOf({ period }: Profile, samples: Sample[]): Sample[] {
  const running = samples.filter(({ state }) => state === "running").map((each) => ({ ...each }));
  const waits = samples.filter(({ state }) => state !== "running");
  separate(running);
  const stretches = running
    .concat(spreadWaits(running, waits))
    .sort((a, b) => a.start - b.start || a.end - b.end);
  // A shorter gap is the timer's, or comes from rounding.
  const jitter = 2 * Math.max(period || DEFAULT_PERIOD, TIME_RESOLUTION);
  for (let index = 1; index < stretches.length; index++) {
    const [first, second] = [stretches[index - 1], stretches[index]];
    if (second.start - first.end < jitter) first.end = second.start;
  }
  return stretches;
}

function extend(row: Stretch[], next: Stretch, same: (last: Stretch) => boolean): void {
  const last = row.at(-1);
  if (last && last.end >= next.start && same(last)) last.end = next.end;
  else row.push(next);
}

export function stateRow(samples: Stretch[]): Stretch[] {
  const row: Stretch[] = [];
  for (const sample of samples)
    extend(row, { ...sample }, (last) => last.state === sample.state && last.wait === sample.wait);
  return row;
}

/** A row for each depth of the stack, the outermost first. A frame lasts through changes of state. */
export function stackRows({ nodes: { parent } }: Profile, samples: Stretch[]): Stretch[][] {
  const depths = new Int32Array(parent.length);
  for (let node = 1; node < parent.length; node++) depths[node] = depths[parent[node]] + 1;
  const rows: Stretch[][] = [];
  for (const { start, end, state, node: leaf } of samples) {
    while (rows.length < depths[leaf]) rows.push([]);
    for (let node = leaf; node > ROOT; node = parent[node]) {
      extend(rows[depths[node] - 1], { start, end, state, node }, (last) => last.node === node);
    }
  }
  return rows;
}

/** The samples taken within a range, with the part of each wait that lies in it. Idling is left out. */
export function stacksWithin({ nodes }: Profile, samples: Sample[], range: Range): Stacks {
  const self = new Float64Array(nodes.parent.length);
  const blocked = new Float64Array(nodes.parent.length);
  for (const { state, time, value, node } of samples) {
    if (state === "running" && time >= range.start && time <= range.end) self[node] += value;
    if (state === "blocked") {
      const overlap = Math.max(Math.min(time + value, range.end) - Math.max(time, range.start), 0);
      self[node] += overlap;
      blocked[node] += overlap;
    }
  }
  return { ...nodes, self, blocked };
}
