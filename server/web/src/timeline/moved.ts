// The reporter moves a late task out of its window, into a profile of its own. The window's
// timeline shows the task in the hole that this leaves.
import { useMemo } from "preact/hooks";
import { apiAddress, request } from "../core/api";
import { NS_PER_MS } from "../core/format";
import { useLoad } from "../core/query";
import type { FlowMarker, Profile, Replies } from "../core/replies";
import { withLabels } from "../core/selector";
import { type AnyMarker, lateness, pack, type Unplaced } from "./tracks";

const LATE_TRIGGERS = ["jank", "hang"];
/** More than the reporter's rate limits allow in a window of the default length. */
const MAX_MOVED = 32;

/** Date keeps whole milliseconds only. */
function nanosecondsBetween(from: string, until: string): number {
  const rest = (moment: string) => Number(`0.${/\.\d{3}(\d+)/.exec(moment)?.[1] ?? 0}`);
  return (Date.parse(until) - Date.parse(from) + rest(until) - rest(from)) * NS_PER_MS;
}

async function loadMoved(window: Profile, signal: AbortSignal): Promise<FlowMarker[]> {
  const get = async (address: string) => (await request(address, { signal })).json();
  const { profiles }: Replies["profiles"] = await get(
    apiAddress("profiles", {
      q: `${withLabels("", { run: window.labels.run })},trigger=~"${LATE_TRIGGERS.join("|")}"`,
      until: new Date(Date.parse(window.time) + window.duration / NS_PER_MS + 1).toISOString(),
      limit: MAX_MOVED,
    }),
  );
  // A task may have begun before the window.
  const overlapping = profiles.filter(
    ({ time, duration }) => nanosecondsBetween(time, window.time) < duration,
  );
  const tasks: Profile[] = await Promise.all(
    overlapping.map(({ id }) => get(apiAddress(`profiles/${id}`))),
  );
  return tasks.flatMap(({ id, time, labels, threads }) => {
    const shift = nanosecondsBetween(window.time, time);
    return threads.flatMap((thread) =>
      thread.markers.filter(lateness).map(({ values: _, ...task }) => ({
        ...task,
        start: task.start + shift,
        end: task.end + shift,
        profile: id,
        offset: task.start,
        thread: thread.id,
        labels,
      })),
    );
  });
}

/** On the window's clock. */
export function useMovedTasks(profile: Profile): FlowMarker[] {
  const { run, trigger } = profile.labels;
  const isWindow = run && !LATE_TRIGGERS.includes(trigger);
  const { data } = useLoad(isWindow ? profile.id : undefined, (signal) =>
    loadMoved(profile, signal),
  );
  return useMemo(() => data ?? [], [data]);
}

export function withMoved(track: Unplaced, profile: Profile, moved: FlowMarker[]): Unplaced {
  const { id, markers } = profile.threads[track.thread ?? 0];
  const own = moved.filter(({ thread }) => thread === id);
  if (own.length === 0) return track;
  const all: AnyMarker[] = [...markers, ...own].sort((a, b) => a.start - b.start);
  return { ...track, rows: [track.rows[0], ...pack(all).map((boxes) => ({ boxes }))] };
}
