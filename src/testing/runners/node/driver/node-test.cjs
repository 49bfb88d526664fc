// node:test, from within the process of each test file. Its reporters run in the parent, which
// hears of a test too late to interrupt it and cannot tell namesakes apart when selecting. Every
// test is an async resource, which is how this gets at the class.

const { createHook } = require("node:async_hooks");
const { mayDefine, readPlan, unhook, wantsFile } = require("./plan.cjs");
const { toPath } = require("./sourcemap.cjs");

/** @import { Test } from "./types.d.ts" */
/** @import { Probe } from "./probe.cjs" */

/** @param {any} node */
const isSuite = (node) => node.reportedType === "suite";

/** What the user's code threw, out of the runner's wrappers. @param {any} node @returns {unknown} */
function errorOf(node) {
  const { error, parent, subtests } = node;
  if (error?.failureType === "subtestsFailed")
    return errorOf(subtests.find((/** @type {any} */ inner) => !inner.passed));
  if (error?.failureType === "cancelledByParent" && parent?.error && parent.error.failureType !== "subtestsFailed") {
    return errorOf(parent);
  }
  return error?.code === "ERR_TEST_FAILURE" && typeof error.cause !== "string" ? (error.cause ?? error) : error;
}

/** @param {Probe} probe @param {any} prototype @param {string} script */
function instrument(probe, prototype, script) {
  const { only, skip } = probe.plan;
  /** @type {Map<any, Test>} */
  const names = new Map();
  const name = (/** @type {any} */ node) => {
    let test = names.get(node);
    if (!test) {
      const parent = node.parent.parent ? name(node.parent) : probe.file(script || toPath(node.loc.file));
      if (!parent.title) probe.loaded(parent);
      names.set(node, (test = probe.child(parent, node.name)));
    }
    return /** @type {Test} */ (test);
  };
  // A test needs those that it is nested in, and its result depends on those nested in it.
  /** @type {(node: any) => boolean} */
  const isChosen = (node) => !!node.parent && (probe.wants(name(node)) || isChosen(node.parent));
  const leadsOn = (/** @type {Test} */ { id }) => only?.some((wanted) => wanted.startsWith(`${id} > `));
  // What is nested in a suite or a test may not be known until that runs.
  const mayHoldPart = (/** @type {any} */ node) => {
    if (isSuite(node)) return probe.parts.length > 0;
    const code = String(node.fn);
    return /\b(test|it)\(/.test(code) && mayDefine(probe.plan, name(node).id, code);
  };
  const isNeeded = (/** @type {any} */ node) => {
    const test = name(node);
    if (skip.includes(test.id)) return leadsOn(test) ?? false;
    return isChosen(node) || leadsOn(test) || mayHoldPart(node);
  };

  /** @type {Set<any>} */
  const ending = new Set();
  const finish = (/** @type {any} */ node) => {
    if (!ending.delete(node)) return;
    const test = name(node);
    if (!isSuite(node)) {
      const outcome = node.isTodo || (node.skipped && node.passed) ? "skipped" : node.passed ? "passed" : "failed";
      test.disabled = node.skipped;
      probe.finish(test, outcome, outcome === "failed" ? [errorOf(node)] : []);
    } else if (!node.passed && !["subtestsFailed", "cancelledByParent"].includes(node.error?.failureType)) {
      probe.loaded(probe.file(test.file), [errorOf(node)]);
    }
  };

  const { start, run, postRun } = prototype;
  prototype.start = function (/** @type {unknown[]} */ ...args) {
    if (this.parent && !isNeeded(this)) {
      if (isSuite(this)) Object.assign(this.hooks, { before: [], after: [] });
      else Object.assign(this, { skipped: true, fn() {}, expectedAssertions: undefined });
    }
    return start.apply(this, args);
  };
  prototype.run = function (/** @type {unknown[]} */ ...args) {
    // The next test starts from within the `postRun` of the last, whose coverage must be taken first.
    [...ending].reverse().forEach(finish);
    if (this.parent && !this.skipped) probe.start(name(this));
    return run.apply(this, args);
  };
  prototype.postRun = function (/** @type {unknown[]} */ ...args) {
    if (this.parent) ending.add(this);
    const result = postRun.apply(this, args);
    finish(this);
    return result;
  };
}

/** @param {string} script Empty if all files share this process. */
function attach(script) {
  if (script && !wantsFile(readPlan(), script)) process.exit(0);
  delete process.env.APRT_NODE_TEST;
  unhook();
  const probe = new (require("./probe.cjs").Probe)();
  /** @type {any} */
  let root;
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      // The first is the root, which is of the base class.
      root = resource;
      instrument(probe, Object.getPrototypeOf(root), script);
    },
  }).enable();
  // The exit code does not tell of these: Node 24 leaves it at 0, and a failed test sets it anyway.
  process.on("exit", () => {
    for (const closing of root?.hooks.after ?? []) {
      if (closing.error) probe.loaded(probe.file(script || toPath(closing.loc.file)), [errorOf(closing)]);
    }
  });
  if (!script) return;

  const file = probe.file(script);
  /** @type {unknown[]} */
  const uncaught = [];
  probe.loading(file);
  process.on("uncaughtExceptionMonitor", (error) => uncaught.push(error));
  process.on("exit", (code) => {
    // As after a promise that is rejected once its test is over.
    if (code && uncaught.length === 0 && probe.running.size === 0) {
      uncaught.push(new Error(`the file's process ended with code ${code}, though none of its tests failed`));
    }
    if (uncaught.length > 0 && !probe.hasFailed) probe.loaded(file, uncaught);
    else if (probe.pending && !code) probe.loaded(file);
  });
}

function preload() {
  require("node:test");
  require("node:assert");
}

module.exports = { attach, preload };
