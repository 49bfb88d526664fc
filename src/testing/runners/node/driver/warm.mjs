// The driver's end of a warm runner: starts `host.cjs`, and tells it what has changed.

import { spawn } from "node:child_process";
import { readdirSync, statSync, utimesSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { killTree } from "./kill.cjs";

/** @import { Launch } from "./types.d.ts" */
/** @typedef {Map<string, import("node:fs").Stats>} Stamps */

const HOST = fileURLToPath(new URL("host.cjs", import.meta.url));
/** Jest leaks some memory with every test file. */
const MOST_RUNS = 60;
/** Runners read these once. */
const SETTINGS = /^\.|\.json$|(^|\.)(config|workspace)\./;

/** @param {string} folder @param {Stamps} found */
function stamps(folder, found = new Map()) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.isFile()) found.set(file, statSync(file));
    else if (entry.isDirectory() && !["node_modules", ".git"].includes(entry.name)) stamps(file, found);
  }
  return found;
}

export class Host {
  runs = 0;

  /** @param {Launch} launch @param {NodeJS.ProcessEnv} env @param {string} root */
  constructor({ node, flags, runner, script, args, cwd }, env, root) {
    this.root = root;
    this.stamps = stamps(root);
    this.child = spawn(node, [...flags, HOST, runner, script, ...args], { cwd, env, stdio: ["ignore", 2, 2, "ipc"] });
    this.child.on("error", () => this.stop());
  }

  /** The files changed since the last call, or null if a new process is needed. */
  changes() {
    const [before, after] = [this.stamps, stamps(this.root)];
    const changed = [];
    for (const [file, { ctimeMs, mtime, size }] of after) {
      const old = before.get(file);
      if (!old || (old.ctimeMs === ctimeMs && old.size === size)) continue;
      changed.push(file);
      if (old.mtime < mtime) continue;
      // Jest knows a transformed file by its time in milliseconds.
      const later = new Date(Math.max(Date.now(), old.mtime.getTime() + 1));
      utimesSync(file, later, later);
      after.set(file, statSync(file));
    }
    this.stamps = after;
    const isCode = (/** @type {string} */ file) => /\.[cm]?[jt]sx?$/.test(file);
    const moved = [...before.keys(), ...after.keys()].some(
      (file) => before.has(file) !== after.has(file) && isCode(file),
    );
    const isSpent = !this.child.connected || this.runs >= MOST_RUNS;
    return isSpent || moved || changed.some((file) => SETTINGS.test(path.basename(file))) ? null : changed;
  }

  /** The exit code, or null if the host declines. @param {string[]} changed @returns {Promise<number | null>} */
  run(changed) {
    return new Promise((resolve) => {
      const settle = (/** @type {number | null} */ code) => {
        this.child.off("exit", onExit).off("message", onMessage);
        resolve(code);
      };
      const onExit = () => settle(2);
      const onMessage = (/** @type {any} */ { code }) => {
        if (code !== null) this.runs += 1;
        settle(code);
      };
      this.child.on("exit", onExit).on("message", onMessage).send(changed);
    });
  }

  stop() {
    if (this.child.pid && this.child.exitCode === null && !this.child.signalCode) killTree(this.child.pid);
  }
}
