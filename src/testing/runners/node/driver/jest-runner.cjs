// Jest's `testRunner`: jest-circus, with the probe listening to its events.

const { Probe } = require("./probe.cjs");

/** @import { Test } from "./types.d.ts" */

const exported = require(String(process.env.APRT_CIRCUS));
const circus = exported.default ?? exported;

/** Circus pairs what was thrown with an error made where the test was written. @param {any} entry */
function errorOf(entry) {
  const [thrown, written] = Array.isArray(entry) ? entry : [entry];
  if (thrown?.stack || !written) return thrown;
  return { message: thrown?.message ?? `Thrown: ${String(thrown)}`, stack: written.stack };
}

/** @param {Probe} probe @param {Test} file @param {string | undefined} project */
function listener(probe, file, project) {
  /** @type {Map<any, Test>} */
  const names = new Map();
  const select = (/** @type {any} */ block, /** @type {Test} */ parent) => {
    for (const node of block.children) {
      const test = probe.child(parent, node.name);
      names.set(node, test);
      if (node.children) select(node, test);
      else if (!probe.wants(test)) node.mode = "skip";
    }
  };
  return (/** @type {any} */ event, /** @type {any} */ state) => {
    const test = names.get(event.test);
    if (event.name === "run_start") {
      probe.loaded(file);
      select(state.rootDescribeBlock, project ? probe.child(file, project) : file);
    } else if (test && event.name === "test_start") {
      if (!event.test.mode || event.test.mode === "only") probe.start(test);
    } else if (test && event.name === "test_done") {
      probe.finish(test, event.test.errors.length > 0 ? "failed" : "passed", event.test.errors.map(errorOf));
    } else if (test && ["test_skip", "test_todo"].includes(event.name)) {
      probe.finish(test, "skipped");
    }
  };
}

/** @param {any} globalConfig @param {any} config @param {any} environment @param {any} runtime
 * @param {string} testPath @param {unknown[]} rest */
module.exports = async function run(globalConfig, config, environment, runtime, testPath, ...rest) {
  const probe = new Probe();
  const file = probe.file(testPath);
  const ours = listener(probe, file, config.displayName?.name);
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {unknown} */ event, /** @type {unknown} */ state) => {
    ours(event, state);
    return theirs?.(event, state);
  };
  probe.loading(file);
  try {
    const result = await circus(globalConfig, config, environment, runtime, testPath, ...rest);
    if (result.testExecError) probe.loaded(file, [result.testExecError]);
    return result;
  } catch (error) {
    probe.loaded(file, [error]);
    throw error;
  }
};
