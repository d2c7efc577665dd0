import { formatChange, formatRelativeChange, formatValue } from "../core/format";
import { shadeFor } from "../core/palette";
import type { Diff, DiffTree } from "../core/replies";
import { judged } from "../parts/interval";
import { type Look, Swatch } from "./look";
import { layOut } from "./tree";

export function noFinding(enoughData: boolean): string {
  return enoughData ? "within the noise" : "not judged";
}

/** A frame is as wide as its two sides together, so that what vanished shows as well as what is new. */
export function diffLook({ names, nodes }: DiffTree, { changes, unit, enough_data }: Diff): Look {
  const { parent, name, base, candidate } = nodes;
  const self = nodes.base_self.map((value, node) => value + nodes.candidate_self[node]);
  const total = base.map((value, node) => value + candidate[node]);
  const delta = (node: number) => candidate[node] - base[node];
  // A cause shows wherever it changed the same way, though one call site alone may prove nothing.
  const causes = new Map(
    changes
      .filter(({ kind }) => kind === "cause")
      .map((cause) => [cause.name, judged(cause).delta]),
  );
  const significant = (node: number) =>
    nodes.significant[node] || (causes.get(names[name[node]]) ?? 0) * delta(node) > 0;
  return {
    tree: layOut(names, { parent, name, self, total }),
    coloring: (palette) => ({
      fill(node) {
        if (!significant(node)) return palette.neutral;
        const strength = Math.sqrt(Math.abs(delta(node)) / Math.max(base[node], candidate[node]));
        return (delta(node) > 0 ? palette.more : palette.less)[shadeFor(strength)];
      },
    }),
    facts: (node) => [
      [
        "Change",
        `${formatChange(delta(node), unit)} · ${formatRelativeChange(delta(node), base[node])}`,
      ],
      ["Mean", `${formatValue(base[node], unit)} → ${formatValue(candidate[node], unit)}`],
      [
        "Self",
        `${formatValue(nodes.base_self[node], unit)} → ${formatValue(nodes.candidate_self[node], unit)}`,
      ],
      ["Verdict", significant(node) ? "significant" : noFinding(enough_data)],
    ],
    legend: (
      <>
        <Swatch kind="more">More in the candidate</Swatch>
        <Swatch kind="blocked">Less</Swatch>
        <Swatch kind="neutral">{enough_data ? "Within the noise" : "Not judged"}</Swatch>
      </>
    ),
  };
}
