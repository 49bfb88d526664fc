// Loaded through NODE_OPTIONS into every Node process of the user's command. Where that process
// is a test runner, it attaches our reporting, however many scripts and wrappers lie between.

const { readSync, realpathSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

/** @import { Adapter, RunnerName } from "./types.d.ts" */

/** @type {[RunnerName, RegExp][]} */
const SCRIPTS = [
  ["vitest", /\/vitest\/vitest\.mjs$/],
  ["jest", /\/jest(-cli)?\/bin\/jest\.js$/],
  ["mocha", /\/mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.[cm]?js)?$/],
];

function realScript() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return "";
  }
}

/** @param {string} script @returns {RunnerName | undefined} */
function identify(script) {
  const known = SCRIPTS.find(([, pattern]) => pattern.test(script.replaceAll("\\", "/")));
  return known?.[0] ?? (process.env.APRT_NODE_TEST ? "node:test" : undefined);
}

/** Code that nyc has instrumented throws from the wrong lines. Without that, it has nothing to check. */
function quietenNyc() {
  const { amend, noteAltered } = require("./plan.cjs");
  noteAltered();
  const args = amend(process.argv.splice(2), /^--(check-coverage|instrument)$/, []);
  if (args[0] === "check-coverage") process.exit(0);
  process.argv.push("--instrument=false", "--check-coverage=false", ...args);
}

/** A spare process loads what no patch can change, and waits for a byte on stdin.
 * @param {Adapter} adapter @param {string} script */
function standBy(adapter, script) {
  delete process.env.APRT_SPARE;
  adapter.preload?.(script);
  require("./probe.cjs").startWatchdog();
  if (readSync(0, Buffer.alloc(1)) === 0) process.exit(0);
}

/** Node's watch mode cannot be turned off from within, so the runner is started again without it. */
function leaveWatchMode() {
  const flags = process.execArgv.filter((flag) => !/^--watch(-preserve-output)?$/.test(flag));
  if (flags.length === process.execArgv.length) return;
  require("./plan.cjs").noteAltered();
  const args = [...flags, ...process.argv.slice(1)];
  process.exit(require("node:child_process").spawnSync(process.execPath, args, { stdio: "inherit" }).status ?? 1);
}

/** Leaves a runner of an unknown version to itself, and tells the driver so.
 * @param {RunnerName} runner @param {string} script */
function stepsAside(runner, script) {
  const { objection, send, unhook } = require("./plan.cjs");
  const reason = objection(runner, script.replace(/([\\/](bin|lib[\\/]cli))?[\\/][^\\/]+$/, ""));
  if (!reason) return false;
  unhook();
  send({ kind: "unknown", reason });
  return true;
}

function hook() {
  if (process.execArgv.includes("--test")) {
    leaveWatchMode();
    if (stepsAside("node:test", "")) return;
    if (process.execArgv.some((flag) => flag.includes("test-coverage"))) require("./plan.cjs").noteAltered();
    const isolated = !/test-isolation[ =]none/.test(process.execArgv.join(" "));
    if (isolated) process.env.APRT_NODE_TEST = "1";
    else require("./node-test.cjs").attach("");
    return;
  }
  const script = realScript();
  if (/[\\/]nyc[\\/]bin[\\/]nyc\.js$/.test(script)) quietenNyc();
  const runner = identify(script);
  if (!runner || stepsAside(runner, script)) return;
  const isFirst = !process.env.APRT_LAUNCH;
  const { execPath: node, execArgv: flags, argv } = process;
  const launch = { runner, node, flags, script, args: argv.slice(2), cwd: process.cwd(), env: { ...process.env } };
  process.env.APRT_LAUNCH ??= String(process.pid);
  /** @type {Adapter} */
  const adapter = require(`./${runner.replace(":", "-")}.cjs`);
  if (process.env.APRT_SPARE) standBy(adapter, script);
  if (isFirst) {
    const { noteAltered, send } = require("./plan.cjs");
    // As under c8, whose measure takes in our code and what that calls.
    if (process.env.NODE_V8_COVERAGE) noteAltered();
    send({ kind: "launch", launch: { ...launch, env: { ...launch.env, APRT_SPARE: undefined } } });
    process.on("exit", () => send({ kind: "exit" }));
  }
  adapter.attach(script);
}

if (isMainThread && process.env.APRT_PLAN) hook();
