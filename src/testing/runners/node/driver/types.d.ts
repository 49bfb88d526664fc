export type RunnerName = "vitest" | "jest" | "mocha" | "node:test";
export type Outcome = "passed" | "failed" | "skipped";
export type Lines = Record<string, number[]>;
export type Frame = { file: string; line: number };

/** What aprt asks for. */
export interface Request {
  report: string;
  root: string;
  origin: string;
  work: string;
  /** Ids of tests or files. One that begins with `*` is a part of an id. */
  only: string[] | null;
  coverage: boolean;
  stop: boolean;
  patient: boolean;
  timeout: number;
  /** It is not isolated. Another server takes those that are. */
  outside?: boolean;
}

/** What the driver asks of the runner's processes, in the file that `APRT_PLAN` names. */
export interface Plan extends Request {
  /** The file to append notes to. */
  notes: string;
  /** Tests that hung in an earlier attempt. */
  skip: string[];
}

/** How the user's command started a runner, in enough detail to do so again. */
export interface Launch {
  runner: RunnerName;
  node: string;
  flags: string[];
  script: string;
  args: string[];
  cwd: string;
  env: Record<string, string | undefined>;
}

export interface Fault {
  message: string;
  stack: string;
}

export interface Test {
  /** It is marked to be skipped. */
  disabled?: boolean;
  id: string;
  /** The absolute path of the test's file. */
  file: string;
  title?: string;
}

export interface Result extends Test {
  outcome: Outcome;
  seconds: number;
  faults: Fault[];
  lines?: Lines;
  hung?: boolean;
}

/** What the runner's processes tell the driver. */
export type Note = (
  | { kind: "launch"; launch: Launch }
  | { kind: "exit" }
  | { kind: "busy" }
  | { kind: "altered" }
  | { kind: "unknown"; reason: string }
  | { kind: "start"; test: Test }
  | { kind: "result"; result: Result }
  | { kind: "loaded"; test: Test; faults: Fault[]; hung?: boolean }
  | { kind: "leaks"; files: string[] }
) & { from?: string };

/** A runner that stays in memory between requests. */
export interface Warm {
  /** Gives the exit code, or null if a changed file is one that it cannot load anew. */
  run(changed: string[]): Promise<number | null>;
}

/** What the driver needs to know of a runner. */
export interface Adapter {
  /** Prepares this process, which is about to run the runner's script. */
  attach(script: string): void;
  /** Loads the runner, but nothing of the project. */
  preload?(script: string): void;
  warm?(script: string, args: string[]): Promise<Warm | null>;
}
