// Plays aprt's part in the driver protocol.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { MODULES, install } from "./install.js";

const DRIVER = fileURLToPath(new URL("../../src/testing/runners/node/driver/driver.mjs", import.meta.url));
const SAMPLES = fileURLToPath(new URL("../fixtures/projects", import.meta.url));
const env = { ...process.env, PATH: path.join(MODULES, ".bin") + path.delimiter + process.env.PATH };

export class Project {
  /** `source` is the name of a sample project, or the text of each file. `copy` is the folder for it. */
  constructor(t, source, copy = "copy") {
    this.t = t;
    this.env = { ...env };
    this.home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aprt node ")));
    [this.root, this.origin, this.work] = [copy, "origin", "work"].map((name) => path.join(this.home, name));
    for (const folder of [this.root, this.origin, this.work]) fs.mkdirSync(folder, { recursive: true });
    if (typeof source === "string") fs.cpSync(path.join(SAMPLES, source), this.root, { recursive: true });
    else Object.entries(source).forEach(([file, text]) => this.write(file, text));
    install(this.root);
    t.after(async () => {
      await this.stop?.();
      fs.rmSync(this.home, { recursive: true });
    });
  }

  /** Puts one of the Mochas in `old` in the place of the current one. */
  useMocha(major) {
    const modules = fileURLToPath(new URL(`old/mocha-${major}/node_modules`, import.meta.url));
    for (const name of ["mocha", ".bin"]) {
      fs.unlinkSync(path.join(this.root, "node_modules", name));
      fs.symlinkSync(path.join(modules, name), path.join(this.root, "node_modules", name));
    }
    this.env.PATH = path.join(modules, ".bin") + path.delimiter + this.env.PATH;
    return this;
  }

  write(file, text) {
    fs.mkdirSync(path.dirname(path.join(this.root, file)), { recursive: true });
    fs.writeFileSync(path.join(this.root, file), text);
  }

  /** Keeps the file's time, as the hardest case for a cache. */
  edit(file, old, replacement) {
    const { atime, mtime } = fs.statSync(path.join(this.root, file));
    this.write(file, fs.readFileSync(path.join(this.root, file), "utf8").replace(old, replacement));
    fs.utimesSync(path.join(this.root, file), atime, mtime);
  }

  request(fields) {
    const { root, origin, work, home } = this;
    const [file, report] = [path.join(home, "request.json"), path.join(home, "report.jsonl")];
    const usual = { only: null, coverage: false, stop: false, patient: false, timeout: 20 };
    fs.writeFileSync(report, "");
    fs.writeFileSync(file, JSON.stringify({ report, root, origin, work, ...usual, ...fields }));
    return file;
  }

  report(code, log) {
    const lines = fs.readFileSync(path.join(this.home, "report.jsonl"), "utf8").split("\n").filter(Boolean);
    const events = lines.map((line) => JSON.parse(line));
    const tests = events
      .map((event, at) => ({ ...event, started: events[at - 1]?.event === "start" }))
      .filter(({ event }) => event === "test");
    return {
      code,
      log,
      tests: Object.fromEntries(tests.map((test) => [test.id, test])),
      outcomes: Object.fromEntries(tests.map(({ id, outcome }) => [id, outcome])),
      failed: tests.filter(({ outcome }) => outcome === "failed"),
      collected: events.filter(({ event }) => event === "collected").map(({ id }) => id),
      advice: events.filter(({ event }) => event === "advice").map(({ message }) => message),
      done: events.find(({ event }) => event === "done"),
    };
  }

  driver(mode, command, folder, extra) {
    const options = {
      cwd: path.join(this.root, folder),
      env: { ...this.env, ...extra },
      encoding: "utf8",
      timeout: 90_000,
    };
    return spawnSync(process.execPath, [DRIVER, mode, ...command.split(" ")], options);
  }

  name(command, folder = "") {
    const { status, stdout } = this.driver("name", command, folder);
    return [status, stdout.trim()];
  }

  run(command, fields = {}, folder = "") {
    const { status, stdout, stderr } = this.driver("run", command, folder, { APRT_REQUEST: this.request(fields) });
    return this.report(status, stdout + stderr);
  }

  /** Starts a server, and gives the function that asks it. */
  serve(command) {
    const options = { cwd: this.root, env: this.env, stdio: ["pipe", "pipe", "ignore"] };
    const server = spawn(process.execPath, [DRIVER, "serve", ...command.split(" ")], options);
    const replies = createInterface(server.stdout)[Symbol.asyncIterator]();
    const ended = once(server, "exit");
    this.stop = () => server.stdin.end() && ended;
    return async (fields) => {
      server.stdin.write(`${this.request(fields)}\n`);
      return this.report(Number((await replies.next()).value), "");
    };
  }
}
