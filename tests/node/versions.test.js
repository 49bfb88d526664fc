// Runners of versions that the driver does not fit. runners.test.js has the oldest Mocha that it does.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Project } from "./harness.js";
import { MODULES } from "./install.js";

const COMMAND = "the test command";
const FILES = {
  "package.json": JSON.stringify({ scripts: { test: "mocha", both: "node --test other.js && mocha" } }),
  "lib.js": "exports.half = (n) => n / 4;",
  "other.js": 'require("node:test")("other", () => {});',
  "test/a.test.js": 'it("halves", () => {\n  if (require("../lib.js").half(8) !== 4) throw new Error("not half");\n});',
};

/** The command's own verdict is given, before the right patch and after it. */
function assertBelieved(project, command, advice) {
  const broken = project.run(command);
  assert.deepEqual([broken.code, broken.outcomes[COMMAND], !!broken.done], [1, "failed", true], broken.log);
  assert.ok(broken.tests[COMMAND].started, "a failure with no start is one to build");
  assert.match(broken.tests[COMMAND].text, /not half/);
  assert.match(broken.advice.join(), advice);
  project.edit("lib.js", "/ 4", "/ 2");
  const fixed = project.run(command);
  assert.deepEqual([fixed.code, fixed.outcomes[COMMAND], fixed.done.verbatim], [0, "passed", false], fixed.log);
}

test("a Mocha that is too old is not claimed, even beside a known runner", (t) => {
  const project = new Project(t, FILES).useMocha(6);
  assert.deepEqual(project.name("npm test"), [0, "mocha"]);
  project.useMocha(5);
  for (const command of ["npm test", "npx mocha", "npm run both"]) assert.deepEqual(project.name(command), [1, ""]);
});

test("a Mocha that proves too old once it starts is left alone", (t) => {
  assertBelieved(new Project(t, FILES).useMocha(5), "npm run both", /Mocha 5\.2\.0/i);
});

for (const [runner, script] of Object.entries({
  mocha: "bin/mocha.js",
  jest: "bin/jest.js",
  vitest: "vitest.mjs --run --globals",
})) {
  test(`a newer major version of ${runner} is left alone`, (t) => {
    const project = new Project(t, FILES);
    // The real runner, under a number that it has yet to reach.
    const home = path.join(project.root, "node_modules", runner);
    fs.unlinkSync(home);
    fs.cpSync(path.join(MODULES, runner), home, { recursive: true });
    project.edit(`node_modules/${runner}/package.json`, /"version": "\d+/, '"version": "99');
    assert.deepEqual(project.name(`npx ${runner}`), [1, ""]);
    assertBelieved(project, `node node_modules/${runner}/${script}`, new RegExp(`this is ${runner} 99\\.`));
  });
}

test("a newer major version of Node.js is left alone", (t) => {
  const project = new Project(t, {
    ...FILES,
    "test/a.test.js": `const { it } = require("node:test");\n${FILES["test/a.test.js"]}`,
    "newer.cjs": 'Object.defineProperty(process.versions, "node", { value: "99.0.0" });',
  });
  project.env.NODE_OPTIONS = "--require ./newer.cjs";
  assert.deepEqual(project.name("node --test"), [1, ""]);
  assertBelieved(project, "node --test", /99\.0\.0/);
});
