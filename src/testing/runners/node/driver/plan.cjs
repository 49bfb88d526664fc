// The link between the driver and a runner's processes: a plan comes in, and notes go out.

const fs = require("node:fs");
const path = require("node:path");
// Taken now, since a test may clear the environment.
const { APRT_PLAN = "" } = process.env;
const { defineProperty, deleteProperty, getOwnPropertyDescriptor } = Reflect;

/** @import { Note, Plan, RunnerName } from "./types.d.ts" */

const GLOBALS = "Array Buffer Date Error JSON Map Math Number Object Set String Symbol process".split(" ");

/** The native functions under `fs`. mock-fs replaces these, so to hold on to those of `fs` is not enough. */
function fsBinding() {
  const { noDeprecation } = process;
  try {
    // Under `--pending-deprecation`, the warning would pass for the project's.
    Reflect.set(process, "noDeprecation", true);
    return /** @type {any} */ (process).binding("fs");
  } catch {
    return {};
  } finally {
    if (!noDeprecation) deleteProperty(process, "noDeprecation");
  }
}

/** Notes what we rely on and tests replace. Gives a function that puts it all back as it is now,
 * which in turn gives one that undoes that. */
function snapshot() {
  const { Worker } = require("node:worker_threads");
  const whole = [fsBinding(), fs, path, process, Buffer, JSON, Math, Object, Worker.prototype];
  /** @type {[object, string[]][]} */
  const owners = whole.map((owner) => [owner, Object.getOwnPropertyNames(owner)]);
  owners.push([globalThis, GLOBALS], [require("node:module"), ["_load"]]);
  const originals = owners.flatMap(([owner, names]) =>
    names.flatMap((name) => {
      const was = getOwnPropertyDescriptor(owner, name);
      const isKept = was && (owner === globalThis || name === "env" || typeof was.value === "function");
      return isKept ? [{ owner, name, was }] : [];
    }),
  );
  return () => {
    const mocks = originals.flatMap(({ owner, name, was }) => {
      const mock = getOwnPropertyDescriptor(owner, name);
      if (mock && mock.value === was.value && mock.get === was.get) return [];
      defineProperty(owner, name, was);
      return [{ owner, name, mock }];
    });
    return () => {
      for (const { owner, name, mock } of mocks) {
        if (mock) defineProperty(owner, name, mock);
        else deleteProperty(owner, name);
      }
    };
  };
}

const liftMocks = snapshot();
let areLifted = false;

/** Makes a synchronous function run with the tests' mocks lifted: they do not hinder it, and spies do not see it.
 * @template {(...args: any[]) => any} F @param {F} action @returns {F} */
function unmocked(action) {
  /** @this {unknown} @param {unknown[]} args */
  function wrapped(...args) {
    if (areLifted) return action.apply(this, args);
    const putBack = liftMocks();
    areLifted = true;
    try {
      return action.apply(this, args);
    } finally {
      areLifted = false;
      putBack();
    }
  }
  return /** @type {F} */ (wrapped);
}

/** @type {number | undefined} */
let notes;
let launch = process.env.APRT_LAUNCH;

/** Read afresh for each test file, as a warm process outlives its plan. @type {() => Plan} */
const readPlan = unmocked(() => JSON.parse(fs.readFileSync(APRT_PLAN, "utf8")));

const send = unmocked((/** @type {Note} */ note) => {
  notes ??= fs.openSync(readPlan().notes, "a");
  launch ??= process.env.APRT_LAUNCH;
  fs.writeSync(notes, `${JSON.stringify({ ...note, from: launch })}\n`);
});

/** Tells the driver that the user's own command may fail where this run passes. */
const noteAltered = () => send({ kind: "altered" });

/** The path of one of a project's own files within its tree. @param {string} root @param {string} file */
function inside(root, file) {
  // Before all else, as a relative path needs the working folder, which a test may have removed.
  if (!path.isAbsolute(file)) return undefined;
  const parts = path.relative(root, file).split(path.sep);
  const foreign = parts[0] === ".." || parts[0].endsWith(":");
  return foreign || parts.includes("node_modules") ? undefined : parts.join("/");
}

