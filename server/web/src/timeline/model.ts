// A profile made ready for its view.
import type { Marker, Profile } from "../core/replies";
import { type Range, samplesOf, stretchesOf } from "./samples";
import { enclosing, innerArrows, lateness, markerKey, threadTrack } from "./tracks";

export type Model = ReturnType<typeof modelOf>;

export function modelOf(profile: Profile) {
  const samples = profile.threads.map((thread) => samplesOf(profile, thread));
  const stretches = samples.map((each) => stretchesOf(profile, each));
  const markers = profile.threads.flatMap((thread) => thread.markers);
  const busy = samples.map((each) =>
    each.reduce((sum, { state, value }) => sum + (state === "idle" ? 0 : value), 0),
  );
  const isMain = (thread: number) => Number(profile.threads[thread].labels.thread === "main");
  const order = profile.threads
    .map((_, thread) => thread)
    .filter((thread) => samples[thread].length + profile.threads[thread].markers.length > 0)
    .sort((a, b) => isMain(b) - isMain(a) || busy[b] - busy[a]);
  const lastSamples = stretches.flatMap((each) => each.slice(-1));
  return {
    profile,
    samples,
    stretches,
    markers,
    /** The main thread, then the busiest. Empty if nothing has a time. */
    tracks: order.map((thread) => threadTrack(profile.threads[thread], thread, stretches[thread])),
    arrows: innerArrows(markers),
    late: markers.filter(lateness).sort((a, b) => lateness(b) - lateness(a)),
    whole: enclosing([{ start: 0, end: profile.duration || 1 }, ...lastSamples, ...markers]),
  };
}

/** The marker that a link names. With no name, the task that was most late, or else the longest one whose flow leaves the profile. */
export function chooseMarker(
  { markers, late, arrows }: Model,
  key: string | undefined,
): Marker | undefined {
  if (key !== undefined) return markers.find((marker) => markerKey(marker) === key);
  const effects = new Set(
    arrows.flatMap(({ effect }) => ("flows_in" in effect ? effect.flows_in : [])),
  );
  const leaving = markers.filter((marker) => marker.flows_out.some((flow) => !effects.has(flow)));
  return late[0] ?? leaving.sort((a, b) => b.end - b.start - (a.end - a.start))[0];
}

export function threadOf({ profile }: Model, marker: Marker): number {
  return profile.threads.findIndex(({ markers }) => markers.includes(marker));
}

/** The track of the thread that a link names, or else of the selected marker's, or else the first. */
export function chooseTrack(model: Model, thread: string | undefined, selected?: Marker) {
  const wanted = Number(thread ?? (selected && threadOf(model, selected)));
  return model.tracks.find((track) => track.thread === wanted) ?? model.tracks[0];
}

export function rangeToText({ start, end }: Range): string {
  return `${Math.floor(start)}_${Math.ceil(end)}`;
}

export function rangeFromText(text: string | undefined): Range | undefined {
  const [start, end] = (text ?? "").split("_").map(Number);
  return Number.isFinite(end - start) && start < end ? { start, end } : undefined;
}

/** A flow of the marker, or else of one inside it. */
export function flowOf(model: Model, marker: Marker): string | undefined {
  const inside = ({ start, end }: Range) => start >= marker.start && end <= marker.end;
  const { markers } = model.profile.threads[threadOf(model, marker)];
  return [marker, ...markers.filter(inside)].flatMap((each) => [
    ...each.flows_in,
    ...each.flows_out,
  ])[0];
}

export function stackOf({ nodes, names }: Profile, leaf: number): string[] {
  const frames: string[] = [];
  for (let node = leaf; node > 0; node = nodes.parent[node]) frames.push(names[nodes.name[node]]);
  return frames;
}
