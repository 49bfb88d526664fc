// Awkward suites, written once and run by every runner.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Project } from "./harness.js";

const RUNNERS = {
  vitest: ["vitest --bail 1", 'import { describe, it, beforeAll as before } from "vitest";'],
  jest: ["jest --bail --watchAll", "const before = beforeAll;"],
  "node:test": ["node --test", 'const { describe, it, before } = require("node:test");'],
  mocha: ["mocha --bail --watch", ""],
  "mocha 6": ["mocha --bail --watch", "", 6],
};

const LIBRARY = `exports.spin = function spin(n) {
  while (n > 0) n += 1e-30;
};
exports.explode = function explode() {
  throw new RangeError("too far");
};`;

for (const [name, [command, header, oldMocha]] of Object.entries(RUNNERS)) {
  const load = name === "vitest" ? 'import lib from "../lib.js";' : 'const lib = require("../lib.js");';
  const suite = (t, body) => {
    const files = { "package.json": "{}", "lib.js": LIBRARY, "test/a.test.js": `${header} ${load}\n${body}` };
    return oldMocha ? new Project(t, files).useMocha(oldMocha) : new Project(t, files);
  };
  const id = (title) => `test/a.test.js::${title}`;

  test(`${name}: namesakes, skips, hooks and frames`, (t) => {
    const project = suite(
      t,
      `it("twin", () => {});
it("twin", () => { lib.explode(); });
it.skip("later", () => {});
describe("set up", () => { before(() => { lib.explode(); }); it("inner", () => {}); });
describe("last", () => { it("twin", () => {}); });`,
    );
    const { outcomes, tests, code, log } = project.run(command);
    assert.deepEqual(
      ["twin", "twin #2", "later", "set up > inner", "last > twin"].map((title) => outcomes[id(title)]),
      ["passed", "failed", "skipped", "failed", "passed"],
      log,
    );
    assert.equal(code, 1);
    assert.equal(tests[id("twin #2")].message, "RangeError: too far");
    assert.equal(tests[id("set up > inner")].message, "RangeError: too far");
    assert.deepEqual(tests[id("twin #2")].frames, [
      { file: "test/a.test.js", line: 3 },
      { file: "lib.js", line: 5 },
    ]);
    assert.deepEqual(project.run(command, { only: [id("twin #2")] }).outcomes, { [id("twin #2")]: "failed" });
  });

  test(`${name}: a patient run goes on after a hang, with its stack and coverage`, (t) => {
    const project = suite(t, `it("spins", () => { lib.spin(1); });\nit("follows", () => {});`);
    const only = [id("spins"), id("follows")];
    const { outcomes, failed, done, log } = project.run(command, { only, patient: true, coverage: true, timeout: 1 });
    assert.deepEqual(outcomes, { [id("spins")]: "failed", [id("follows")]: "passed" }, log);
    assert.equal(failed[0].message, "Timeout: still running after 1 s");
    assert.deepEqual(
      failed[0].frames.map(({ file }) => file),
      ["test/a.test.js", "lib.js"],
    );
    assert.ok(failed[0].lines["lib.js"].includes(2) && !failed[0].lines["lib.js"].includes(5));
    assert.ok(done);
  });

  test(`${name}: tests are chosen by a part of their id, and keep their hooks`, async (t) => {
    const project = suite(
      t,
      `describe("outer", () => { let n; before(() => { n = 1; });
  describe("inner", () => { it("red one", () => { if (n) lib.explode(); }); it("green", () => {}); }); });
it("apart", () => {});
it(\`in \${process.cwd()}\`, () => {});`,
    );
    project.write("test/b.test.js", `${header}\nit("elsewhere", () => {});`);
    project.write("test/c.test.js", `${header}\nit("unloaded", () => {});\nthrow Error();`);
    const ask = project.serve(command);
    const [red, green] = [{ [id("outer > inner > red one")]: "failed" }, { [id("outer > inner > green")]: "passed" }];
    const cases = [
      [["*red o"], red],
      [["*outer > inner"], { ...red, ...green }],
      [["*b.test", id("apart")], { "test/b.test.js::elsewhere": "passed", [id("apart")]: "passed" }],
      [[id(`in ${project.root}`)], { [id("in <root>")]: "passed" }],
      [["*nowhere"], {}],
    ];
    for (const [only, expected] of cases) assert.deepEqual((await ask({ only })).outcomes, expected, only.join());
  });

  test(`${name}: a failure is reported before the next test ends`, (t) => {
    const project = suite(t, `it("red", () => { lib.explode(); });\nit("waits", () => { lib.wait(); });`);
    // It blocks, so that nothing can be waiting for the event loop.
    const isReported = 'require("fs").readFileSync("../report.jsonl", "utf8").includes("too far")';
    project.write("lib.js", `${LIBRARY}\nexports.wait = () => { while (!${isReported}); };`);
    const { outcomes, log } = project.run(`${command}${oldMocha || name === "mocha" ? " --timeout 0" : ""}`);
    assert.deepEqual(outcomes, { [id("red")]: "failed", [id("waits")]: "passed" }, log);
  });

  test(`${name}: an early exit is no pass`, (t) => {
    const { outcomes, code, log } = suite(t, `it("leaves", () => { process.exit(0); });`).run(command);
    assert.deepEqual(outcomes, { [id("leaves")]: "failed" }, log);
    assert.notEqual(code, 0);
  });
}

