// The dashboard's logic that needs no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { toCsv } from "../../server/web/src/core/csv";
import { axisTicks, formatShare, formatValue } from "../../server/web/src/core/format";
import { formsOf, listedName } from "../../server/web/src/core/names";
import { compareVersions } from "../../server/web/src/core/order";
import type { Lane, Profile } from "../../server/web/src/core/replies";
import { labelValue, parseSelector, withLabels } from "../../server/web/src/core/selector";
import { functionRows, invertedTree, sortedTree } from "../../server/web/src/flame/reshape";
import { findMatches } from "../../server/web/src/flame/search";
import {
  checksum,
  type FlameTree,
  follow,
  nameOf,
  nodeAt,
  pathFromText,
  pathOf,
  pathToText,
  ROOT,
} from "../../server/web/src/flame/tree";
import {
  samplesOf,
  stackRows,
  stacksWithin,
  stretchesOf,
} from "../../server/web/src/timeline/samples";
import { lastOfRun } from "../../server/web/src/timeline/tracks";

const SEEDS = 50;
const NAMES = ["a", "b", "c", "d", "ü<T>"];

/** Whole numbers below a limit, the same ones for a seed. */
function randomFrom(seed: number): (limit: number) => number {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

/** With recursion, and with branches that have no time. */
function randomTree(seed: number): FlameTree {
  const random = randomFrom(seed);
  const nodes = { parent: [-1], name: [0], self: [random(2)] };
  for (let attempt = 0; attempt < 80; attempt++) {
    const [parent, name] = [random(nodes.parent.length), random(NAMES.length)];
    if (nodes.parent.some((other, node) => other === parent && nodes.name[node] === name)) continue;
    nodes.parent.push(parent);
    nodes.name.push(name);
    nodes.self.push(random(4));
  }
  return sortedTree(NAMES, nodes);
}

/** The plain form of a tree, against which its quick algorithms are checked. */
function stacksOf(tree: FlameTree): [frames: string[], value: number][] {
  const frames = (node: number): string[] =>
    node === ROOT ? [] : [...frames(tree.parent[node]), nameOf(tree, node)];
  return Array.from(tree.self, (self, node): [string[], number] => [frames(node), self]).filter(
    ([, self]) => self > 0,
  );
}

function totalWith(tree: FlameTree, name: string): number {
  return stacksOf(tree).reduce(
    (sum, [frames, value]) => sum + (frames.includes(name) ? value : 0),
    0,
  );
}

function property(name: string, check: (tree: FlameTree, seed: number) => void): void {
  test(name, () => {
    for (let seed = 1; seed <= SEEDS; seed++) check(randomTree(seed), seed);
  });
}

property("every frame is found again by its position and by its link", (tree) => {
  for (let node = ROOT; node < tree.size; node++) {
    assert.equal(nodeAt(tree, tree.depth[node], tree.start[node] + tree.total[node] / 2), node);
    assert.equal(follow(tree, pathFromText(pathToText(pathOf(tree, node)))), node);
  }
});

property("inverting reverses every stack and keeps its value", (tree) => {
  const reversed = stacksOf(tree).map(([frames, value]) => [frames.reverse(), value]);
  assert.deepEqual(stacksOf(invertedTree(tree, () => false, 0)).sort(), reversed.sort());
});

property("tables and searches count a recursive stack once", (tree) => {
  for (const { name, total } of functionRows(tree)) {
    assert.equal(total, totalWith(tree, name));
    assert.equal(findMatches(tree, ROOT, name.toUpperCase()).total, total);
  }
});

property("samples never overlap on a timeline, and no running one is lost", (tree, seed) => {
  const random = randomFrom(seed);
  const lanes = ["cpu", "blocked", "idle"].map((metric): Lane & { times: number[] } => ({
    labels: {},
    metric,
    unit: "nanoseconds",
    nodes: [],
    times: [],
    values: [],
  }));
  for (let time = 0; time < 1000; time += 1 + random(20)) {
    const lane = lanes[random(lanes.length)];
    lane.times.push(time);
    lane.values.push(1 + random(30));
    lane.nodes.push(random(tree.size));
  }
  const profile = {
    period: 10,
    labels: {},
    nodes: { parent: tree.parent, name: tree.name },
  } as Profile;
  const samples = samplesOf(profile, { id: 1, labels: {}, lanes, markers: [] });
  const stretches = stretchesOf(profile, samples);
  const running = stretches.filter(({ state }) => state === "running");
  assert.equal(running.length, lanes[0].times.length);
  assert.ok(running.every(({ start, time, end }) => start <= time && time <= end));
  for (const row of [stretches, ...stackRows(profile, stretches)]) {
    assert.ok(row.every(({ start }, index) => index === 0 || row[index - 1].end <= start));
  }
  const inside = sortedTree(NAMES, stacksWithin(profile, samples, { start: 0, end: Infinity }));
  const [cpu, blocked] = lanes.map(({ values }) => values.reduce((sum, value) => sum + value));
  assert.deepEqual([inside.total[ROOT], inside.blocked?.[ROOT]], [cpu + blocked, blocked]);
});

test("a wait is spread round running samples, and no further than its value", () => {
  const lane = (metric: string, wait: string, time: number, value: number): Lane => ({
    labels: { wait },
    metric,
    unit: "nanoseconds",
    nodes: [1],
    times: [time * 1e6],
    values: [value * 1e6],
  });
  const lanes = [lane("idle", "", 0, 30), lane("cpu", "", 12, 4), lane("blocked", "cpu", 100, 20)];
  const profile = { period: 1e6, labels: {} } as Profile;
  const samples = samplesOf(profile, { id: 1, labels: {}, lanes, markers: [] });
  assert.deepEqual(
    stretchesOf(profile, samples).map(
      ({ state, start, end }) => `${state} ${start / 1e6}-${end / 1e6}`,
    ),
    ["idle 0-10", "running 10-14", "idle 14-34", "blocked 80-100"],
  );
});

test("a frame is drawn in one piece only across short breaks, where it prevails", () => {
  // A letter for each moment's frame.
  const reach = (frames: string, gap: number) => {
    const row = [...frames].map((frame, start) => ({
      start,
      end: start + 1,
      node: frame.charCodeAt(0),
      state: "running" as const,
    }));
    return lastOfRun(row, 0, gap, row.length);
  };
  assert.equal(reach("aaaabaaaabab", 1), 10);
  assert.equal(reach("aaaaaaaabbaa", 1), 7);
  assert.equal(reach("aaaaaaaabbaa", 2), 11);
  assert.equal(reach("abababab", 2), 0);
});

test("a name's checksum is the standard CRC-32", () => {
  assert.equal(checksum("123456789"), 0xcbf43926);
});

test("a name is shortened by what tells least", () => {
  const shorter = {
    "ui::List<std::pair<int, int> >::draw(void (*)(int)) const": [
      "ui::List::draw const",
      "…List::draw const",
      "…draw const",
    ],
    "(anonymous namespace)::Less::operator()(int)": ["Less::operator()", "…operator()"],
    "operator<<(Stream&, Box<int>)": ["operator<<"],
    "example.org/rpc.(*Server).serve": ["…rpc.(*Server).serve"],
    "parse lib/parse.js:12": [],
    "(garbage collector)": [],
    "libc.so.6+0x2724a": [],
  };
  for (const [name, forms] of Object.entries(shorter))
    assert.deepEqual(formsOf(name), [name, ...forms]);
  assert.equal(
    listedName("std::vector<std::pair<int, float>, std::allocator<int> >::push_back(int&&)"),
    "std::vector<…>::push_back(…)",
  );
});

test("selectors are read as people type them", () => {
  assert.deepEqual(
    parseSelector(String.raw` { product = my app , version=~'1\..*', thread!=io, } `),
    [
      { name: "product", operator: "=", value: "my app" },
      { name: "version", operator: "=~", value: String.raw`1\..*` },
      { name: "thread", operator: "!=", value: "io" },
    ],
  );
  for (const malformed of ["product", 'a="b', "a=b c=d", "=b"])
    assert.equal(parseSelector(malformed), undefined);
});

test("any text survives as a label's name and value", () => {
  for (const text of [
    'a",b="c',
    "back\\slash\\",
    "\\n",
    "two\nlines",
    " padded ",
    "{}",
    "`'",
    "constructor",
  ]) {
    const selector = withLabels('kept="yes"', { [text]: text });
    assert.deepEqual([labelValue(selector, text), labelValue(selector, "kept")], [text, "yes"]);
  }
});

test("numbers are shown in units that suit them", () => {
  const shown = [0, 999, 1_234_567, 90e9].map((value) => formatValue(value, "nanoseconds"));
  assert.deepEqual(shown, ["0", "999 ns", "1.23 ms", "1.5 min"]);
  assert.deepEqual([formatValue(1536, "bytes"), formatValue(8763, "count")], ["1.5 KiB", "8,763"]);
  assert.deepEqual(
    [0, 1e-6, 0.99999, 1].map((share) => formatShare(share)),
    ["0%", "<0.01%", ">99.9%", "100%"],
  );
  assert.deepEqual(axisTicks(170e9, "nanoseconds", 3), [0, 60e9, 120e9, 180e9]);
});

test("versions sort by their numbers, previews before their release", () => {
  const sorted = ["1.9", "1.10-rc1", "1.10-rc2", "1.10", "1.10.1", "2.0"];
  assert.deepEqual([...sorted].reverse().sort(compareVersions), sorted);
});

test("text in a CSV file is never a formula", () => {
  assert.equal(toCsv([["=1+1", 'say "a,b"', -1, null]]), `"'=1+1","say ""a,b""",-1,\r\n`);
});
