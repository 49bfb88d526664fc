// When a pass through the driver may stand for a pass of the user's own command.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { Project } from "./harness.js";

const PASSES = 'it("a", () => {});';
const ID = "test/a.test.js::a";

/** A project whose one test passes. `scripts` may be just the one for `test`. */
function project(t, scripts, files = {}) {
  if (typeof scripts === "string") scripts = { test: scripts };
  const header = scripts.test.includes("--test ") ? 'const { it } = require("node:test");' : "";
  return new Project(t, { "package.json": JSON.stringify({ scripts }), "test/a.test.js": header + PASSES, ...files });
}

function verbatim(project, command = "npm test", fields = {}) {
  const { code, outcomes, done, log } = project.run(command, fields);
  assert.deepEqual([code, outcomes[ID]], [0, "passed"], log);
  return done.verbatim;
}

const failsBare = ({ root, env }, manager = "npm") =>
  spawnSync(manager, ["test"], { cwd: root, env: { ...env, NODE_TEST_CONTEXT: undefined } }).status > 0;

const VITEST = "vitest run --globals";
const vitestConfig = (test) => ({ "vitest.config.mjs": `export default { test: ${test} };` });

for (const script of [
  "jest",
  "jest --ci --bail --watchAll=false",
  VITEST,
  "mocha",
  "mocha -b --expose-gc",
  "node --test test/a.test.js",
]) {
  test(`verbatim: ${script}`, (t) => assert.equal(verbatim(project(t, script)), true));
}

test("verbatim: an old Mocha, and pnpm", (t) => {
  assert.equal(verbatim(project(t, "mocha").useMocha(6), "mocha"), true);
  assert.equal(verbatim(project(t, "mocha"), "pnpm test"), true);
});

test("not verbatim: chosen tests, our coverage, or a run that went on after a hang", (t) => {
  const plain = project(t, "mocha");
  for (const fields of [{ only: [ID] }, { only: ["*a"] }, { coverage: true }])
    assert.equal(verbatim(plain, "mocha", fields), false);
  plain.write("test/b.test.js", 'it("spins", () => { for (;;); });');
  assert.equal(plain.run("mocha", { patient: true, timeout: 1 }).done.verbatim, false);
});

const PROVIDER = `export default { getProvider: () => ({
  initialize(vitest) { this.options = vitest.config.coverage; },
  resolveOptions() { return this.options; },
  clean() {}, onAfterSuiteRun() {}, generateCoverage() {}, reportCoverage() {},
}) };`;

for (const [name, [script, files]] of Object.entries({
  "Jest's coverage by a flag": ["jest --coverage"],
  "Jest's coverage by its configuration": ["jest", { "jest.config.json": '{ "collectCoverage": true }' }],
  "a flag that is dropped": ["jest -u"],
  "Vitest's coverage": [
    VITEST,
    {
      ...vitestConfig('{ coverage: { enabled: true, provider: "custom", customProviderModule: "./provider.mjs" } }'),
      "provider.mjs": PROVIDER,
    },
  ],
  "a runner of the project's own for Vitest": [
    VITEST,
    { ...vitestConfig('{ runner: "./own.mjs" }'), "own.mjs": 'export { TestRunner as default } from "vitest";' },
  ],
  c8: ["c8 mocha"],
  "Node's coverage": ["node --test --experimental-test-coverage test/a.test.js"],
  "Node's watch mode": ["node --test --watch test/a.test.js"],
  "a step that is no runner": [{ pretest: "node -v", test: "mocha" }],
})) {
  test(`not verbatim: ${name}`, (t) => assert.equal(verbatim(project(t, script, files)), false));
}

const SERIAL_ONLY = { "test/b.test.js": 'it("b", () => { if (process.send) throw Error(); });' };
const REFUSES = { "own.js": "module.exports = () => { throw Error(); };" };

for (const [name, [script, files, manager = "npm"]] of Object.entries({
  "Mocha's parallel mode by a flag": ["mocha -p -j 2", SERIAL_ONLY],
  "Mocha's parallel mode by its configuration": [
    "mocha",
    { ...SERIAL_ONLY, ".mocharc.yml": "parallel: true\njobs: 2" },
  ],
  "Mocha's parallel mode in a second process": [
    "mocha --expose-gc",
    { ...SERIAL_ONLY, ".mocharc.js": "module.exports = { parallel: true, jobs: 2 };" },
  ],
  "Jest's testRunner by a flag": ["jest --testRunner=./own.js", REFUSES],
  "Jest's testRunner in a project": [
    "jest",
    { ...REFUSES, "jest.config.json": '{ "projects": [{ "testRunner": "<rootDir>/own.js" }] }' },
  ],
  "a reporter in Vitest's configuration": [
    VITEST,
    vitestConfig("{ reporters: [{ onInit() { process.exitCode = 1; } }] }"),
  ],
  "a later step under pnpm": ["mocha && node missing.js", {}, "pnpm"],
  // The driver knows nyc by its path alone.
  "nyc's check": [
    "node tools/node_modules/nyc/bin/nyc.js mocha",
    {
      "tools/node_modules/nyc/bin/nyc.js": `require("child_process").execSync("mocha");
process.exitCode = Number(!process.argv.includes("--check-coverage=false"));`,
    },
  ],
})) {
  test(`the driver hides a failure, and says so: ${name}`, (t) => {
    const hiding = project(t, script, files);
    assert.ok(failsBare(hiding, manager));
    assert.equal(verbatim(hiding, `${manager} test`), false);
  });
}

test("a lone runner's exit code is not lost, even under pnpm", (t) => {
  const files = { "test/b.test.js": 'after(() => setTimeout(() => process.on("exit", () => process.exit(1)), 50));' };
  for (const command of ["npm test", "pnpm test"]) {
    const { code, done } = project(t, "mocha", files).run(command);
    assert.deepEqual([code, done], [2, undefined]);
  }
});
