// Vitest's main process. `vitest-reporter.cjs` puts the probe into its workers.

const { createRequire } = require("node:module");
const { pathToFileURL } = require("node:url");
const { amend, noteAltered, readPlan, unhook } = require("./plan.cjs");
const { writeReporter } = require("./vitest-reporter.cjs");

/** @import { Warm } from "./types.d.ts" */

const UNWANTED = /^(-[uw]|--(update|watch|run|bail|ui|open))$/;

/** @param {string} script @param {string[]} given */
function prepare(script, given) {
  unhook();
  process.env.APRT_VITEST = script;
  const reporters = given.some((arg) => arg.startsWith("--reporter")) ? [] : ["--reporter=default"];
  reporters.push(`--reporter=${writeReporter()}`);
  // Our runner takes the place of the one for benchmarks.
  if (given.some((arg) => ["watch", "dev", "bench"].includes(arg))) noteAltered();
  const command = ["watch", "dev"].includes(given[0]) ? given.slice(1) : given;
  const args = amend(command, UNWANTED, ["--run", "--bail=0", ...reporters]);
  if (!readPlan().only) return args;
  return amend(args, /^--(coverage(\.enabled)?|passWithNoTests)$/, ["--coverage.enabled=false", "--passWithNoTests"]);
}

/** @param {string} script */
function attach(script) {
  process.argv.push(...prepare(script, process.argv.splice(2)));
}

/** Keeps Vite and what it has transformed. Each run still gets new workers.
 * @param {string} script @param {string[]} args @returns {Promise<Warm | null>} */
async function warm(script, args) {
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
  const { createVitest, parseCLI } = await import(pathToFileURL(createRequire(script).resolve("vitest/node")).href);
  const { options } = parseCLI(["vitest", ...prepare(script, args)]);
  const vitest = await createVitest("test", { ...options, watch: false });
  /** @type {any[]} */
  const projects = vitest.projects;
  const configs = [vitest.config, ...projects.map((project) => project.config)];
  const keepsState = (/** @type {any} */ config) =>
    config.globalSetup?.length > 0 || config.isolate === false || config.browser?.enabled || config.typecheck?.enabled;
  if (!vitest.invalidateFile || configs.some(keepsState)) return null;
  const held = [vitest, ...projects].flatMap(({ vite }) => vite.config.configFileDependencies);
  return {
    async run(changed) {
      const files = changed.map((file) => file.replaceAll("\\", "/"));
      if (files.some((file) => held.includes(file))) return null;
      for (const file of files) vitest.invalidateFile(file);
      vitest.state.filesMap.clear();
      process.exitCode = 0;
      await vitest.start([]);
      return Number(process.exitCode);
    },
  };
}

module.exports = { attach, warm };
