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

/** Where two neighbours meet. Waits are measured, so running samples give way to them. */
function boundary(first: Sample, second: Sample): number {
  if (second.state !== "running") return second.start;
  if (first.state !== "running") return Math.min(first.end, second.time);
  return Math.min(Math.max((first.end + second.start) / 2, first.time), second.time);
}

/** In time order, and never overlapping. */
export function samplesOf(profile: Profile, thread: Thread): Sample[] {
  const period = profile.period || DEFAULT_PERIOD;
  // A shorter gap is the timer's, or comes from rounding.
  const jitter = Math.max(period / 2, 2 * TIME_RESOLUTION);
  const samples = thread.lanes
    .flatMap((lane) => laneSamples(lane, period, profile.labels.trigger === "import"))
    .sort((a, b) => a.time - b.time);
  for (let index = 1; index < samples.length; index++) {
    const [first, second] = [samples[index - 1], samples[index]];
    if (second.start - first.end < jitter) first.end = second.start = boundary(first, second);
  }
  return samples;
}

function extend(row: Stretch[], next: Stretch, same: (last: Stretch) => boolean): void {
  const last = row.at(-1);
  if (last && last.end >= next.start && last.state === next.state && same(last))
    last.end = next.end;
  else row.push(next);
}

export function stateRow(samples: Stretch[]): Stretch[] {
  const row: Stretch[] = [];
  for (const sample of samples) extend(row, { ...sample }, (last) => last.wait === sample.wait);
  return row;
}

/** A row for each depth of the stack, the outermost first. */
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
