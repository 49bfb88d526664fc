// Serves requests by the cheapest safe way: a warm runner, the runner alone as the user's command
// last started it, or that command itself.

import fs from "node:fs";
import path from "node:path";
import { Child } from "./child.mjs";
import { packages, steps } from "./command.mjs";
import { hookedEnvironment, replayEnvironment } from "./environment.mjs";
import { fileOf } from "./plan.cjs";
import { BUILD, Report } from "./report.mjs";
import { Host } from "./warm.mjs";

/** @import { Launch, Plan, Request } from "./types.d.ts" */

const POLL_MS = 20;
/** Seconds of silence to vouch for: in a build, and in a runner on unpatched or patched code. */
const GRACE = { build: 600, patient: 120, patched: 5 };

export class Session {
  /** The launch that ran each test file. @type {Map<string, Launch>} */
  owners = new Map();
  /** Null where a runner cannot be kept warm. @type {Map<string, Host | null>} */
  hosts = new Map();
  /** @type {{ key: string, child: Child } | undefined} */
  spare;
  folder = "";
  log = "";
  interrupt = () => {};

  /** @param {string[]} command @param {boolean} echo Whether the command's output is ours. */
  constructor(command, echo) {
    this.command = command;
    this.echo = echo;
    const found = steps(command, process.cwd());
    this.builds = found.includes("other");
    this.isLone = found.length === 1 && !this.builds;
  }

  /** @param {Request} request @returns {Promise<number>} */
  async handle(request) {
    this.folder = path.join(request.work, this.echo ? "run" : request.outside ? "serve-outside" : "serve");
    if (this.owners.size === 0) fs.rmSync(this.folder, { recursive: true, force: true });
    fs.mkdirSync(this.folder, { recursive: true });
    const [root, origin] = [request.root, request.origin].map((folder) => fs.realpathSync(folder));
    // aprt fills in the copy's path, which the probe takes out of titles.
    const ids = request.only?.map((id) => id.replaceAll(request.root, "<root>"));
    const only = !ids || ids.includes(BUILD) ? null : ids;
    /** @type {Plan} */
    const plan = { ...request, root, origin, only, notes: path.join(this.folder, "notes.jsonl"), skip: [] };
    const report = new Report(plan);
    report.isVerbatim = this.isLone && !only && !plan.coverage;
    let code = await this.attempt(plan, report);
    // A hang ends its process, so going on means starting again without that test.
    while (report.hung.length > plan.skip.length) {
      const wasLoading = report.hung.some((id) => !id.includes("::"));
      report.cutShort ||= !plan.patient || wasLoading;
      if (report.cutShort || only?.every((id) => report.outcomes.has(id))) break;
      plan.skip = [...report.hung];
      // One endless loop often hangs many tests.
      plan.timeout = Math.max(plan.timeout / 2, Math.min(plan.timeout, 2));
      code = await this.attempt(plan, report);
    }
    if (!this.builds) report.owners.forEach((launch, file) => this.owners.set(file, launch));
    return report.close(code, this.log, () => [process.cwd(), root, ...packages(root)]);
  }

  /** @param {Plan} plan @param {Report} report */
  async attempt(plan, report) {
    fs.writeFileSync(path.join(this.folder, "plan.json"), JSON.stringify(plan));
    this.log = "";
    const follow = this.follower(plan, report);
    const timer = setInterval(follow, POLL_MS);
    const launches = new Set(plan.only?.map((id) => this.owners.get(fileOf(id))) ?? [undefined]);
    let code = 0;
    if (launches.has(undefined))
      code = await this.wait(
        new Child(this.command, process.cwd(), hookedEnvironment(this.folder, plan.work, this.isLone), this.echo),
      );
    for (const launch of launches.has(undefined) ? [] : /** @type {Set<Launch>} */ (launches)) {
      code = Math.max(code, await this.shortcut(launch, plan, report));
      follow();
      if (report.hung.length > plan.skip.length || (plan.stop && code !== 0)) break;
    }
    clearInterval(timer);
    follow();
    if (report.hung.length > plan.skip.length) report.running.clear();
    report.abandon(this.log);
    return code;
  }

  /** Gives a function that passes on the notes written since its last call. @param {Plan} plan @param {Report} report */
  follower(plan, report) {
    fs.writeFileSync(plan.notes, "");
    report.active = 0;
    let [offset, heard, spoke] = [0, Date.now(), Date.now()];
    return () => {
      const fresh = Buffer.alloc(fs.statSync(plan.notes).size - offset);
      if (fresh.length > 0) {
        const notes = fs.openSync(plan.notes, "r");
        fs.readSync(notes, fresh, 0, fresh.length, offset);
        fs.closeSync(notes);
        const whole = fresh.subarray(0, fresh.lastIndexOf("\n") + 1);
        offset += whole.length;
        heard = Date.now();
        for (const line of whole.toString().split("\n").slice(0, -1)) report.take(JSON.parse(line));
        if (report.hung.length > plan.skip.length) this.interrupt();
      }
      const grace = GRACE[this.builds && report.active <= 0 ? "build" : plan.patient ? "patient" : "patched"];
      if (report.running.size === 0 && Date.now() - spoke >= 1000 && Date.now() - heard < 1000 * grace) {
        spoke = Date.now();
        report.emit({ event: "busy" });
      }
    };
  }

  /** @param {Launch} launch @param {Plan} plan @param {Report} report */
  async shortcut(launch, plan, report) {
    const env = replayEnvironment(launch);
    const words = [launch.node, ...launch.flags, launch.script, ...launch.args];
    const key = JSON.stringify([launch.cwd, words]);
    // Coverage must start before the code is compiled, and would slow every later run.
    const canWarm = ["jest", "vitest"].includes(launch.runner) && !plan.coverage;
    while (canWarm && this.hosts.get(key) !== null) {
      const host = this.hosts.get(key) ?? new Host(launch, { ...env, APRT_LAUNCH: key }, plan.root);
      this.hosts.set(key, host);
      report.launches.set(key, launch);
      const changed = host.changes();
      const code = changed && (await host.run(changed));
      if (code !== null) return code;
      host.stop();
      if (changed && host.runs === 0) this.hosts.set(key, null);
      else this.hosts.delete(key);
    }
    const standBy = () => new Child(words, launch.cwd, { ...env, APRT_SPARE: "1" }, false);
    if (this.spare?.key !== key) this.spare?.child.stop();
    const child = this.spare?.key === key ? this.spare.child : standBy();
    const code = await this.wait(child);
    // The next request is most likely for the same tests, and may be a while in coming.
    this.spare = ["mocha", "node:test"].includes(launch.runner) ? { key, child: standBy() } : undefined;
    return code;
  }

  /** @param {Child} child */
  async wait(child) {
    this.interrupt = () => child.stop();
    const code = await child.run();
    this.log = child.log;
    return code;
  }

  close() {
    this.hosts.forEach((host) => host?.stop());
    this.spare?.child.stop();
  }
}