const nodeTest = (body) => `const { test } = require("node:test");\n${body}`;

test("no tests is no pass, and nor is a missing program", (t) => {
  const project = new Project(t, { "package.json": "{}" });
  for (const command of ["node --test", "./missing/jest"]) {
    const { code, done } = project.run(command);
    assert.deepEqual([code, done], [2, undefined]);
  }
});

test("a subtest can be chosen, and a test that never settles or blocks times out", (t) => {
  const project = new Project(t, {
    "a.test.js": nodeTest(`test("outer", async (t) => { await t.test("a", () => {}); await t.test("b", () => {}); });
test("waits", () => new Promise(() => setInterval(() => {}, 99)));
test("blocks", () => { require("node:child_process").execFileSync(process.execPath, ["-e", "for (;;);"]); });`),
  });
  for (const wanted of ["a.test.js::outer > b", "*ter > b"]) {
    const { outcomes } = project.run("node --test", { only: [wanted] });
    assert.deepEqual(outcomes, { "a.test.js::outer > b": "passed", "a.test.js::outer": "passed" });
  }
  for (const id of ["a.test.js::waits", "a.test.js::blocks"]) {
    const { tests, done } = project.run("node --test", { only: [id], timeout: 0.3 });
    assert.deepEqual([tests[id].message, done], ["Timeout: still running after 0.3 s", undefined]);
  }
});

test("a file that fails outside its tests is reported beside another's failure", (t) => {
  const late = 'test("a", () => { require("node:assert").rejects(new Promise((done) => setTimeout(done, 20))); });';
  for (const body of ['require("node:test").after(() => { throw Error(); }); test("a", () => {});', late]) {
    const project = new Project(t, { "a.test.js": nodeTest(body), "b.test.js": nodeTest('test("b", () => null.b);') });
    assert.equal(project.run("node --test").outcomes["a.test.js"], "failed");
  }
});

test("a closing hook's error is reported as itself, whether or not a test of its file fails", (t) => {
  const hook = 'require("node:test").after(() => { throw Error("not closed"); });';
  for (const body of ["", "null.a"]) {
    const project = new Project(t, { "a.test.js": nodeTest(`${hook}\ntest("a", () => { ${body} });`) });
    const { code, tests, outcomes } = project.run("node --test");
    assert.deepEqual([code, outcomes], [1, { "a.test.js::a": body ? "failed" : "passed", "a.test.js": "failed" }]);
    const { message, frames } = tests["a.test.js"];
    assert.deepEqual([message, frames], ["not closed", [{ file: "a.test.js", line: 2 }]]);
  }
});

test("a test that is not chosen has no plan, and one that a hook fails is known to be skipped", (t) => {
  const project = new Project(t, {
    "a.test.js": nodeTest('test("a", () => {}); test("planned", { plan: 1 }, (t) => t.assert.ok(1));'),
    "b.test.js": nodeTest('require("node:test").before(() => null.b); test("b", () => {}); test.skip("c", () => {});'),
  });
  assert.deepEqual(project.run("node --test", { only: ["a.test.js::a"] }).outcomes, { "a.test.js::a": "passed" });
  const failed = project.run("node --test").failed.filter(({ disabled }) => !disabled);
  assert.deepEqual(
    failed.map(({ id }) => id),
    ["b.test.js::b"],
  );
});

