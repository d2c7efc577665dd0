import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useSize } from "../core/canvas";
import { formatShare } from "../core/format";
import { palette } from "../core/palette";
import { change, go, useRoute } from "../core/route";
import { useTheme } from "../core/theme";
import { hideTooltip, showTooltip } from "../parts/tooltip";
import type { Look } from "./look";
import { ROW_HEIGHT } from "./paint";
import { findMatches, type Matches, nextMatch } from "./search";
import { Stage } from "./stage";
import {
  depthUnder,
  type FlameTree,
  follow,
  NO_NODE,
  nameOf,
  neighbour,
  pathFromText,
  pathOf,
  pathToText,
  ROOT,
} from "./tree";

interface Props {
  look: Look;
  /** Whether frames were left out of the tree, so that a search may miss some. */
  pruned?: boolean;
  /** Where to read more of a function. */
  functionLink?(name: string): string;
  note?: ComponentChildren;
}

/** Where a key takes the cursor; undefined if the key is not for that. */
function moveCursor(
  key: string,
  tree: FlameTree,
  focus: number,
  cursor: number,
  matches?: Matches,
): number | undefined {
  switch (key) {
    case "ArrowUp":
      return tree.parent[cursor];
    case "ArrowDown":
      if (cursor < focus) return follow(tree, pathOf(tree, focus).slice(0, tree.depth[cursor] + 1));
      return tree.end[cursor] > cursor + 1 ? cursor + 1 : NO_NODE;
    case "ArrowLeft":
      return neighbour(tree, focus, cursor, -1);
    case "ArrowRight":
      return neighbour(tree, focus, cursor, 1);
    case "n":
      return matches && nextMatch(tree, matches, focus, cursor);
    default:
      return undefined;
  }
}

export function FlameGraph({ look, pruned, functionLink, note }: Props) {
  const { tree } = look;
  const { zoom, search } = useRoute().parameters;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const hoverOutline = useRef<HTMLDivElement>(null);
  const cursorOutline = useRef<HTMLDivElement>(null);
  const stage = useRef<Stage>();
  const size = useSize(scroller);
  const theme = useTheme();

  const focus = useMemo(() => follow(tree, pathFromText(zoom)), [tree, zoom]);
  const rows = useMemo(() => depthUnder(tree, focus) + 1, [tree, focus]);
  const matches = useMemo(
    () => (search ? findMatches(tree, focus, search) : undefined),
    [tree, focus, search],
  );
  // Kept as a path, which means the same in the finer tree that a zoom brings.
  const [moved, setMoved] = useState<{ zoom?: string; path: number[] }>();
  const cursor = moved && moved.zoom === zoom ? follow(tree, moved.path) : focus;

  const hover = (node: number, event?: MouseEvent) => {
    if (hoverOutline.current) stage.current?.outline(hoverOutline.current, node);
    if (event && node !== NO_NODE) showTooltip(event, nameOf(tree, node), look.facts(node));
    else hideTooltip();
  };

  useLayoutEffect(() => {
    if (!scroller.current || !canvas.current) return;
    const colors = palette(theme);
    stage.current ??= new Stage(scroller.current, canvas.current);
    stage.current.show({
      tree,
      focus,
      size,
      matches,
      palette: colors,
      coloring: look.coloring(colors),
    });
    return () => {
      hover(NO_NODE);
      stage.current?.close();
    };
  }, [look, focus, size, matches, theme]);

  useLayoutEffect(() => {
    if (!cursorOutline.current) return;
    stage.current?.outline(cursorOutline.current, cursor);
    if (cursor !== focus) cursorOutline.current.scrollIntoView({ block: "nearest" });
  }, [tree, focus, cursor, size]);

  const zoomTo = (node: number) => {
    if (node !== NO_NODE) change({ zoom: pathToText(pathOf(tree, node)) });
  };
  const open = (node: number) => {
    if (functionLink && node > ROOT) go(functionLink(nameOf(tree, node)));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const next = moveCursor(event.key, tree, focus, cursor, matches);
    if (next !== undefined) {
      if (next !== NO_NODE) setMoved({ zoom, path: pathOf(tree, next) });
    } else if (event.key === "Enter") zoomTo(cursor);
    else if (event.key === "Backspace") zoomTo(tree.parent[focus]);
    else if (event.key === "Escape") zoomTo(ROOT);
    else if (event.key === "f") open(cursor);
    else return;
    event.preventDefault();
  };

  const name = nameOf(tree, cursor);
  return (
    <div class="flame">
      <div class="flame-status">
        <div class="flame-cursor" aria-live="polite">
          {functionLink && cursor !== ROOT ? (
            <a class="code" href={functionLink(name)} title={name}>
              {name}
            </a>
          ) : (
            <span class="code" title={name}>
              {name}
            </span>
          )}
          {look
            .facts(cursor)
            .slice(0, 2)
            .map(([label, value]) => (
              <span key={label} class="fact">
                {label} <b>{value}</b>
              </span>
            ))}
        </div>
        {matches && (
          <span class="badge match">
            {pruned ? "At least " : ""}
            {formatShare(matches.total, tree.total[focus])} matched
          </span>
        )}
        {zoom && (
          <button type="button" class="small" onClick={() => zoomTo(ROOT)}>
            Reset zoom
          </button>
        )}
      </div>
      <div
        ref={scroller}
        class="flame-scroller"
        role="application"
        aria-label="Flame graph. Arrows move, Enter zooms in, Backspace zooms out, Escape resets."
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the keys that its label names
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={() => {
          hover(NO_NODE);
          stage.current?.paint();
        }}
      >
        <div class="flame-rows" style={{ height: rows * ROW_HEIGHT }}>
          <canvas
            ref={canvas}
            onMouseMove={(event) => hover(stage.current?.nodeUnder(event) ?? NO_NODE, event)}
            onMouseLeave={() => hover(NO_NODE)}
            onClick={(event) =>
              (event.shiftKey ? open : zoomTo)(stage.current?.nodeUnder(event) ?? NO_NODE)
            }
          />
          <div ref={hoverOutline} class="flame-outline" hidden />
          <div ref={cursorOutline} class="flame-outline cursor" />
        </div>
      </div>
      <div class="flame-foot">
        {look.legend}
        {note}
        <span class="hint">
          Click to zoom · <kbd>←↑↓→</kbd> move · <kbd>Enter</kbd> zoom · <kbd>Esc</kbd> reset
          {matches && (
            <>
              {" "}
              · <kbd>n</kbd> next match
            </>
          )}
          {functionLink && (
            <>
              {" "}
              · <kbd>f</kbd> or Shift-click opens the function
            </>
          )}
        </span>
      </div>
    </div>
  );
}
