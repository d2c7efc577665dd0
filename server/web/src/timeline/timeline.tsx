import { useEffect, useMemo, useState } from "preact/hooks";
import { formatDuration, roundStep } from "../core/format";
import type { FlowMarker, Marker } from "../core/replies";
import { amend, change, go, link, useRoute } from "../core/route";
import { Swatch } from "../flame/look";
import { sortedTree } from "../flame/reshape";
import { nameFilter } from "../flame/search";
import { trunkDepth } from "../flame/tree";
import type { Fact } from "../parts/tooltip";
import { Lanes, panned, scaled, TITLE_WIDTH } from "./lanes";
import { chooseTrack, type Model, rangeFromText, rangeToText, stackOf } from "./model";
import { withMoved } from "./moved";
import { type Range, type Stretch, stackRows, stacksWithin } from "./samples";
import {
  type AnyMarker,
  type Box,
  enclosing,
  isMarker,
  lateness,
  markerKey,
  type PlacedFlow,
  place,
  type Row,
  type Track,
} from "./tracks";

const RULER_TICKS = 10;
const MIN_RANGE_NS = 1000;
const KEY_ZOOM = 1.5;
const KEY_PAN = 0.2;
/** Browsers limit how often the address may change. */
const SETTLE_MS = 250;
const STATE_TITLES = { running: "Running", blocked: "Blocked", idle: "Idle" };

export function markerFacts(marker: AnyMarker): Fact[] {
  const facts: Fact[] = [
    ["Category", marker.category],
    ["Start", formatDuration(marker.start)],
  ];
  if (!marker.instant)
    facts.push([
      "Length",
      formatDuration(marker.end - marker.start) + (marker.unfinished ? ", unfinished" : ""),
    ]);
  if (marker.budget) facts.push(["Budget", formatDuration(marker.budget)]);
  if (lateness(marker)) facts.push(["Late by", formatDuration(lateness(marker))]);
  if (!("values" in marker)) return [...facts, ["Samples", "in another profile: click to open it"]];
  if (marker.weight > 1) facts.push(["Stands for", `${marker.weight} markers, after thinning`]);
  return [
    ...facts,
    ...Object.entries(marker.values).map(([name, value]): Fact => [name, String(value)]),
  ];
}

export function markerLink(profile: string, marker: AnyMarker): string {
  return link("profile", {
    id: "profile" in marker ? marker.profile : profile,
    select: markerKey(marker),
  });
}

function confined({ start, end }: Range, whole: Range): Range {
  const length = Math.min(Math.max(end - start, MIN_RANGE_NS), whole.end - whole.start);
  const left = Math.min(Math.max((start + end - length) / 2, whole.start), whole.end - length);
  return { start: left, end: left + length };
}

