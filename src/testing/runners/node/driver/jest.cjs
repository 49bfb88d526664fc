// Jest's main process. `jest-runner.cjs` reports from where the tests run.

const { createRequire } = require("node:module");
const path = require("node:path");
const { amend, readPlan, unhook } = require("./plan.cjs");

/** @import { Warm } from "./types.d.ts" */

const UNWANTED =
  /^(-[buof]|--(no-)?(ci|bail|watch(All|-all|man)?|update-?[sS]napshot|only-?([cC]hanged|[fF]ailures)|test-?[rR]unner))$/;
const UNWANTED_IN_A_SHORTCUT = /^(-i|--(no-)?(coverage|collect-?[cC]overage|run-?[iI]n-?[bB]and|force-?[eE]xit))$/;

/** Follows Jest's own dependencies, which pnpm does not hoist. @param {string} from @param {string[]} names */
const resolve = (from, names) => names.reduce((file, name) => createRequire(file).resolve(name), from);

/** @param {string} script */
const cli = (script) =>
  /jest-cli[\\/]bin/.test(script)
    ? path.join(script, "../../package.json")
    : resolve(script, ["jest-cli/package.json"]);

/** @param {string} script @param {string[]} given */
function prepare(script, given) {
  unhook();
  process.env.APRT_CIRCUS = resolve(cli(script), ["jest-config", "jest-circus/runner"]);
  const ours = ["--ci", "--bail=0", "--no-watch", "--no-watchAll", "--no-watchman"];
  // Each candidate leaves a file in the cache, and aprt prunes only its own folders.
  if (!given.some((arg) => /^--cache-?[dD]/.test(arg)))
    ours.push(`--cacheDirectory=${path.join(readPlan().work, "jest")}`);
  const args = amend(given, UNWANTED, [...ours, `--testRunner=${path.join(__dirname, "jest-runner.cjs")}`]);
  if (!readPlan().only) return args;
  const sequencer = `--testSequencer=${path.join(__dirname, "jest-sequencer.cjs")}`;
  const alone = amend(args, UNWANTED_IN_A_SHORTCUT, ["--no-coverage", "--passWithNoTests", "--forceExit", sequencer]);
  // Jest refuses to be given both.
  return alone.some((arg) => /^(-w|--max-?[wW]orkers)/.test(arg)) ? alone : amend(alone, /^$/, ["--runInBand"]);
}

/** @param {string} script */
function attach(script) {
  process.argv.push(...prepare(script, process.argv.splice(2)));
}

/** Runs Jest again and again in one process, as its watch mode does: each test file still gets
 * a module registry of its own. @param {string} script @param {string[]} args @returns {Promise<Warm | null>} */
async function warm(script, args) {
  process.env.NODE_ENV ??= "test";
  const { buildArgv } = require(path.dirname(cli(script)));
  const { runCLI } = require(resolve(cli(script), ["@jest/core"]));
  if (!buildArgv) return null;
  const argv = await buildArgv(prepare(script, args));
  return {
    async run(changed) {
      // Transformers, reporters and global set-up are loaded outside that registry.
      if (changed.some((file) => file in require.cache)) return null;
      const { results } = await runCLI({ ...argv }, argv.projects ?? [process.cwd()]);
      return results.success ? 0 : 1;
    },
  };
}

module.exports = { attach, warm };
