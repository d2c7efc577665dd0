import { type FlameTree, NO_NODE, ROOT } from "./tree";

export interface Matches {
  /** How many rows before each one match, so that any run of rows is tested at once. */
  before: Int32Array;
  /** Of the stacks that hold a match, each counted once. */
  total: number;
}

/** Names hold brackets and stars, so a search is plain text, in any case, unless it is /like this/. */
export function nameFilter(search: string): (name: string) => boolean {
  const expression = /^\/(.+)\/$/.exec(search)?.[1];
  try {
    const pattern = expression && new RegExp(expression, "i");
    if (pattern) return (name) => pattern.test(name);
  } catch {
    // Not an expression after all, so it is text.
  }
  const text = search.trim().toLowerCase();
  return (name) => name.toLowerCase().includes(text);
}

export function findMatches(tree: FlameTree, top: number, search: string): Matches {
  const matching = tree.names.map(nameFilter(search));
  const before = new Int32Array(tree.size + 1);
  let total = 0;
  let counted = top;
  for (let node = ROOT + 1; node < tree.size; node++) {
    const matches = matching[tree.name[node]];
    before[node + 1] = before[node] + Number(matches);
    if (matches && node >= counted && node < tree.end[top]) {
      total += tree.total[node];
      counted = tree.end[node];
    }
  }
  return { before, total };
}

export function holdsMatch(matches: Matches, first: number, end = first + 1): boolean {
  return matches.before[end] > matches.before[first];
}

/** The next match under `top` after `node`, going round. */
export function nextMatch(tree: FlameTree, matches: Matches, top: number, node: number): number {
  const count = tree.end[top] - top;
  for (let step = 1; step <= count; step++) {
    const candidate = top + ((Math.max(node - top, 0) + step) % count);
    if (holdsMatch(matches, candidate)) return candidate;
  }
  return NO_NODE;
}
