// A thread that ends the process when a test is out of time. No timer fires during an endless
// loop, but the inspector can interrupt one, and so ask the probe for the stack and the coverage.

const { parentPort, workerData } = require("node:worker_threads");

/** @import { Note } from "./types.d.ts" */

/** Milliseconds for the main thread to answer. It cannot while it waits in native code. */
const PATIENCE = 1000;

/** @param {Note[]} notes What to say if the probe cannot speak for itself. */
function expire(notes) {
  const end = (/** @type {boolean} */ answered) => {
    if (!answered) notes.forEach(require("./plan.cjs").send);
    require("./kill.cjs").killTree(process.pid);
  };
  if (!workerData.guardsMainThread) return end(false);
  const session = new (require("node:inspector").Session)();
  session.connectToMainThread();
  session.post("Runtime.evaluate", { expression: "process[Symbol.for('aprt.hang')]()" }, (error, answer) =>
    end(!error && !answer.exceptionDetails),
  );
  setTimeout(end, PATIENCE, false);
}

/** @type {NodeJS.Timeout | undefined} */
let timer;
parentPort?.on("message", (/** @type {{ seconds: number, notes: Note[] }} */ { seconds, notes }) => {
  clearTimeout(timer);
  if (notes.length > 0) timer = setTimeout(expire, 1000 * seconds, notes);
});