/** @param {string} root @param {string} file */
const fileId = (root, file) => path.relative(root, file).split(path.sep).join("/");

/** @param {string} id */
const fileOf = (id) => id.split("::")[0];

/** The parts of ids that tests are chosen by. @param {Plan} plan */
const partsOf = ({ only }) => only?.filter((id) => id.startsWith("*")).map((id) => id.slice(1)) ?? [];

/** Whether some code may define a test that a part chooses. A part may span the titles of a suite and its test.
 * @param {Plan} plan @param {string} id That of the file or test. @param {string} code */
const mayDefine = (plan, id, code) =>
  partsOf(plan).some((part) => part.split(" > ").every((title) => id.includes(title) || code.includes(title)));

/** @param {Plan} plan @param {string} file */
function wantsFile(plan, file) {
  const id = fileId(plan.root, file);
  if (!plan.only || plan.only.some((wanted) => fileOf(wanted) === id)) return true;
  return partsOf(plan).length > 0 && mayDefine(plan, id, fs.readFileSync(file, "utf8"));
}

/** Keeps the hook out of the processes that a runner or its tests start. */
function unhook() {
  const { NODE_OPTIONS = "", PATH = "" } = process.env;
  const shims = path.join(path.dirname(APRT_PLAN), "bin");
  process.env.PATH = PATH.split(path.delimiter)
    .filter((folder) => folder !== shims)
    .join(path.delimiter);
  const hook = path.join(__dirname, "hook.cjs");
  // A wrapper such as nyc writes the option anew, in its own way.
  const ours = (/** @type {string} */ option) => option.includes(JSON.stringify(hook).slice(1, -1));
  process.env.NODE_OPTIONS = NODE_OPTIONS.replace(/--require[ =](".*?"|\S+)/g, (option) =>
    ours(option) ? "" : option,
  );
}

/** Flags that cannot fail a run which passes without them, and with ours. */
const HARMLESS = /^(-b|--(bail|ci|run|no-watch\w*)(=.*)?|--watch\w*=false)$/;

/** Takes flags out of a runner's arguments, and puts ours last.
 * @param {string[]} args @param {RegExp} unwanted @param {string[]} ours */
function amend(args, unwanted, ours) {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const isValue = (/** @type {number} */ at) => /^(\d+|true|false)$/.test(args[at]) && dropped(at - 1);
  const dropped = (/** @type {number} */ at) => at >= 0 && unwanted.test(args[at].split("=")[0]);
  if (args.slice(0, end).some((arg, at) => dropped(at) && !HARMLESS.test(arg))) noteAltered();
  return [...args.slice(0, end).filter((_, at) => !dropped(at) && !isValue(at)), ...ours, ...args.slice(end)];
}

/** The first and last major version of each runner whose internals the driver is known to fit.
 * @type {Record<RunnerName, [number, number]>} */
const KNOWN = { vitest: [2, 5], jest: [27, 30], mocha: [6, 12], "node:test": [20, 26] };

/** Says why the driver must leave a runner alone, if it must.
 * @param {RunnerName} runner @param {string} home The folder of its package. */
function objection(runner, home) {
  let version = process.versions.node;
  try {
    if (runner !== "node:test") ({ version } = JSON.parse(fs.readFileSync(path.join(home, "package.json"), "utf8")));
  } catch {
    version = "of an unknown version";
  }
  const [[first, last], major] = [KNOWN[runner], parseInt(version)];
  if (major >= first && major <= last) return undefined;
  return `aprt supports ${runner} ${first} to ${last}, and this is ${runner} ${version}, so only the command's exit code counts`;
}

module.exports = {
  amend,
  fileId,
  fileOf,
  inside,
  mayDefine,
  noteAltered,
  objection,
  partsOf,
  readPlan,
  send,
  snapshot,
  unhook,
  unmocked,
  wantsFile,
};
