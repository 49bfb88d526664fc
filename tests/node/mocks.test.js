// Tests that replace what the driver and the recorder report with.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Project } from "./harness.js";

const RUNTIME = fs.readFileSync(new URL("../../src/languages/javascript/runtime/record.js", import.meta.url), "utf8");

const RUNNERS = {
  vitest: ["vitest --globals", ""],
  jest: ["jest", ""],
  "node:test": ["node --test", 'const { it, beforeEach, afterEach } = require("node:test");'],
  mocha: ["mocha", ""],
};

/** How each is put in place and taken away, and something that holds only while it is in place. */
const MOCKS = {
  "mock-fs": {
    load: 'const mock = require("mock-fs");',
    on: 'mock({ "note.txt": "milk" });',
    off: "mock.restore();",
    holds: 'fs.readFileSync("note.txt", "utf8") === "milk"',
  },
  memfs: {
    load: `const memory = require("memfs").memfs({ "/note.txt": "milk" }).fs;
const names = Object.keys(fs).filter((name) => name.endsWith("Sync") && memory[name]), real = { ...fs };`,
    on: "for (const name of names) fs[name] = memory[name];",
    off: "for (const name of names) fs[name] = real[name];",
    holds: 'fs.readFileSync("/note.txt", "utf8") === "milk"',
  },
  stubs: {
    load: 'const sinon = require("sinon"), path = require("node:path");',
    on: `for (const name of ["openSync", "readFileSync", "writeSync"]) sinon.stub(fs, name);
sinon.useFakeTimers({ toFake: ["Date", "setTimeout", "setInterval", "hrtime"] });
sinon.stub(JSON, "stringify"); sinon.stub(JSON, "parse"); sinon.stub(path, "relative");
sinon.stub(process, "cwd").returns("/nowhere"); sinon.stub(process, "env").value({});`,
    off: "sinon.restore();",
    holds: "Date.now() === 0 && [fs.openSync, fs.writeSync, JSON.stringify].every((stub) => stub.notCalled)",
  },
  "a removed folder": {
    load: "const home = process.cwd();",
    on: 'process.chdir(fs.mkdtempSync(home + "/gone")); fs.rmdirSync(fs.realpathSync.native("."));',
    off: "process.chdir(home);",
    holds: '!fs.existsSync("package.json")',
  },
};

/** With the probes that src/record/probes/javascript.rs would write. */
const LIBRARY = `exports.half = function half(n, when) {
  const call = aprtRecord().enter(7);
  if (call.on()) call.put("c", 7, [n], [when]);
  return call.result(n / 4);
};
exports.spin = function spin(n) {
  while (n > 0) n += 1e-30;
};
function aprtRecord() {
  const text = ${JSON.stringify(`${RUNTIME}\nreturn recorder(require);`)};
  return (globalThis[Symbol.for("aprt")] ??= globalThis.Function("require", text)(require));
}`;

const suite = (t, header, { load, on, off }, body) =>
  new Project(t, {
    "package.json": "{}",
    "lib.js": LIBRARY,
    "test/a.test.js": `${header} const fs = require("node:fs"), lib = require("../lib.js"), day = new Date(0);
${load}\nbeforeEach(() => { ${on} });\nafterEach(() => { ${off} });\n${body}`,
  });
const id = (title) => `test/a.test.js::${title}`;

/** Asks for a recording, and gives the function that reads its logs. */
function record(project) {
  const folder = path.join(project.home, "trace");
  fs.mkdirSync(folder);
  fs.writeFileSync(path.join(folder, "window-0"), "100 0 0");
  project.env.APRT_TRACE = folder;
  const logs = () => fs.readdirSync(folder).filter((name) => name.endsWith(".log"));
  return () => logs().map((name) => fs.readFileSync(path.join(folder, name), "utf8"));
}
const lines = (call, n) => `c\t\t${call}\t7\t"${n}"\t"Date(1970-01-01T00:00:00.000Z)"\nr\t\t${call}\t7\t"${n / 4}"\n`;

for (const [runner, [command, header]] of Object.entries(RUNNERS)) {
  for (const [name, mock] of Object.entries(MOCKS)) {
    test(`${runner}: reports and recordings get past ${name}`, (t) => {
      const body = `it("passes", () => { lib.half(0, day); if (!(${mock.holds})) throw new Error("the mock is gone"); });
it("fails", () => { if (lib.half(8, day) !== 4) throw new Error("not half"); });`;
      const project = suite(t, header, mock, body);
      const logs = record(project);
      const { code, outcomes, tests, done, log } = project.run(command, { coverage: true });
      assert.deepEqual([code, outcomes], [1, { [id("passes")]: "passed", [id("fails")]: "failed" }], log);
      assert.deepEqual([tests[id("fails")].message, done.leaks], ["not half", []]);
      assert.equal(tests[id("fails")].file, "test/a.test.js");
      assert.ok(tests[id("fails")].lines["lib.js"].includes(4));
      assert.deepEqual(logs(), [lines(1, 0) + lines(2, 8)]);
    });
  }

  test(`${runner}: under mock-fs, a server sees a hang and then a patch`, async (t) => {
    const project = suite(t, header, MOCKS["mock-fs"], 'it("spins", () => { lib.spin(1); });');
    const ask = project.serve(command);
    const only = [id("spins")];
    const [hung] = (await ask({ only, timeout: 1 })).failed;
    assert.deepEqual([hung.message, hung.frames.at(-1).file], ["Timeout: still running after 1 s", "lib.js"]);
    project.edit("lib.js", "n += 1e-30", "n -= 1");
    for (const round of [1, 2]) assert.deepEqual((await ask({ only })).outcomes, { [only]: "passed" }, `run ${round}`);
  });
}

test("a recorder that starts before the mocks gets past them too", (t) => {
  for (const { load, on, off } of Object.values(MOCKS)) {
    const early = { load: `lib.half(0, day); ${load}`, on, off };
    const project = suite(t, "", early, 'it("a", () => { lib.half(8, day); });');
    const logs = record(project);
    assert.deepEqual([project.run("mocha").code, logs()], [0, [lines(1, 0) + lines(2, 8)]], on);
  }
});

test("a recording under mock-fs outlasts a kill", (t) => {
  const body = 'it("a", () => { lib.half(8, day); process.kill(process.pid, "SIGKILL"); });';
  const project = suite(t, "", MOCKS["mock-fs"], body);
  const logs = record(project);
  assert.deepEqual([project.run("mocha").outcomes, logs()], [{ [id("a")]: "failed" }, [lines(1, 8)]]);
});

test("Jest: what a test leaves in place does not reach the next run", async (t) => {
  const project = new Project(t, {
    "package.json": "{}",
    "test/a.test.js": `it("a", () => { require("sinon").spy(require("node:fs"), "linkSync"); process.chdir("test"); });`,
  });
  const ask = project.serve("jest");
  for (const only of [null, [id("a")], [id("a")]]) {
    assert.deepEqual((await ask({ only })).outcomes, { [id("a")]: "passed" });
  }
});
