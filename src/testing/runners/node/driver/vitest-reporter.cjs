// A reporter only in name. It is the one way in that leaves the user's configuration in force,
// and from there it chooses the files and gives each project a runner that carries the probe.

const { mkdirSync, readFileSync, writeFileSync } = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { readPlan, wantsFile } = require("./plan.cjs");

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
  const base = custom ? `import Base from ${JSON.stringify(custom)};` : standardRunner();
  project.config.runner = writeModule(base, "vitest-runner.cjs", "extend(Base)", !custom);
  const glob = project.globTestFiles.bind(project);
  project.globTestFiles = async (/** @type {unknown[]} */ ...args) => {
    const [found, plan] = [await glob(...args), readPlan()];
    const keep = (/** @type {string[]} */ files) => files.filter((file) => wantsFile(plan, file));
    return Array.isArray(found) ? keep(found) : { ...found, testFiles: keep(found.testFiles) };
  };
}

class Reporter {
  /** A warm Vitest starts many times. */
  hasStarted = false;

  /** @param {any} vitest */
  onInit(vitest) {
    if (this.hasStarted) return;
    this.hasStarted = true;
    // Outside CI, a missing snapshot would be written and its test would pass.
    vitest.config.snapshotOptions.updateSnapshot = "none";
    vitest.projects.forEach(prepare);
    // Vitest 5 leaves source maps out of the scripts unless it believes that a debugger reads them.
    for (const { config } of readPlan().coverage ? [vitest, ...vitest.projects] : []) {
      config.inspector = { ...config.inspector, openInMainProcess: true };
    }
  }
}

const writeReporter = () => writeModule("", "vitest-reporter.cjs", "Reporter");

module.exports = { Reporter, writeReporter };
