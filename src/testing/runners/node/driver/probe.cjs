// Lives where the tests run, whatever the runner: names them, times them and reports on them.

const path = require("node:path");
const { Worker, isMainThread, setEnvironmentData } = require("node:worker_threads");
const { describe, withPlace } = require("./fault.cjs");
const { fileId, inside, partsOf, readPlan, send, unmocked } = require("./plan.cjs");

/** @import { Fault, Note, Outcome, Test } from "./types.d.ts" */

// Taken now, since tests fake the clock.
const { bigint: now } = process.hrtime;
const inspector = () => require("./inspect.cjs");
/** Seconds beyond a test's limit for unpatched code to load. With a patch, aprt keeps the time. */
const LOAD_SECONDS = 60;
const MOST_LEAKS = 5;

// The recorder starts at a test's first call, by when that may have replaced the environment.
if (process.env.APRT_TRACE) setEnvironmentData("APRT_TRACE", process.env.APRT_TRACE);

/** @type {Worker | undefined} */
let watchdog;
/** @type {InstanceType<ReturnType<typeof inspector>["Coverage"]> | undefined} */
let coverage;

const startWatchdog = unmocked(() => {
  if (watchdog) return;
  const { APRT_PLAN, APRT_LAUNCH, PATH } = process.env;
  watchdog = new Worker(path.join(__dirname, "watchdog.cjs"), {
    execArgv: [],
    env: { APRT_PLAN, APRT_LAUNCH, PATH },
    workerData: { guardsMainThread: isMainThread },
  });
  watchdog.unref();
});

class Probe {
  plan = readPlan();
  only = this.plan.only && new Set(this.plan.only);
  parts = partsOf(this.plan);
  /** @type {Map<string, number>} */
  uses = new Map();
  /** @type {Map<Test, bigint>} */
  running = new Map();
  /** @type {Test | undefined} */
  pending;
  hasFailed = false;

  constructor() {
    Error.stackTraceLimit = Math.max(Error.stackTraceLimit, 50);
    startWatchdog();
    if (this.plan.coverage) coverage ??= new (inspector().Coverage)(this.plan.root);
  }

  /** The step that loads a file, which is also the parent of its tests. @param {string} file @returns {Test} */
  file(file) {
    return { id: fileId(this.plan.root, file), file };
  }

  /** Names a test or a suite. Call it once for each, in the order written: namesakes are numbered.
   * @param {Test} parent @param {string} title @returns {Test} */
  child(parent, title) {
    const name = title.replaceAll(this.plan.root, "<root>");
    const id = parent.id + (parent.id.includes("::") ? " > " : "::") + name;
    const uses = (this.uses.get(id) ?? 0) + 1;
    this.uses.set(id, uses);
    return uses > 1 ? this.child(parent, `${name} #${uses}`) : { id, file: parent.file, title };
  }

  /** @param {Test} test */
  wants({ id, file }) {
    const { only, parts, plan } = this;
    if (plan.skip.includes(id)) return false;
    return !only || only.has(id) || only.has(fileId(plan.root, file)) || parts.some((part) => id.includes(part));
  }

  /** @param {Test} file */
  loading(file) {
    this.pending = file;
    this.arm();
  }

  /** Also for errors that belong to a file but to none of its tests. @param {Test} file @param {any[]} errors */
  loaded(file, errors = []) {
    this.pending = undefined;
    this.arm();
    send({ kind: "loaded", test: file, faults: errors.map((error) => describe(withPlace(error))) });
  }

  /** @param {Test} test */
  start(test) {
    if (this.running.size === 0) coverage?.take();
    this.pending = undefined;
    send({ kind: "start", test });
    this.running.set(test, now());
    this.arm();
  }

  /** @param {Test} test @param {Outcome} outcome @param {unknown[]} errors */
  finish(test, outcome, errors = []) {
    const started = this.running.get(test);
    const seconds = started ? Number(now() - started) / 1e9 : 0;
    this.running.delete(test);
    this.arm();
    if (outcome === "skipped" && !this.wants(test) && !started) return;
    const faults = errors.map((error) => describe(error));
    send({
      kind: "result",
      result: { ...test, outcome, seconds, faults, lines: started ? coverage?.take() : undefined },
    });
    if (outcome === "failed" && !this.hasFailed && !this.only) this.findLeaks();
    this.hasFailed ||= outcome === "failed";
  }

  findLeaks() {
    const { origin, root, work } = this.plan;
    const strays = (/** @type {string} */ file) =>
      inside(origin, file) && ![root, work, __dirname].some((folder) => inside(folder, file));
    send({ kind: "leaks", files: inspector().scripts().filter(strays).slice(0, MOST_LEAKS) });
  }

  get limit() {
    return this.plan.timeout + (this.running.size > 0 ? 0 : LOAD_SECONDS);
  }

  arm() {
    const hang = unmocked(() => this.hung(String(new Error().stack), coverage?.take()).forEach(send));
    Object.defineProperty(process, Symbol.for("aprt.hang"), { value: hang, configurable: true });
    watchdog?.postMessage({ seconds: this.limit, notes: this.hung("") });
  }

  /** What to report if time runs out now. @param {string} stack @param {import("./types.d.ts").Lines} [lines]
   * @returns {Note[]} */
  hung(stack, lines) {
    const seconds = this.limit;
    /** @type {Fault[]} */
    const faults = [{ message: `Timeout: still running after ${Number(seconds.toPrecision(3))} s`, stack }];
    if (this.pending && this.plan.patient) return [{ kind: "loaded", test: this.pending, faults, hung: true }];
    return [...this.running.keys()].map((test) => ({
      kind: "result",
      result: { ...test, outcome: "failed", seconds, faults, lines, hung: true },
    }));
  }
}

// Runners call these between a test's hooks, while its mocks are in place.
for (const name of /** @type {const} */ (["file", "child", "wants", "loading", "loaded", "start", "finish"])) {
  Object.defineProperty(Probe.prototype, name, { value: unmocked(Probe.prototype[name]) });
}

module.exports = { Probe, startWatchdog };
