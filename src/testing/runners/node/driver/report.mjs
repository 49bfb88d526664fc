// Turns the notes of a runner's processes into the events that aprt reads.

import { appendFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { FRAME } from "./fault.cjs";
import { findTitle, places, toFrame, toFrames } from "./frames.mjs";
import { fileOf } from "./plan.cjs";

/** @import { Fault, Launch, Note, Outcome, Request, Result, Test } from "./types.d.ts" */

export const BUILD = "the build";
/** Stands for the tests of a runner that the driver has left alone. */
const COMMAND = "the test command";
const [MOST_MESSAGE, MOST_TEXT] = [2_000, 16_000];

/** @param {string} text @param {number} limit */
function clip(text, limit) {
  const mark = "\n[... cut ...]\n";
  const half = (limit - mark.length) >> 1;
  // JSON that holds half of a surrogate pair is not valid UTF-8 to its reader.
  return (text.length <= limit ? text : text.slice(0, half) + mark + text.slice(-half)).replace(/\p{Cs}/gu, "\uFFFD");
}

/** @param {Fault} fault */
function fullText({ message, stack }) {
  const isOurs = (/** @type {string} */ line) =>
    FRAME.test(line) && !/node_modules|node:|[\\/](plan|probe|node-test|mocha|jest-runner)\.cjs/.test(line);
  return [message, ...stack.split("\n").filter(isOurs)].join("\n");
}

/** A command's output as a fault, whose message starts at the first error. @param {string} log @returns {Fault} */
function fromOutput(log) {
  const stack = stripVTControlCharacters(log)
    .replace(/^(> |npm (error|warn)).*\n/gm, "")
    .trim();
  const lines = stack.split("\n").filter((line) => !FRAME.test(line));
  const first = lines.findIndex((line) => /error/i.test(line));
  return { message: lines.slice(Math.max(first, 0)).join("\n"), stack };
}

export class Report {
  /** By the process id of each. @type {Map<string | undefined, Launch>} */
  launches = new Map();
  /** The launch that loaded each test file, by the file's id. @type {Map<string, Launch>} */
  owners = new Map();
  /** @type {Map<string, Outcome>} */
  outcomes = new Map();
  /** @type {Map<string, Test>} */
  running = new Map();
  /** @type {Set<string>} */
  loaded = new Set();
  /** @type {Set<string>} */
  leaks = new Set();
  /** @type {string[]} */
  hung = [];
  /** Why runners were left alone. @type {Set<string>} */
  objections = new Set();
  /** How many runners are at work. */
  active = 0;
  cutShort = false;
  /** Nothing has been changed that could make the user's own command fail where this run passes. */
  isVerbatim = false;

  /** @param {Request} request */
  constructor(request) {
    this.request = request;
  }

  /** @param {object[]} events */
  emit(...events) {
    appendFileSync(this.request.report, events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  }

  /** @param {Note} note */
  take(note) {
    const launch = this.launches.get(note.from);
    const folders = [launch?.cwd ?? process.cwd(), this.request.root];
    if (note.kind === "launch") {
      this.launches.set(note.from, note.launch);
      this.active += 1;
    } else if (note.kind === "exit") {
      this.active -= 1;
    } else if (note.kind === "unknown") {
      this.objections.add(note.reason);
    } else if (note.kind === "altered") {
      this.isVerbatim = false;
    } else if (note.kind === "leaks") {
      note.files.forEach((file) => this.leaks.add(file));
    } else if (note.kind === "start") {
      this.running.set(note.test.id, note.test);
    } else if (note.kind === "result") {
      if (note.result.hung) this.hung.push(note.result.id);
      this.result(note.result, folders);
    } else if (note.kind === "loaded") {
      if (launch) this.owners.set(note.test.id, launch);
      if (note.hung) this.hung.push(note.test.id);
      this.step(note.test.id, note.faults, folders);
    }
  }

  /** A test is reported again after a retry or a second attempt. Only a first failure is news then.
   * @param {string} id @param {Outcome} outcome */
  isNews(id, outcome) {
    const known = this.outcomes.get(id);
    if (known && (known === "failed" || outcome !== "failed")) return false;
    this.outcomes.set(id, outcome);
    return true;
  }

  /** @param {Fault[]} faults @param {import("./frames.mjs").Place[]} found */
  failure(faults, found) {
    const message = clip(faults[0]?.message ?? "", MOST_MESSAGE);
    return {
      message,
      text: clip(faults.map(fullText).join("\n\n"), MOST_TEXT),
      frames: toFrames(this.request.root, found),
    };
  }

  /** @param {Result} result @param {string[]} folders */
  result({ id, file, title, outcome, seconds, faults, lines, hung, disabled }, folders) {
    this.running.delete(id);
    // A test has one result, so a late error, such as a closing hook's, falls to its file.
    if (outcome === "failed" && this.outcomes.get(id) === "passed") return this.step(fileOf(id), faults, folders);
    if (!this.isNews(id, outcome)) return;
    let details = {};
    if (outcome === "failed") {
      const found = places(faults[0]?.stack ?? "", folders, false);
      const [written] = toFrame(
        this.request.root,
        found.find((place) => place.file === file) ?? findTitle(file, title),
      );
      details = { ...written, ...this.failure(faults, found), hung, disabled };
    }
    this.emit({ event: "start", id }, { event: "test", id, outcome, seconds, lines, ...details });
  }

  /** @param {string} id @param {Fault[]} faults @param {string[]} folders */
  step(id, faults, folders) {
    if (faults.length === 0) {
      if (!this.loaded.has(id)) this.emit({ event: "collected", id });
      this.loaded.add(id);
    } else if (this.isNews(id, "failed")) {
      const failure = this.failure(faults, places(`${faults[0].message}\n${faults[0].stack}`, folders, true));
      this.emit({ event: "test", id, outcome: "failed", seconds: 0, ...failure.frames.at(-1), ...failure });
    }
  }

  /** Fails the tests that their process did not outlive. @param {string} log */
  abandon(log) {
    const faults = [{ message: "the process ended during this test", stack: log }];
    for (const test of this.running.values()) {
      this.cutShort = true;
      this.result({ ...test, outcome: "failed", seconds: 0, faults }, [process.cwd()]);
    }
  }

  /** Reports the whole command as one test. @param {number} code @param {string} log @param {string[]} folders */
  believe(code, log, folders) {
    const [id, outcome, fault] = [COMMAND, /** @type {Outcome} */ (code === 0 ? "passed" : "failed"), fromOutput(log)];
    const details = code === 0 ? {} : this.failure([fault], places(fault.stack, folders, false));
    this.objections.forEach((message) => this.emit({ event: "advice", message }));
    this.step(BUILD, [], []);
    this.outcomes.set(id, outcome);
    this.emit({ event: "start", id }, { event: "test", id, outcome, seconds: 0, ...details });
  }

  /** Ends the report, and gives the driver's exit code.
   * @param {number} code The command's. @param {string} log @param {() => string[]} folders */
  close(code, log, folders) {
    const outcomes = [...this.outcomes.values()];
    if (this.objections.size > 0) {
      this.believe(code, log, folders());
    } else if (code !== 0 && !outcomes.includes("failed")) {
      // A compiler, a linter, or an error that the runner could pin on no test.
      const fault = fromOutput(log);
      if (toFrames(this.request.root, places(fault.stack, folders(), true)).length === 0) return 2;
      this.step(BUILD, [fault], folders());
      if (outcomes.length > 0) return 2;
    } else if (outcomes.length === 0) {
      return 2;
    } else {
      this.step(BUILD, [], []);
    }
    if (this.cutShort) return 2;
    const verbatim = this.isVerbatim && this.hung.length === 0 && this.objections.size === 0;
    this.emit({ event: "done", leaks: [...this.leaks], verbatim });
    return [...this.outcomes.values()].includes("failed") ? 1 : 0;
  }
}
