// Jest's main process. `jest-runner.cjs` reports from where the tests run.

const { createRequire } = require("node:module");
const path = require("node:path");
const { amend, noteAltered, readPlan, unhook } = require("./plan.cjs");

/** @import { Warm } from "./types.d.ts" */

const UNWANTED =
  /^(-[buof]|--(no-)?(ci|bail|watch(All|-all|man)?|update-?[sS]napshot|only-?([cC]hanged|[fF]ailures)|test-?[rR]unner))$/;
const UNWANTED_IN_A_SHORTCUT = /^(-i|--(no-)?(coverage|collect-?[cC]overage|run-?[iI]n-?[bB]and|force-?[eE]xit))$/;
const RUNNER = path.join(__dirname, "jest-runner.cjs");
const PATTERNS = /IgnorePatterns$|^unmockedModulePathPatterns$|^testRegex$/;

/** Follows Jest's own dependencies, which pnpm does not hoist. @param {string} from @param {string[]} names */
const resolve = (from, names) => names.reduce((file, name) => createRequire(file).resolve(name), from);

/** @param {string} script */
const cli = (script) =>
  /jest-cli[\\/]bin/.test(script)
    ? path.join(script, "../../package.json")
    : resolve(script, ["jest-cli/package.json"]);

/** @param {string} text */
const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Jest matches patterns against whole paths. This hides from one the folders that only the copy
 * lies under, such as `.cache`, and has `<rootDir>` stand for the user's tree too, where links lead.
 * @param {string} pattern @param {import("./types.d.ts").Plan} plan */
function relocate(pattern, { root, origin }) {
  const [ours, theirs] = [root.split(path.sep), origin.split(path.sep)];
  let shared = "";
  while (ours.length > 1 && ours.at(-1) === theirs.pop()) shared = path.sep + ours.pop() + shared;
  const [hidden, copy] = [ours.join(path.sep), root + path.sep].map(literal);
  // Jest puts `<rootDir>` in without escaping more than its separators.
  const names = [root, origin].flatMap((folder) => [folder.replaceAll("\\", "\\\\"), literal(folder)]);
  const tokens = new RegExp(String.raw`(${names.map(literal).join("|")})|\\.|\[(?:\\.|[^\]\\])*\]|\^`, "g");
  const moved = pattern.replace(tokens, (token, isRoot) => {
    if (isRoot) return `(?:(?<=^${hidden})${literal(shared)}|^${literal(origin)})`;
    return token === "^" ? `(?<=^|^${hidden})` : token;
  });
  return `^(?:(?=${copy})${hidden}|(?!${copy})).*?(?:${moved})`;
}

/** Gives each project our runner, and patterns that fit the copy. @param {any} jestConfig The module. */
function amendConfigs(jestConfig) {
  const { readConfigs } = jestConfig;
  const moved = (/** @type {any} */ config) => {
    const plan = readPlan();
    const move = (/** @type {string | RegExp} */ pattern) =>
      typeof pattern === "string" ? relocate(pattern, plan) : pattern;
    const keys = Object.keys(config).filter((key) => PATTERNS.test(key) && config[key]);
    const patterns = Object.fromEntries(keys.map((key) => [key, config[key].map(move)]));
    return Object.freeze({ ...config, ...patterns, testRunner: RUNNER });
  };
  jestConfig.readConfigs = async (/** @type {unknown[]} */ ...args) => {
    const read = await readConfigs(...args);
    const hasOwnRunner = (/** @type {any} */ config) => config.testRunner !== process.env.APRT_CIRCUS;
    if (read.globalConfig.collectCoverage || read.configs.some(hasOwnRunner)) noteAltered();
    return { ...read, configs: read.configs.map(moved) };
  };
}

/** @param {string} script @param {string[]} given */
function prepare(script, given) {
  unhook();
  amendConfigs(require(resolve(cli(script), ["@jest/core", "jest-config"])));
  process.env.APRT_CIRCUS = resolve(cli(script), ["jest-config", "jest-circus/runner"]);
  const ours = ["--ci", "--bail=0", "--no-watch", "--no-watchAll", "--no-watchman"];
  // Each candidate leaves a file in the cache, and aprt prunes only its own folders.
  if (!given.some((arg) => /^--cache-?[dD]/.test(arg)))
    ours.push(`--cacheDirectory=${path.join(readPlan().work, "jest")}`);
  const args = amend(given, UNWANTED, ours);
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
