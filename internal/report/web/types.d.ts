// The data of the pages, as package report writes it, and what the modules pass to each other.

declare const echarts: { init(box: HTMLElement, theme: null, options: object): Chart };

interface Chart {
  setOption(option: object): void;
  on(event: "click", handle: (item: ChartItem) => void): void;
  dispose(): void;
}

/** What ECharts tells a formatter or a click handler. */
interface ChartItem {
  seriesName: string;
  dataIndex: number;
  axisValue: string | number;
  value: number | (number | null)[];
  data: { href?: string };
}

/** What a series that draws itself is given. */
interface Drawing {
  value(dimension: number): number;
  coord(values: number[]): number[];
}

/** What can go into an element. What is false, null or empty is left out. */
type Content = Node | string | number | false | null | undefined | Content[];

interface Estimate {
  v: number;
  ci?: [number, number];
  bound?: boolean;
}
interface Term {
  word: string;
  meaning: string;
}
interface Charge {
  hardware: string;
  gpu_hours: number;
  tiers: number;
  among: number;
}
interface Limit {
  lower: Charge;
  upper: Charge;
}
interface Prices {
  currency: string;
  given: Record<string, number>;
}

interface Field {
  text: string;
  value?: number;
  cost?: Charge;
}
interface Row {
  fields: Field[];
  link?: string;
  key?: string;
  is_best?: boolean;
  is_unusable?: boolean;
}
interface Table {
  heading: string[];
  rows: Row[];
  terms: Term[];
}

interface Pricing {
  gist: string;
  text: string;
  amounts: Record<string, Charge>;
  others: Charge[];
}
interface Point {
  topic: string;
  gist: string;
  text: string;
  pricing?: Pricing;
}
interface PickedBest {
  key: string;
  limits: Limit[];
  points: Point[];
  contested: Point[];
  challengers: { name: string; hardware: string; limit: Limit }[];
}
interface Choice {
  kinds: string[];
  key: string;
  picks: PickedBest[];
}
interface Brief {
  choice?: Choice;
  source: string;
  name: string;
  workload: string;
  points: Point[];
  terms: Term[];
}

interface Overview {
  title: string;
  caveats: string[];
  briefs: Brief[];
  answer: Table | null;
  days: { text: string; table: Table | null }[];
  details: { text: string; command?: string }[];
  race: Table | null;
  history: Table | null;
  checks: Table | null;
  besides: { text: string; table: Table | null }[];
  scenario: Table | null;
  cells: Table;
}

interface Trend {
  title: string;
  label: string;
  source: string;
  days: { date: string; value: Estimate; step: string }[];
}

interface RunAnswer {
  title: string;
  brief: Brief;
  findings: { severity: string; title: string; text: string }[];
  periods: Table | null;
  latency: Table | null;
  errors: Table | null;
  workers: Table | null;
  facts: [string, string][];
}

interface Detail {
  curves: Record<string, [number, number][] | undefined>;
  /** The least, the quartiles and the most, and then the mean. */
  prompts: number[];
  timeline: Record<string, (number | null)[] | undefined> & { t?: number[] };
  bars: [user: number, stream: number, start: number, wait: number, length: number, hits: number, isBad: number][];
  bar_traces: string[];
}

interface Audit {
  input_tokens: number;
  new_tokens: number;
  hit_tokens: number;
  gpu_hit_tokens: number | null;
  offload_hit_tokens: number | null;
  rounding_tokens: number;
  lost_tokens: number;
  by_idle: { from_s: number; to_s: number | null; requests: number; lost_share: number }[];
}

interface Run {
  name: string;
  link: string;
  config: number;
  users: number;
  load?: number;
  source: string;
  note: string;
  status: string;
  error: string;
  met_slo: boolean;
  is_open: boolean;
  is_best: boolean;
  figures?: Record<string, Estimate | null>;
  answer?: RunAnswer;
  detail?: Detail;
  audit?: Audit;
  window?: { open_s: number | null; close_s: number | null };
}

interface Config {
  name: string;
  source: string;
  colour: number;
  marker: number;
  runs: number[];
  mode: string;
}

interface ReportData {
  is_probe?: boolean;
  version: string;
  prices: Prices;
  per_gpu: boolean;
  note: string;
  overview: Overview;
  runs: Run[];
  configs: Config[];
  trends: Trend[];
  cohorts: { all: number[]; groups: number[][] }[];
  slo: { ttft_s: number; speed: number; share: number } | null;
  scenario_axes: [string, string];
}

interface SizeOption {
  key: string;
  is_best: boolean;
  fleet: {
    source: string;
    hardware: string;
    offload: string;
    replicas: number;
    speed_p50: number | null;
  };
  gpus: number;
  cost: Charge;
}

interface ProfileData {
  title: string;
  source: string;
  note: string;
  facts: string[];
  caveats: string[];
  table: Table;
  charts: ProfileChart[];
}

interface ProfileChart {
  title: string;
  caption: string;
  x_name: string;
  /** Each has its x, the measured ms, the fitted ms, and 1 if it was held out. */
  points: number[][];
}

interface Purchase {
  key: string;
  title: string;
  confirm: string[];
  assumptions: string[];
}

interface SizeData {
  note: string;
  prices: Prices;
  caveats: string[];
  brief: Brief | null;
  table: Table | null;
  models: Table | null;
  cost_label: string;
  options: SizeOption[];
  reasons: string[];
  purchases: Purchase[];
}

interface Session {
  id: string;
  hit_rate: number | null;
  turns: [reused: number, fresh: number, stream: number][];
}
interface Histogram {
  title: string;
  caption: string;
  unit: string;
  counted: string;
  bins: [number, number][];
}

interface WorkloadData {
  title: string;
  source: string;
  note: string;
  estimated: boolean;
  totals: { traces: number; requests: number; subagents: number; input_tokens: number; ideal_hit_rate: number | null };
  sessions: Session[];
  table: Table;
  growth: number[][];
  prompt_reply: number[][];
  turns_peak: number[][];
  histograms: Histogram[];
}

/** A point of a scatter plot. */
interface Mark {
  x: Estimate;
  y: Estimate;
  name: string;
  about: string;
  ink: string;
  symbol: string;
  href?: string;
  isHollow?: boolean;
  isPale?: boolean;
  isBest?: boolean;
  /** It is written beside the point if there is room, and always for the best. */
  label?: string;
}

/** A line through some marks. */
interface Path {
  marks: Mark[];
  ink: string;
  dashes: string;
}

interface Scale {
  label: string;
  min: number;
  max: number;
  isLog: boolean;
  ticks: number[];
  /** The SLO's value, where the axis shows what the SLO judges. */
  target?: number;
}

/** What a figure shows. The option is made again whenever the chart's size or its legend changes. */
interface FigureSpec {
  title: string;
  caption?: Content;
  source?: string;
  isMain?: boolean;
  height?: number;
  /** The series that its legend can hide. */
  legend?: { name: string; ink: string }[];
  option: (size: { width: number; height: number }) => ChartOption;
}

interface ChartOption {
  xAxis: object;
  yAxis: object;
  tooltip: object;
  series: ({ name?: string } & Record<string, unknown>)[];
}