/** The range in view. It follows the wheel at once, and the address follows when that rests. */
function useRange(initial: Range, whole: Range): [Range, (range: Range, step: boolean) => void] {
  const route = useRoute();
  const [moving, setMoving] = useState<{ route: unknown; range: Range }>();
  const live = moving?.route === route ? moving.range : undefined;
  useEffect(() => {
    const timer = setTimeout(() => live && amend({ range: rangeToText(live) }), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [live]);
  return [
    confined(live ?? rangeFromText(route.parameters.range) ?? initial, whole),
    (range, step) =>
      step
        ? change({ range: rangeToText(range) })
        : setMoving({ route, range: confined(range, whole) }),
  ];
}

function Ruler({ start, end }: Range) {
  const step = roundStep((end - start) / RULER_TICKS);
  const [size, suffix] = step >= 1e8 ? [1e9, "s"] : [1e6, "ms"];
  const digits = Math.max(Math.ceil(Math.log10(size / step)), 0);
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time < end; time += step) {
    ticks.push(
      <span style={{ left: `${(100 * (time - start)) / (end - start)}%` }}>
        {(time / size).toFixed(digits)} {suffix}
      </span>,
    );
  }
  return (
    <div class="ruler" style={{ marginLeft: TITLE_WIDTH }}>
      <div>{ticks}</div>
    </div>
  );
}

interface Props {
  model: Model;
  selected?: Marker;
  flow: PlacedFlow;
  /** Late tasks of this time that have profiles of their own. */
  moved: FlowMarker[];
  functionLink(name: string): string;
}

export function Timeline({ model, selected, flow, moved, functionLink }: Props) {
  const { profile } = model;
  const { select, thread: chosenThread, search } = useRoute().parameters;
  const whole = enclosing([model.whole, ...flow.markers]);
  const around =
    selected &&
    select &&
    !selected.instant &&
    scaled(enclosing([selected, ...flow.markers]), KEY_ZOOM);
  const [range, setRange] = useRange(around || whole, whole);
  const shown = chooseTrack(model, chosenThread, selected);
  const tracks = useMemo(
    () => place([...model.tracks.map((track) => withMoved(track, profile, moved)), ...flow.tracks]),
    [model, flow, moved],
  );
  const stacks = useMemo(
    () =>
      place([
        {
          title: shown.title,
          rows: stackRows(profile, model.stretches[shown.thread ?? 0]).map((boxes) => ({ boxes })),
        },
      ]),
    [shown],
  );
  const trunk = useMemo(() => {
    const all = stacksWithin(profile, model.samples[shown.thread ?? 0], model.whole);
    return trunkDepth(sortedTree(profile.names, all));
  }, [shown]);

  const nameOf = (box: Box) =>
    isMarker(box) ? box.name : profile.names[profile.nodes.name[box.node]];
  const describe = (box: Box, row: Row): [string, Fact[]] => {
    if (isMarker(box)) return [box.name, markerFacts(box)];
    const times: Fact[] = [
      ["Start", formatDuration(box.start)],
      ["Length", `about ${formatDuration(box.end - box.start)}`],
    ];
    if (!row.states) return [nameOf(box), times];
    const state =
      STATE_TITLES[box.state] +
      (box.wait ? ` (${box.wait === "cpu" ? "waiting for a core" : box.wait})` : "");
    return [state, [...times, ["At first in", stackOf(profile, box.node).slice(0, 3).join(" ← ")]]];
  };
  const onPick = (box: Box | undefined, row: Row | undefined) => {
    if (box && "profile" in box) go(markerLink(profile.id, box));
    else if (box && isMarker(box))
      change({
        select: markerKey(box),
        range: rangeToText(range),
        thread: undefined,
        zoom: undefined,
      });
    else if (row?.states) change({ thread: tracks.find(({ rows }) => rows.includes(row))?.thread });
    else if (box) go(functionLink(nameOf(box)));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const moves: Record<string, Range | undefined> = {
      "+": scaled(range, 1 / KEY_ZOOM),
      "=": scaled(range, 1 / KEY_ZOOM),
      "-": scaled(range, KEY_ZOOM),
      ArrowLeft: panned(range, -KEY_PAN),
      ArrowRight: panned(range, KEY_PAN),
      Escape: whole,
    };
    const next = moves[event.key];
    if (next && !event.altKey && !event.ctrlKey && !event.metaKey)
      setRange(next, event.key === "Escape");
  };
  const trackTitle = ({ title, thread, profile: other }: Track) =>
    other ? (
      <a class="value" href={link("profile", { id: other })} title={title}>
        {title}
      </a>
    ) : (
      <button
        type="button"
        class="value"
        aria-pressed={thread === shown.thread}
        title={title}
        onClick={() => change({ thread })}
      >
        {title}
      </button>
    );

  const shared = { describe, onPick, onRange: setRange };
  return (
    <div
      class="timeline"
      role="application"
      aria-label="Timeline. Plus and minus zoom, arrows pan, Escape resets."
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the keys that its label names
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <Ruler {...range} />
      {range.end - range.start < whole.end - whole.start && (
        <button type="button" class="small reset" onClick={() => setRange(whole, true)}>
          Show all
        </button>
      )}
      <Lanes
        {...shared}
        kind="threads"
        title={trackTitle}
        picture={{
          tracks,
          range,
          nameOf,
          selected,
          arrows: model.arrows,
          strongArrows: flow.arrows,
        }}
      />
      <Lanes
        {...shared}
        kind="stacks"
        trunk={trunk}
        title={({ title }) => (
          <span class="value soft">
            Stacks of <b>{title}</b>
          </span>
        )}
        picture={{
          tracks: stacks,
          range,
          nameOf,
          selected,
          states: shown.rows[0].boxes as Stretch[],
          matches: search ? nameFilter(search) : undefined,
        }}
      />
      <div class="flame-foot">
        <Swatch kind="running">Running</Swatch>
        <Swatch kind="blocked">Blocked</Swatch>
        <Swatch kind="idle">Idle</Swatch>
        {model.markers.length > 0 && <Swatch kind="marker">Marker</Swatch>}
        {model.late.length + moved.length > 0 && <Swatch kind="late">Late task</Swatch>}
        <span class="hint">
          Drag or <kbd>Ctrl</kbd> wheel to zoom · <kbd>←</kbd> <kbd>→</kbd> pan · <kbd>Esc</kbd>{" "}
          show all · click a marker to follow its flow
        </span>
      </div>
    </div>
  );
}
