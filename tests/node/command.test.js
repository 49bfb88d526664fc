import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { steps } from "../../src/testing/runners/node/driver/command.mjs";
import { Project } from "./harness.js";

const scripts = {
  test: "tsc && cross-env A=1 mocha -r ts-node/register",
  unit: "nyc --reporter=lcov npm run inner 2>&1",
  inner: "node --experimental-vm-modules node_modules/jest/bin/jest.js",
  prebuilt: "tsc",
  built: "c8 node --test dist",
  all: "run-s inner built",
  other: "echo jest && ava",
  loop: "npm run loop",
};

test("commands lead to their runners", (t) => {
  const project = new Project(t, {
    "package.json": `\uFEFF${JSON.stringify({ scripts, workspaces: ["packages/*"] })}`,
    "packages/a/package.json": JSON.stringify({ name: "a", scripts: { test: "vitest run" } }),
  });
  const expected = {
    "npm test": ["other", "mocha"],
    "yarn test --grep x": ["other", "mocha"],
    "npm run unit -- -t x": ["jest"],
    "pnpm built": ["other", "node:test"],
    "npm run all": ["jest", "other", "node:test"],
    "npm test --workspaces": ["vitest"],
    "npm test -w a": ["vitest"],
    "npm --prefix packages/a test": ["vitest"],
    "pnpm -r test": ["vitest"],
    "pnpm --filter a test": ["vitest"],
    "pnpm exec jest": ["jest"],
    "yarn jest": ["jest"],
    "npx --no vitest@3 run": ["vitest"],
    "npx tsx --test a.ts": ["node:test"],
    "./node_modules/.bin/_mocha": ["mocha"],
    "npm run other": ["other"],
    "npm run loop": ["other"],
    "npm run missing": ["other"],
    "node scripts/jest.js": ["other"],
    "pytest jest": ["other"],
  };
  const found = Object.keys(expected).map((command) => [command, steps(command.split(" "), project.root)]);
  assert.deepEqual(Object.fromEntries(found), expected);
  assert.deepEqual(steps(["npm", "test"], path.join(project.root, "packages/a")), ["vitest"]);
  project.write("packages/b/package.json", "{}");
  assert.deepEqual(steps(["pnpm", "-r", "exec", "jest"], project.root), ["jest", "jest"]);
  assert.deepEqual(project.name("npm run other"), [1, ""]);
});
