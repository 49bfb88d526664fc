// A command that the driver runs, and the end of its output.

import { spawn } from "node:child_process";
import { killTree } from "./kill.cjs";

const MOST_LOG = 64_000;
/** Milliseconds to wait for the output of a process that a test left behind. */
const LINGER_MS = 200;

export class Child {
  log = "";

  /** @param {string[]} words @param {string} cwd @param {NodeJS.ProcessEnv} env @param {boolean} echo */
  constructor([program, ...args], cwd, env, echo) {
    // npm and the like are batch files on Windows.
    const shell = process.platform === "win32" && !program.endsWith(".exe");
    const quote = (/** @type {string} */ word) => (shell && /[\s&|<>^]/.test(word) ? `"${word}"` : word);
    const child = spawn(quote(program), args.map(quote), { cwd, env, shell });
    const outputs = [child.stdout, child.stderr];
    const record = (/** @type {string} */ text) => {
      this.log = (this.log + text).slice(-MOST_LOG);
      if (echo) process.stdout.write(text);
    };
    for (const stream of outputs) stream.setEncoding("utf8").on("data", record);
    // Its exit code tells of a process that ended before it was written to.
    child.stdin.on("error", () => {});
    child.on("error", (error) => record(`cannot run ${program}: ${error.message}\n`));
    child.on("exit", () => setTimeout(() => outputs.forEach((stream) => stream.destroy()), LINGER_MS).unref());
    this.child = child;
    this.isSpare = Boolean(env.APRT_SPARE);
    /** @type {Promise<number>} */
    this.code = new Promise((resolve) => child.on("close", (code) => resolve(code === 0 || code === 1 ? code : 2)));
  }

  /** Wakes it if it stands by, and gives its exit code. */
  run() {
    this.child.stdin.end(this.isSpare ? "\n" : "");
    return this.code;
  }

  stop() {
    const { pid, exitCode, signalCode } = this.child;
    if (pid && exitCode === null && !signalCode) killTree(pid);
  }
}
