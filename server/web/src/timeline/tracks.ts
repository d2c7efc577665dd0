// What the timeline shows: tracks of rows of boxes, and the arrows between markers.
import type { Flow, FlowMarker, Labels, Marker, Profile, Thread } from "../core/replies";
import { type Range, type Stretch, stateRow } from "./samples";

export const ROW_HEIGHT = 19;
const TRACK_PADDING = 5;
const BREAK_PER_LENGTH = 0.25;

/** A marker of this profile, or one of another that a flow leads to. */
export type AnyMarker = Marker | FlowMarker;
export type Box = Stretch | AnyMarker;

export interface Row {
  top: number;
  /** In time order, and not overlapping. */
  boxes: Box[];
  /** A thread's states, which bear no names. */
  states?: boolean;
}

export interface Track {
  title: string;
  top: number;
  height: number;
  rows: Row[];
  /** One of this profile's threads, or else the other profile that the track is from. */
  thread?: number;
  profile?: string;
}

export interface Arrow {
  cause: AnyMarker;
  effect: AnyMarker;
}

export function isMarker(box: Box): box is AnyMarker {
  return "category" in box;
}

export function lateness({ budget, start, end }: AnyMarker): number {
  return budget > 0 ? Math.max(end - start - budget, 0) : 0;
}

/** Names a marker in a link to its profile. */
export function markerKey(marker: AnyMarker): string {
  return `${"offset" in marker ? marker.offset : marker.start}:${marker.name}`;
}

export function threadTitle(labels: Labels, id: number): string {
  const names = [...new Set([labels.thread, labels.thread_name])].filter(
    (name) => name && name !== "other",
  );
  return names.join(" · ") || `thread ${id}`;
}

export function processTitle(labels: Labels): string {
  return `${labels.process_name ?? labels.process ?? "another"} process`;
}

/** Each marker goes in the first row that has room, so inner ones lie under outer ones. */
export function pack(markers: AnyMarker[]): AnyMarker[][] {
  const rows: AnyMarker[][] = [];
  for (const marker of markers) {
    const row = rows.find((each) => each[each.length - 1].end <= marker.start);
    if (row) row.push(marker);
    else rows.push([marker]);
  }
  return rows;
}

export type Unplaced = Omit<Track, "top" | "height" | "rows"> & { rows: Omit<Row, "top">[] };

export function threadTrack(thread: Thread, index: number, samples: Stretch[]): Unplaced {
  const rows = [
    { boxes: stateRow(samples), states: true },
    ...pack(thread.markers).map((boxes) => ({ boxes })),
  ];
  return { title: threadTitle(thread.labels, thread.id), thread: index, rows };
}

export function place(tracks: Unplaced[]): Track[] {
  let bottom = 0;
  return tracks.map((track) => {
    const top = bottom;
    const rows = track.rows.map((row, index) => ({
      ...row,
      top: top + TRACK_PADDING + index * ROW_HEIGHT,
    }));
    bottom += rows.length * ROW_HEIGHT + 2 * TRACK_PADDING;
    return { ...track, top, height: bottom - top, rows };
  });
}

/** The flows that have both ends in this profile. */
export function innerArrows(markers: Marker[]): Arrow[] {
  const causes = new Map<string, Marker[]>();
  for (const marker of markers) {
    for (const flow of marker.flows_out) causes.set(flow, [...(causes.get(flow) ?? []), marker]);
  }
  return markers.flatMap((effect) =>
    effect.flows_in.flatMap((flow) => (causes.get(flow) ?? []).map((cause) => ({ cause, effect }))),
  );
}

export interface PlacedFlow {
  /** In the order of the flow's own markers, on this profile's clock. */
  markers: AnyMarker[];
  arrows: Arrow[];
  /** For the threads of other profiles. */
  tracks: Unplaced[];
}

export function placeFlow(profile: Profile, flow: Flow | undefined): PlacedFlow {
  const anchor = flow?.markers.find((marker) => marker.profile === profile.id);
  if (!flow || !anchor) return { markers: [], arrows: [], tracks: [] };
  const shift = anchor.offset - anchor.start;
  const own = new Map(
    profile.threads.flatMap(({ id, markers }) =>
      markers.map((marker) => [`${id} ${markerKey(marker)}`, marker]),
    ),
  );
  const others = new Map<string, FlowMarker[]>();
  const markers = flow.markers.map((marker): AnyMarker => {
    const shifted = { ...marker, start: marker.start + shift, end: marker.end + shift };
    if (marker.profile === profile.id)
      return own.get(`${marker.thread} ${markerKey(marker)}`) ?? shifted;
    const key = `${marker.profile} ${marker.thread}`;
    others.set(key, [...(others.get(key) ?? []), shifted]);
    return shifted;
  });
  const tracks = [...others.values()].map((group) => ({
    title: `${processTitle(group[0].labels)} · ${threadTitle(group[0].labels, group[0].thread)}`,
    profile: group[0].profile,
    rows: pack(group).map((boxes) => ({ boxes })),
  }));
  return {
    markers,
    tracks,
    arrows: flow.edges.map(([cause, effect]) => ({
      cause: markers[cause],
      effect: markers[effect],
    })),
  };
}

/** The first box from `from` on that ends at `time` or later. */
export function firstEndingAfter(boxes: Box[], time: number, from = 0): number {
  let [low, high] = [from, boxes.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (boxes[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The last box of the same frame that follows `first` across breaks of at most `gap`.
 * Each box earns the breaks after it, so that a frame is never drawn where others prevail.
 */
export function lastOfRun(boxes: Box[], first: number, gap: number, until: number): number {
  const box = boxes[first];
  if (isMarker(box)) return first;
  let last = first;
  let allowance = Math.min((box.end - box.start) * BREAK_PER_LENGTH, gap);
  for (
    let next = first + 1;
    boxes[next]?.start <= Math.min(boxes[last].end + allowance, until);
    next++
  ) {
    const { node, start, end } = boxes[next] as Stretch;
    if (node !== box.node) continue;
    allowance = Math.min(
      allowance + boxes[last].end - start + (end - start) * BREAK_PER_LENGTH,
      gap,
    );
    last = next;
  }
  return last;
}

export function enclosing(ranges: Range[]): Range {
  return ranges.reduce(
    (all, { start, end }) => ({ start: Math.min(all.start, start), end: Math.max(all.end, end) }),
    { start: Infinity, end: -Infinity },
  );
}
