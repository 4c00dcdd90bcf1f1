// What the page and the worker say to each other. python/workbench makes these shapes.

export const DIALECTS = ["diceql", "anydice"] as const;
export const VIEWS = ["exactly", "at-least", "at-most", "summary", "grid"] as const;
export type Dialect = (typeof DIALECTS)[number];
export type View = (typeof VIEWS)[number];

export interface TextFile {
  name: string;
  text: string;
}
export interface Source {
  text: string;
  dialect: Dialect;
  files: TextFile[];
}
export interface Limits {
  seconds: number;
  memory_mb: number;
}
export interface Job extends Source {
  limits: Limits;
}

export interface Place {
  file: string;
  from: number;
  to: number;
  line: number;
}
export interface Fault {
  message: string;
  hint: string;
  /** `needs` is what higher limits would have to pass, where they might help. */
  limit?: { needs: [seconds: number, megabytes: number] | null };
  place?: Place;
  /** Each is `offered` `at` a place in the hint, and makes a `change` in the fault's file. */
  spellings?: { offered: string; at: number; change: { from: number; to: number; insert: string } }[];
}

export interface NamedNumber {
  name: string;
  from: number;
  to: number;
}
export interface Reading {
  tokens: [kind: string, from: number, to: number][];
  numbers: NamedNumber[] | null;
  suits: Dialect | null;
}
export type HelpLine = [code: string, meaning: string];

export interface Series {
  name: string;
  points: [x: number, y: number][];
  spreads: number[];
  /** Of a simulation. */
  intervals: [x: number, low: number, high: number][];
  exact: boolean;
}
export interface SeriesChart {
  style: "bars" | "lines" | "points";
  title: string;
  caption: string;
  x_label: string;
  y_label: string;
  series: Series[];
  percent: boolean;
  /** If any, the names of x = 0, 1, 2... */
  categories: string[];
}
export interface HeatMap {
  style: "map";
  title: string;
  caption: string;
  x_label: string;
  y_label: string;
  columns: string[];
  rows: string[];
  cells: { x: number; y: number; colour: string; ink: string; text: string }[];
  key: { name: string; colour: string }[];
}
export interface Tornado {
  style: "tornado";
  title: string;
  caption: string;
  x_label: string;
  y_label: string;
  centre: number;
  names: string[];
  ends: [down: number, up: number][];
}
export type Chart = SeriesChart | HeatMap | Tornado;

export interface Column {
  header: string;
  cells: string[];
  align: "left" | "right" | "point";
  bars: number[];
  /** The count of each cell and their total, where they were asked for and are exact. */
  counts: string[];
  total: string;
}
export interface Table {
  title: string;
  facts: string[];
  columns: Column[];
  remarks: string[];
  row_headers: number;
  /** The row in the thick of the chances. */
  middle: number;
}
export interface Block {
  exact: boolean;
  sampled: boolean;
  charts: Chart[];
  summary: Table[];
  tables: Table[];
}
export interface Answer {
  blocks: Block[];
  omitted: number;
  /** Long tables were folded to save time: ask again without `hurry`. */
  hurried: boolean;
  gridded: boolean;
  notes: string[];
  /** The failed ones come first. */
  checks: { label: string; unmet: string[]; sampled: boolean }[];
  passed: number;
  checked: number;
  /** Where trials are still to be played. */
  simulation: { token: string; played: number; trials: number } | null;
  targets: { index: number; label: string }[];
}
export interface Roll {
  label: string;
  value: string;
  exact: boolean;
  trace: string;
}
export interface Fits {
  searched: string;
  sampled: boolean;
  charts: Chart[];
  fits: Fit[];
  simpler: Fit[];
}
export interface Fit {
  source: string;
  distance: string;
  mean: string;
  stddev: string;
}

type Share = [first: number, stop: number];

export interface Calls {
  read(given: { texts: string[]; dialect: Dialect }): Reading[];
  complete(given: Source & { before: string }): { text: string; display: string; meaning: string; typed: string }[];
  enclosing(given: Source & { before: string }): HelpLine | null;
  describe(given: Source & { word: string }): HelpLine[];
  tabulate(given: TextFile): Table;
  answer(given: Job & { view: View; fractions: boolean; hurry: boolean; run: number | null }): Answer | null;
  shares(given: { token: string }): { subjects: string; waiting: Share[] };
  prepare(given: { limits: Limits }): boolean;
  play(given: { subjects: string; share: Share; limits: Limits }): string;
  enter(given: { token: string; share: Share; played: string }): null;
  roll(given: Job): Roll[];
  fit(given: Job & { target: number; using: string; view: View }): Fits;
  sensitivity(given: Job): Block;
  explain(given: Job & { lowered: boolean }): string[];
  export(given: Job & { format: "csv" | "json"; view: View }): string;
}

export interface Request {
  method: keyof Calls;
  given: object;
  /** A blob's address, which the page revokes to stop the call. */
  ticket: string;
}

export type Reply =
  | { kind: "value"; value: unknown }
  | { kind: "fault"; fault: Fault }
  | { kind: "stopped" }
  | { kind: "needs"; module: string };

export type Message =
  | Reply
  | { kind: "download"; what: string; share: number }
  | { kind: "downloaded"; module: string; failed: boolean }
  | { kind: "importing"; module: string }
  | { kind: "ready"; lock: string }
  | { kind: "progress"; states: number; trials: number }
  | { kind: "died"; reason: string };
