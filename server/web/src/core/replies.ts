// What the REST API answers, as far as the dashboard reads it. Moments are RFC 3339 text.

export type Labels = Record<string, string>;

interface Head {
  metric: string;
  unit: string;
  profiles: number;
}

/** An answer that may lack data, and says so in whole sentences. */
export interface Judged {
  enough_data: boolean;
  notes: string[];
}

export interface Summary extends Head {
  metrics: Record<
    string,
    | {
        unit: string;
        total: number;
        gauge: boolean;
        profiles: number;
        triggers: Record<string, number>;
      }
    | undefined
  >;
}

export interface FullSummary extends Summary {
  total: number;
  quality: { complete: number; named: number; dropped: number; losses: Record<string, number> };
}

export interface FunctionRow {
  name: string;
  self: number;
  total: number;
}

export interface LineRow {
  file: string | null;
  line: number;
  self: number;
  total: number;
}

interface FlameRows {
  name: number[];
  self: number[];
  total: number[];
  blocked?: number[];
}

export interface FlameReply extends Head {
  names: string[];
  nodes: FlameRows & { parent: number[] };
  /** From the root down to the caller of the frame zoomed to. */
  ancestors: FlameRows;
}

export interface Point {
  time: string;
  profiles: number;
  value: number;
  self?: number;
}

export interface Timeseries extends Head {
  step: number;
  points: Point[];
}

export interface ProfileEntry {
  id: string;
  time: string;
  labels: Labels;
  duration: number;
  period: number;
  startup: number | null;
  metrics: Record<string, number | undefined>;
}

export interface Lane {
  labels: Labels;
  metric: string;
  unit: string;
  nodes: number[];
  times: number[] | null;
  values: number[];
}

/** What a marker has both in its profile and in a flow. */
interface Interval {
  category: string;
  name: string;
  start: number;
  end: number;
  instant: boolean;
  unfinished: boolean;
  budget: number;
}

export interface Marker extends Interval {
  weight: number;
  node: number | null;
  values: Record<string, string | number>;
  flows_in: string[];
  flows_out: string[];
}

export interface Thread {
  id: number;
  labels: Labels;
  lanes: Lane[];
  markers: Marker[];
}

export interface Profile extends ProfileEntry {
  losses: Record<string, number>;
  names: string[];
  nodes: { parent: number[]; name: number[] };
  threads: Thread[];
}

export interface FlowMarker extends Interval {
  profile: string;
  /** Its start within its own profile. */
  offset: number;
  thread: number;
  labels: Labels;
}

export interface Flow extends Judged {
  latency: number;
  markers: FlowMarker[];
  edges: [cause: number, effect: number][];
  critical_path: number[];
  missing: { end: "cause" | "effect"; marker: number }[];
}

export interface MarkerSummary {
  category: string;
  name: string;
  count: number;
  instant: boolean;
  total: number;
  p50: number;
  p95: number;
  max: number;
  thinned: boolean;
  max_is_lower_bound: boolean;
  over_budget: number;
  slowest: { profile: string; start: number } | null;
}

export interface Landmark {
  name: string;
  profiles: number;
  value: number;
  branches: { name: string }[];
}

/** Means per profile, and the 95% interval of their difference. */
export interface Estimate {
  base: number;
  candidate: number;
  delta: number;
  low: number | null;
  high: number | null;
}

export interface Finding extends Estimate {
  significant: boolean;
  /** With moves undone and the mix of machines allowed for. If it is there, the verdict is its. */
  adjusted?: Estimate;
}

export interface Change extends Finding {
  name: string;
  measure: "self" | "total";
  kind: "cause" | "inherited" | "moved" | "mix" | "none";
  moved?: { how: string; other: string };
}

export interface DiffTree {
  names: string[];
  nodes: Record<
    "parent" | "name" | "base" | "candidate" | "base_self" | "candidate_self" | "significant",
    number[]
  >;
}

export interface Diff extends Head, Judged {
  per: string;
  base: { profiles: number };
  candidate: { profiles: number };
  total: Finding;
  count: number;
  changes: Change[];
  /** Absent if neither side has samples. */
  flamegraph?: DiffTree;
}

export interface Regression extends Change {
  trigger: string;
  metric: string;
  unit: string;
  type: "version" | "step";
  version: string;
  base_version: string;
  time?: string;
  cost: number;
  share: number;
  per: string;
  /** The parameters of `diff` that show it. */
  diff: Record<string, string>;
}

export interface Startup {
  version: string;
  profiles: number;
  p50: number;
  p95: number;
  enough_data: boolean;
}

export interface Regressions extends Judged {
  comparisons: number;
  regressions: Regression[];
  startup: Startup[];
}

export interface Bin {
  from: number;
  until: number;
  profiles: number;
  outliers: number;
}

export interface Outlier {
  id: string;
  value: number;
  time: string;
  labels: Labels;
}

export interface Spread extends Head, Judged {
  function: string;
  present: number;
  p50: number;
  p95: number;
  max: number;
  histogram: Bin[];
  outlier_count: number;
  outliers: Outlier[];
  shared_labels: { label: string; value: string; outliers: number; rest: number }[];
}

export interface Difference {
  name: string;
  value: number;
  typical: number;
  delta: number;
  significant: boolean;
}

export interface MissingSymbols {
  module: string;
  build_id: string;
  /** Of the stacks that have an unnamed frame of it. */
  total: number;
}

export type Cell = string | number | null;

export interface SqlReply {
  columns: string[];
  rows: Cell[][];
  truncated: boolean;
}

/** By path. One that ends in a slash takes a last part. */
export interface Replies {
  totals: Summary;
  summary: FullSummary;
  functions: Head & { total: number; count: number; functions: FunctionRow[] };
  lines: Head & { total: number; lines: LineRow[] };
  flamegraph: FlameReply;
  timeseries: Timeseries;
  labels: { labels: string[] };
  "labels/": { values: string[]; profiles: number[]; count: number };
  profiles: { count: number; profiles: ProfileEntry[] };
  "profiles/": Profile;
  landmarks: Head & { landmarks: Landmark[] };
  spread: Spread;
  "peers/": Head & Judged & { selector: string; differences: Difference[] };
  diff: Diff;
  regressions: Regressions;
  markers: Judged & { markers: MarkerSummary[] };
  "flows/": Flow;
  "symbols/missing": { missing: MissingSymbols[] };
  "sql/schema": { tables: { name: string; description: string; columns: string[] }[] };
}
