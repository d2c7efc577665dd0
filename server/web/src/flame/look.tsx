// How the frames of a graph are coloured and explained.
import type { ComponentChildren } from "preact";
import { formatShare, formatValue } from "../core/format";
import { isPlaceholder, type Palette, shadeOf } from "../core/palette";
import type { Fact } from "../parts/tooltip";
import type { Coloring } from "./paint";
import { type FlameTree, ROOT } from "./tree";

export interface Look {
  tree: FlameTree;
  coloring(palette: Palette): Coloring;
  facts(node: number): Fact[];
  legend: ComponentChildren;
}

export interface Measure {
  metric: string;
  unit: string;
  /** What a total is divided by to give its mean; 1 for a gauge, which is a mean already. */
  profiles: number;
}

export function Swatch({ kind, children }: { kind: string; children: ComponentChildren }) {
  return (
    <span class="legend">
      <i class={`swatch ${kind}`} />
      {children}
    </span>
  );
}

export function plainLook(tree: FlameTree, { metric, unit, profiles }: Measure): Look {
  const { blocked } = tree;
  const waits = metric === "blocked" || metric === "idle";
  const shades = tree.names.map((name) => (isPlaceholder(name) ? -1 : shadeOf(name)));
  const shade = (node: number) => (node === ROOT ? (blocked ? 0 : -1) : shades[tree.name[node]]);
  const amount = (value: number) =>
    `${formatValue(value, unit)} · ${formatShare(value, tree.total[ROOT])}`;
  return {
    tree,
    coloring: (palette) => ({
      fill: (node) => (waits ? palette.blocked : palette.running)[shade(node)] ?? palette.neutral,
      overlay:
        blocked &&
        ((node) => [blocked[node] / tree.total[node], palette.blocked[Math.max(shade(node), 0)]]),
    }),
    facts(node) {
      const total = tree.total[node];
      const facts: Fact[] = [
        ["Total", amount(total)],
        ["Self", amount(tree.self[node])],
      ];
      if (blocked)
        facts.push(["CPU", amount(total - blocked[node])], ["Blocked", amount(blocked[node])]);
      if (profiles > 1) facts.push(["Per profile", formatValue(total / profiles, unit)]);
      return facts;
    },
    legend: (
      <>
        <Swatch kind={waits ? "blocked" : "running"}>
          {blocked || metric === "cpu" ? "CPU" : metric}
        </Swatch>
        {blocked && <Swatch kind="blocked">Blocked, or waiting for a core</Swatch>}
        {shades.includes(-1) && <Swatch kind="neutral">No symbol or no stack</Swatch>}
      </>
    ),
  };
}
