// A reporter is the one way in that leaves the user's configuration in force. From there it chooses
// the files and gives each project a runner that carries the probe. It reports only for a browser,
// which has a runner of its own.

const { existsSync, mkdirSync, readFileSync, writeFileSync } = require("node:fs");
const path = require("node:path");
const { unescape } = require("node:querystring");
const { pathToFileURL } = require("node:url");
const { describe } = require("./fault.cjs");
const { noteAltered, readPlan, send, wantsFile } = require("./plan.cjs");
const { Probe } = require("./probe.cjs");

/** @import { Test } from "./types.d.ts" */

let written = 0;

/** Writes a module for Vitest to load. Vite may refuse a file outside the project, but leaves
 * one in `node_modules` to Node.
 * @param {string} imports @param {string} ours One of our files. @param {string} use What to take from it. */
function writeModule(imports, ours, use, native = true) {
  const folder = path.join(path.dirname(readPlan().notes), native ? "node_modules" : "");
  const file = path.join(folder, `aprt-${process.pid}-${written++}.mjs`);
  const target = JSON.stringify(path.join(__dirname, ours));
  const exported = `export default createRequire(${target})(${target}).${use};`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, `${imports}\nimport { createRequire } from "node:module";\n${exported}\n`);
  return file;
}

/** The import of Vitest's own runner, which moved in 4.1. */
function standardRunner() {
  const home = path.dirname(String(process.env.APRT_VITEST));
  const { version } = JSON.parse(readFileSync(path.join(home, "package.json"), "utf8"));
  const [major, minor] = version.split(".").map(Number);
  const moved = major > 4 || (major === 4 && minor >= 1);
  const [name, file] = moved ? ["TestRunner", "index.js"] : ["VitestTestRunner", "runners.js"];
  return `import { ${name} as Base } from ${JSON.stringify(pathToFileURL(path.join(home, "dist", file)))};`;
}

/** @param {any} project */
function prepare(project) {
  const custom = project.config.runner;
  if (custom) noteAltered();
  const base = custom ? `import Base from ${JSON.stringify(custom)};` : standardRunner();
  if (!project.config.browser?.enabled)
    project.config.runner = writeModule(base, "vitest-runner.cjs", "extend(Base)", !custom);
  const glob = project.globTestFiles.bind(project);
  project.globTestFiles = async (/** @type {unknown[]} */ ...args) => {
    const [found, plan] = [await glob(...args), readPlan()];
    const keep = (/** @type {string[]} */ files) => files.filter((file) => wantsFile(plan, file));
    return Array.isArray(found) ? keep(found) : { ...found, testFiles: keep(found.testFiles) };
  };
}

/** A browser's stacks name URLs, which Vitest can map to files. @param {any} browser @param {any} error @returns {unknown} */
function mapped(browser, error) {
  if (typeof error?.stack !== "string") return error;
  const frame = (/** @type {any} */ { file, line, column }) =>
    `    at ${existsSync(file) ? file : unescape(file)}:${line}:${column}`;
  const stack = browser.parseErrorStacktrace(error).map(frame).join("\n");
  return { ...error, stack, cause: mapped(browser, error.cause) };
}

/** The tasks that are meant to run. Vitest marks them as skipped if a suite's hook fails. */
const due = new WeakSet();

/** @param {any} task */
function noteDue(task) {
  if (task.mode === "run") due.add(task);
  task.tasks?.forEach(noteDue);
}

/** Reports the tests of a suite that has ended.
 * @param {Probe} probe @param {any} browser @param {any} suite @param {Test} parent
 * @param {unknown[]} inherited The errors of outer hooks. */
function reportSuite(probe, browser, suite, parent, inherited) {
  /** @type {(task: any) => unknown[]} */
  const errorsOf = (task) => task.result?.errors?.map((/** @type {any} */ error) => mapped(browser, error)) ?? [];
  const own = errorsOf(suite);
  /** @type {(task: any) => boolean} */
  const isBlocked = (task) => task.tasks?.some(isBlocked) ?? (due.has(task) && !/pass|fail/.test(task.result?.state));
  probe.loaded(probe.file(parent.file), suite.tasks.some(isBlocked) ? [] : own);
  for (const task of suite.tasks) {
    const test = probe.child(parent, task.name);
    const blame = isBlocked(task) ? [...own, ...inherited] : [];
    if (task.tasks) {
      reportSuite(probe, browser, task, test, blame);
      continue;
    }
    const { state, duration = 0 } = task.result ?? {};
    // A test that passed on a retry still has its errors.
    const faults = [...errorsOf(task), ...blame].map((error) => describe(error));
    const outcome = faults.length > 0 || state === "fail" ? "failed" : state === "pass" ? "passed" : "skipped";
    send({ kind: "result", result: { ...test, outcome, seconds: duration / 1000, faults } });
  }
}

class Reporter {
  /** A warm Vitest starts many times. */
  hasStarted = false;

  /** @param {any} vitest */
  onInit(vitest) {
    if (this.hasStarted) return;
    this.hasStarted = true;
    // Our flags displace the configured reporters, and a reporter can fail a run.
    const { reporters = [] } = (vitest.vite ?? vitest.server).config.test ?? {};
    if ([reporters].flat().length > 0 || vitest.config.coverage.enabled) noteAltered();
    // Outside CI, a missing snapshot would be written and its test would pass.
    vitest.config.snapshotOptions.updateSnapshot = "none";
    vitest.projects.forEach(prepare);
    // Vitest 5 leaves source maps out of the scripts unless it believes that a debugger reads them.
    for (const { config } of readPlan().coverage ? [vitest, ...vitest.projects] : []) {
      config.inspector = { ...config.inspector, openInMainProcess: true };
    }
  }

  /** @param {any} module */
  onTestModuleCollected({ task }) {
    noteDue(task);
  }

  /** @param {any} test */
  onTestCaseResult({ project }) {
    if (project.config.browser?.enabled) send({ kind: "busy" });
  }

  /** @param {any} module */
  onTestModuleEnd({ project, task }) {
    if (!project.config.browser?.enabled) return;
    const probe = new Probe();
    const file = probe.file(task.filepath);
    reportSuite(probe, project.browser, task, task.projectName ? probe.child(file, task.projectName) : file, []);
  }
}

const writeReporter = () => writeModule("", "vitest-reporter.cjs", "Reporter");

module.exports = { Reporter, writeReporter };
