// The server's own messages, as docs/protocol.md describes them.
import { NotificationType, type Range, RequestType } from "vscode-languageclient/node";

/** A model reads these. */
export const SCORED_LANGUAGES = [
  ...["python", "javascript", "javascriptreact", "typescript", "typescriptreact"],
  ...["go", "java", "ruby", "rust", "c", "cpp", "csharp"],
  ...["cuda-cpp", "html", "vue", "svelte"],
];

/** The rest are only searched for copies. */
export const LANGUAGES = [
  ...SCORED_LANGUAGES,
  ...["php", "kotlin", "kotlinscript", "swift", "scala", "dart", "objective-c", "objective-cpp"],
  ...["zig", "solidity", "groovy", "gradle", "haxe", "d", "vala", "glsl", "hlsl", "wgsl", "metal"],
  ...["shellscript", "fish", "powershell", "perl", "lua", "luau", "tcl", "awk", "crystal"],
  ...["coffeescript", "gdscript", "r", "julia", "matlab", "octave", "fortran", "FortranFreeForm"],
  ...["FortranFixedForm", "cython", "haskell", "elixir", "erlang", "elm", "fsharp", "clojure"],
  ...["lisp", "commonlisp", "scheme", "racket", "sql", "postgres", "plsql", "pascal"],
  ...["objectpascal", "ada", "vhdl", "verilog", "systemverilog", "vb", "nim"],
];

/** These are sent to the server only when it looks for secrets. */
export const CONFIGURATION = [
  ...["dotenv", "yaml", "json", "jsonc", "toml", "ini", "properties", "xml"],
  ...["dockerfile", "dockercompose", "terraform"],
];

export interface Status {
  state: "idle" | "loading" | "ready" | "busy" | "uncalibrated" | "paused" | "failed";
  message: string;
  model?: string | null;
  device?: string | null;
  declined?: boolean;
  sources?: number;
  /** Only a running server gives these. */
  paused?: boolean;
  choice?: string | null;
  revision?: number;
}

export type Remedy = "useCpu" | "chooseModel";

export interface Finding {
  uri: string;
  file: string;
  cell: number | null;
  range: Range;
  name: string;
  severity: "note" | "warning";
  message: string;
  brief: string;
  outOfDate: boolean;
  code: string;
  fingerprint: string;
  reason: string | null;
  settledBy: "baseline" | "comment" | "attribution" | null;
  source?: {
    name: string | null;
    version: string | null;
    url?: string | null;
    licence: string | null;
  };
  decision?: "accepted" | "attributed" | "not_a_copy";
  entry?: string;
  decided_by?: string;
  decided_on?: string;
  until?: string;
  expired?: boolean;
}

/** What `memlens.accept` takes besides an address and a reason. */
export interface Terms {
  notACopy?: boolean;
  all?: "file" | "source";
  ask?: ("until" | "source" | "licence")[];
}

/** Several findings that are decided on at once. */
export interface Group {
  name: string;
  findings: Finding[];
}

export interface Decided {
  decided: number;
  twins: string[];
  undo: string;
}

export interface Skipped {
  path: string;
  reason: string;
}

export interface Findings {
  state: "none" | "running" | "done" | "cancelled";
  restarted: boolean;
  headline: string;
  limits: string;
  coverage?: { message: string };
  workspace?: { message: string } | null;
  changedFiles: number;
  expectedByChance: number;
  findings: Finding[];
  accepted: Finding[];
  skipped: Skipped[];
}

export interface Model {
  name: string;
  references: string[];
  cutoff: string | null;
  licence: string | null;
  downloadGb: number | null;
  memoryGb: number | null;
  halfWidthGb: number | null;
  downloaded: boolean;
  calibration: "shipped" | "user" | "none";
  detection: { overall: number } | null;
  totalDownloadGb: number | null;
  totalMemory: string | null;
  speed: string | null;
}

/** An address that outlives edits. */
export interface Named {
  name: string;
  line: number;
}

export interface Removal {
  removed: number;
  undo: string;
}

export interface Comparison extends Named {
  comment: string;
  model: string;
  summary: string;
  original: string;
  regenerated: string;
}

export interface CopiedSource extends Named {
  title: string;
  summary: string;
  original: string;
  text: string;
  /** Of a rewrite or a port: what both texts have, and the source's language. */
  shared?: Record<"original" | "text", Range[]>;
  language?: string;
}

export interface Index {
  folder: string;
  sources: { name: string; version: string | null; location: string; lines: number }[];
}

export interface HeatMap {
  version: number;
  tokens: { range: Range; level: number }[];
}

export const statusChanged = new NotificationType<Status>("memlens/status");
export const findingsChanged = new NotificationType<Findings>("memlens/findings");
export const documentScored = new NotificationType<{ uri: string }>("memlens/scored");
export const remedyChosen = new NotificationType<{ remedy: Remedy }>("memlens/remedy");
export const listModels = new RequestType<object, Model[], void>("memlens/models");
export const listSources = new RequestType<object, Index, void>("memlens/index");
export const heatMap = new RequestType<{ textDocument: { uri: string } }, HeatMap | null, void>(
  "memlens/heatMap",
);
