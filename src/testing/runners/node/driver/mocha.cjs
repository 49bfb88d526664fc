// Mocha, by listening to its runner in its own process.

const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");
const { amend, noteAltered, readPlan, unhook, unmocked, wantsFile } = require("./plan.cjs");
const { Probe } = require("./probe.cjs");

/** @import { Test } from "./types.d.ts" */

const UNWANTED = /^(-b|--bail|-w|--watch|-p|--parallel)$/;

/** Whether other files can do without this one: it has tests, and no hooks outside its suites.
 * @param {string} file */
function standsApart(file) {
  const code = readFileSync(file, "utf8");
  const hasRootHook = /^(before|after|setup|teardown|suiteSetup|suiteTeardown)(Each)?\(|^global(This)?\./m.test(code);
  return !hasRootHook && /^(describe|context|suite|it|test)[.(]/m.test(code);
}

/** Names the tests, and drops those that are not wanted.
 * @param {Probe} probe @param {any} suite @param {Map<any, Test>} names @param {string} fallback */
function select(probe, suite, names, fallback) {
  for (const node of [...suite.tests, ...suite.suites]) {
    names.set(node, probe.child(names.get(suite) ?? probe.file(node.file ?? fallback), node.title));
  }
  suite.tests = suite.tests.filter((/** @type {any} */ test) => probe.wants(/** @type {Test} */ (names.get(test))));
  for (const inner of suite.suites) select(probe, inner, names, fallback);
}

/** @param {Probe} probe @param {any} runner @param {string} fallback The file of what has none. */
function listen(probe, runner, fallback) {
  /** @type {Map<any, Test>} */
  const names = new Map();
  // By then `--delay` is over, and `.only` has had its say, which would bring dropped tests back.
  runner.on("start", () => select(probe, runner.suite, names, fallback));
  let hasEnded = false;
  runner.on("end", () => (hasEnded = true));
  process.on("exit", () => {
    if (hasEnded || probe.running.size > 0) return;
    const error = { message: "the process ended before the tests did", stack: "" };
    probe.loaded(probe.file(runner.currentRunnable?.file ?? fallback), [error]);
  });
  /** A retry is a copy of its test, and before Mocha 7 does not say of which. @type {any} */
  let retried;
  const name = (/** @type {any} */ test) =>
    names.get(test.currentRetry() > 0 ? retried : test) ??
    probe.child(probe.file(test.file ?? fallback), test.fullTitle());

  runner.on("test", (/** @type {any} */ test) => names.has(test) && probe.start(name(test)));
  runner.on("pass", (/** @type {any} */ test) => probe.finish(name(test), "passed"));
  runner.on("pending", (/** @type {any} */ test) => probe.finish(name(test), "skipped"));
  runner.on("retry", (/** @type {any} */ test, /** @type {Error} */ error) => {
    if (test.currentRetry() === 0) retried = test;
    probe.finish(name(test), "failed", [error]);
  });
  runner.on("fail", (/** @type {any} */ failed, /** @type {Error} */ error) => {
    // A hook's failure is that of the test that it ran for.
    const test = failed.type === "hook" ? failed.ctx?.currentTest : failed;
    if (test?.type === "test") probe.finish(name(test), "failed", [error]);
    else probe.loaded(probe.file(failed.file ?? fallback), [error]);
  });
}

/** @param {string} script */
const home = (script) => script.replace(/[\\/](bin|lib[\\/]cli)[\\/][^\\/]+$/, "");

/** @param {string} script */
function preload(script) {
  const commands = path.join(home(script), "lib/cli/commands.js");
  require(existsSync(commands) ? commands : home(script));
}

/** By a flag or by its configuration. @param {string} script @param {string[]} args */
function mayBeParallel(script, args) {
  const options = path.join(home(script), "lib/cli/options");
  try {
    return require(existsSync(`${options}.cjs`) ? `${options}.cjs` : options).loadOptions(args).parallel;
  } catch {
    return true;
  }
}

/** @param {string} script */
function attach(script) {
  const given = process.argv.splice(2);
  process.argv.push(...amend(given, UNWANTED, ["--no-bail", "--no-watch", "--no-parallel"]));
  if (!readPlan().only && mayBeParallel(script, given)) noteAltered();
  const exported = require(home(script));
  const Mocha = exported.default ?? exported;
  const { loadFiles, loadFilesAsync } = Mocha.prototype;
  const { run } = Mocha.Runner.prototype;
  const fallback = path.resolve("package.json");

  // Not before the files load, as Mocha may start itself again with Node's flags.
  const begin = unmocked((/** @type {any} */ mocha) => {
    Object.assign(Mocha.prototype, { loadFiles }, loadFilesAsync && { loadFilesAsync });
    unhook();
    const probe = new Probe();
    Mocha.Runner.prototype.run = function (/** @type {unknown[]} */ ...args) {
      Mocha.Runner.prototype.run = run;
      listen(probe, this, fallback);
      return run.apply(this, args);
    };
    const files = mocha.files.map((/** @type {string} */ file) => path.resolve(file));
    mocha.files = files.filter((/** @type {string} */ file) => wantsFile(probe.plan, file) || !standsApart(file));
    mocha.suite.on("pre-require", (/** @type {unknown} */ _, /** @type {string} */ file) =>
      probe.loading(probe.file(file)),
    );
    mocha.suite.on("post-require", (/** @type {unknown} */ _, /** @type {string} */ file) =>
      probe.loaded(probe.file(file)),
    );
    return (/** @type {unknown} */ error) => {
      if (probe.pending) probe.loaded(probe.pending, [error]);
      throw error;
    };
  });

  // Mocha loads its files this way before 7.1.
  Mocha.prototype.loadFiles = function (/** @type {unknown[]} */ ...args) {
    const fail = begin(this);
    try {
      return loadFiles.apply(this, args);
    } catch (error) {
      return fail(error);
    }
  };
  if (!loadFilesAsync) return;
  Mocha.prototype.loadFilesAsync = function (/** @type {unknown[]} */ ...args) {
    const fail = begin(this);
    return loadFilesAsync.apply(this, args).catch(fail);
  };
}

module.exports = { attach, preload };
