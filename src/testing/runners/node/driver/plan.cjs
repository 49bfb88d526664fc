// The link between the driver and a runner's processes: a plan comes in, and notes go out.

// Taken apart now, since a test may mock `fs` or clear the environment.
const { openSync, readFileSync, writeSync } = require("node:fs");
const path = require("node:path");
const { APRT_PLAN = "" } = process.env;

/** @import { Note, Plan } from "./types.d.ts" */

/** @type {number | undefined} */
let notes;
let launch = process.env.APRT_LAUNCH;

/** Read afresh for each test file, as a warm process outlives its plan. @returns {Plan} */
const readPlan = () => JSON.parse(readFileSync(APRT_PLAN, "utf8"));

/** @param {Note} note */
function send(note) {
  notes ??= openSync(readPlan().notes, "a");
  launch ??= process.env.APRT_LAUNCH;
  writeSync(notes, `${JSON.stringify({ ...note, from: launch })}\n`);
}

/** The path of one of a project's own files within its tree. @param {string} root @param {string} file */
function inside(root, file) {
  const parts = path.relative(root, file).split(path.sep);
  const foreign = !path.isAbsolute(file) || parts[0] === ".." || parts[0].endsWith(":");
  return foreign || parts.includes("node_modules") ? undefined : parts.join("/");
}

/** @param {string} root @param {string} file */
const fileId = (root, file) => path.relative(root, file).split(path.sep).join("/");

/** @param {string} id */
const fileOf = (id) => id.split("::")[0];

/** @param {Plan} plan @param {string} file */
const wantsFile = ({ only, root }, file) => !only || only.some((id) => fileOf(id) === fileId(root, file));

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

/** Takes flags out of a runner's arguments, and puts ours last.
 * @param {string[]} args @param {RegExp} unwanted @param {string[]} ours */
function amend(args, unwanted, ours) {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const isValue = (/** @type {number} */ at) => /^(\d+|true|false)$/.test(args[at]) && dropped(at - 1);
  const dropped = (/** @type {number} */ at) => at >= 0 && unwanted.test(args[at].split("=")[0]);
  return [...args.slice(0, end).filter((_, at) => !dropped(at) && !isValue(at)), ...ours, ...args.slice(end)];
}

module.exports = { amend, fileId, fileOf, inside, readPlan, send, unhook, wantsFile };