test("code that runs from the user's tree is a leak", (t) => {
  const project = new Project(t, { "a.test.js": nodeTest('test("a", () => require("../origin/lib.js").explode());') });
  project.write("../origin/lib.js", LIBRARY);
  assert.deepEqual(project.run("node --test").done.leaks, [`${project.origin}/lib.js`]);
});

const TYPED = {
  "src/half.ts":
    "type N = number;\n\nexport function half(n: N): N {\n  if (n % 2) throw new Error('odd');\n  return n / 2;\n}\n",
  "src/half.test.ts":
    "import { half } from './half';\ndeclare const it: any;\n\nit('halves', () => {\n  half(3);\n});\n",
};
const TYPED_FRAMES = [
  { file: "src/half.test.ts", line: 5 },
  { file: "src/half.ts", line: 4 },
];

test("a build runs for every request, and its output is mapped", async (t) => {
  const compilerOptions = { outDir: "dist", sourceMap: true, types: [], lib: ["es5"], skipLibCheck: true };
  const project = new Project(t, {
    ...TYPED,
    "package.json": JSON.stringify({ scripts: { test: "tsc && A=1 c8 mocha dist/half.test.js" } }),
    "tsconfig.json": JSON.stringify({ compilerOptions, include: ["src"] }),
  });
  const ask = project.serve("npm test");
  const only = ["dist/half.test.js::halves"];
  const { failed, collected } = await ask({ only, coverage: true });
  assert.deepEqual([failed[0].file, failed[0].frames], ["src/half.test.ts", TYPED_FRAMES]);
  assert.deepEqual(
    failed[0].lines["src/half.ts"].filter((line) => [4, 5].includes(line)),
    [4],
  );
  assert.ok(collected.includes("the build"));

  project.edit("src/half.ts", "n / 2", "'half'");
  const [unbuilt] = (await ask({ only })).failed;
  assert.deepEqual(
    [unbuilt.id, unbuilt.started, unbuilt.frames],
    ["the build", false, [{ file: "src/half.ts", line: 5 }]],
  );
  assert.match(unbuilt.message, /TS2322/);
});

test("Jest's rewording of an assertion keeps its frames", (t) => {
  const project = new Project(t, {
    "package.json": "{}",
    "a.test.js": 'it("a", () => require("assert").equal(1, 2));',
  });
  assert.deepEqual(project.run("jest").failed[0].frames, [{ file: "a.test.js", line: 1 }]);
});

test("tsx --test is mapped", (t) => {
  const source = TYPED["src/half.test.ts"].replace("declare const it: any", "import { it } from 'node:test'");
  const project = new Project(t, { ...TYPED, "src/half.test.ts": source });
  assert.deepEqual(project.run("tsx --test src/half.test.ts").tests["src/half.test.ts::halves"].frames, TYPED_FRAMES);
});

test("a script that sets NODE_OPTIONS is still heard", (t) => {
  const project = new Project(t, {
    "package.json": JSON.stringify({
      scripts: { test: "NODE_OPTIONS=--experimental-vm-modules jest" },
      type: "module",
    }),
    "a.test.js": 'import "node:os";\ntest("a", () => {});',
  });
  const { outcomes, code, log } = project.run("npm test");
  assert.deepEqual([code, outcomes], [0, { "a.test.js::a": "passed" }], log);
});

test("a missing snapshot is not written", (t) => {
  for (const command of ["jest -u", "vitest --globals -u"]) {
    const project = new Project(t, {
      "package.json": "{}",
      "a.test.js": 'test("a", () => expect(1).toMatchSnapshot());',
    });
    assert.deepEqual(project.run(command).outcomes, { "a.test.js::a": "failed" });
  }
});

test("Jest's patterns do not see the folders that the copy lies under", async (t) => {
  const jest = {
    testPathIgnorePatterns: ["\\.cache", "^.*/up/", "<rootDir>/old/", "origin/built/"],
    modulePathIgnorePatterns: ["\\.cache"],
    transformIgnorePatterns: ["\\.cache", "<rootDir>/node_modules/", "/node_modules/"],
    coveragePathIgnorePatterns: ["\\.cache"],
  };
  const ignored = [".cache", "up", "old", "built"].map((folder) => [`${folder}/b.test.js`, "throw 1;"]);
  const files = {
    ...Object.fromEntries(ignored),
    "package.json": JSON.stringify({ jest }),
    "lib.js": "exports.one = 1;",
    "real.js": "exports.two = 2;",
    // The mock is hoisted only if the file is transformed.
    "src/old/a.test.js": `const { one } = require("../../lib.js");
jest.mock("../../lib.js", () => ({ one: 2 }));
it("a", () => expect(one).toBe(require("../../real.js").two));`,
  };
  const project = new Project(t, files, ".cache/up/origin");
  const id = "src/old/a.test.js::a";
  const { outcomes, log } = project.run("jest --coverage");
  assert.deepEqual(outcomes, { [id]: "passed" }, log);
  assert.match(log, /real\.js +\| +100/);
  const ask = project.serve("jest");
  for (const only of [null, [id]]) assert.deepEqual((await ask({ only })).outcomes, { [id]: "passed" });
});

