// Keeps a runner warm. Each message lists the files that changed; the answer is the run's exit
// code, or null if this process cannot be trusted with the request.

/** @import { Adapter } from "./types.d.ts" */

const { snapshot } = require("./plan.cjs");

const [runner, script, ...args] = process.argv.slice(2);
const answer = process.send?.bind(process);
// Tests that run in this process would take it for a worker.
process.send = undefined;
process.argv.splice(1, 2);

/** @type {Adapter} */
const adapter = require(`./${runner}.cjs`);
const warm = adapter.warm?.(script, args).catch(() => null);

const folder = process.cwd();

process.on("message", async (/** @type {string[]} */ changed) => {
  const ready = await warm;
  const liftMocks = snapshot();
  const code = await ready?.run(changed).catch(() => null);
  // Jest's tests share Node's modules and the working folder with this process, and so with the next run.
  if (runner === "jest") liftMocks();
  process.chdir(folder);
  answer?.({ code: code ?? null });
});
process.on("disconnect", () => require("./kill.cjs").killTree(process.pid));