test("Mocha: a hook that exits is no pass", (t) => {
  const project = new Project(t, {
    "test/a.js": `describe("s", () => { it("a", () => {}); after(() => process.exit(0)); });
describe("t", () => { it("b", () => { throw new Error(); }); });`,
  });
  const { outcomes, code } = project.run("mocha");
  assert.deepEqual([code, outcomes], [1, { "test/a.js::s > a": "passed", "test/a.js": "failed" }]);
});

test("Mocha, old and new: a retry keeps its test's name, and a file that does not load is named", async (t) => {
  const retried = 'let n = 0; describe("s", () => it("a", function () { this.retries(2); if (n++ < 2) null.a; }));';
  const files = { "test/a.js": retried };
  for (const project of [new Project(t, files), new Project(t, files).useMocha(6)]) {
    const [ask, id] = [project.serve("mocha"), "test/a.js::s > a"];
    for (const only of [null, [id]]) assert.deepEqual((await ask({ only })).outcomes, { [id]: "failed" });
    project.edit("test/a.js", "let n", "let ]");
    const [unbuilt] = (await ask({ only: [id] })).failed;
    assert.deepEqual([unbuilt.id, unbuilt.started], ["test/a.js", false]);
  }
});

test("Mocha: tests can be chosen under .only and --delay", (t) => {
  const project = new Project(t, {
    "test/a.js": `setTimeout(() => { it.only("a", () => {}); it.only("b", () => {}); run(); }, 200);`,
  });
  assert.deepEqual(project.run("mocha --delay", { only: ["test/a.js::b"] }).outcomes, { "test/a.js::b": "passed" });
});

const CHROMIUM = "/usr/bin/chromium";

test("Vitest's browser mode", (t) => {
  const project = new Project(t, {
    "package.json": '{ "type": "module" }',
    "vitest.config.js": `import { playwright } from "@vitest/browser-playwright";
const provider = playwright({ launchOptions: { executablePath: "${CHROMIUM}" } });
const browser = { enabled: true, headless: true, screenshotFailures: false, provider, instances: [{ browser: "chromium" }] };
export default { cacheDir: ".vite", server: { fs: { strict: false } }, test: { globals: true, browser } };`,
    "lib.js": 'export function explode() {\n  throw new RangeError("too far");\n}',
    "a.test.js": `import { explode } from "./lib.js";
it("twin", () => { document.title; });
it("twin", () => { explode(); });
it.skip("later", () => {});
let tries = 0;
it("retried", { retry: 1 }, () => { if (tries++ === 0) explode(); });
describe("set up", () => { beforeAll(explode); it("inner", () => {}); });`,
    "b.test.js": 'import { explode } from "./lib.js";\nexplode();',
    "c.test.js": 'it("passes", () => {});',
  });
  const id = (title) => `a.test.js::chromium > ${title}`;
  const passing = { "c.test.js::chromium > passes": "passed" };
  const { outcomes, tests, code, log } = project.run("vitest");
  const expected = {
    [id("twin")]: "passed",
    [id("twin #2")]: "failed",
    [id("later")]: "skipped",
    [id("retried")]: "failed",
    [id("set up > inner")]: "failed",
    "b.test.js": "failed",
  };
  assert.deepEqual([code, outcomes], [1, { ...expected, ...passing }], JSON.stringify(outcomes) + log);
  assert.deepEqual(tests[id("twin #2")].frames, [
    { file: "a.test.js", line: 3 },
    { file: "lib.js", line: 2 },
  ]);
  const chosen = project.run("vitest", { only: Object.keys(passing), coverage: true });
  assert.deepEqual([chosen.code, chosen.outcomes], [0, passing], chosen.log);
});
