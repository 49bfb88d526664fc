// What V8's inspector knows of this process: the lines that ran, and the scripts that it loaded.

const { Session } = require("node:inspector");
const { inside } = require("./plan.cjs");
const { readMap, toPath } = require("./sourcemap.cjs");

/** @import { Frame, Lines } from "./types.d.ts" */
/** @import { Profiler } from "node:inspector" */
/** @typedef {Frame & { offset: number }} Point A place in a script, and the source line that it stands for. */

/** A session on its own thread answers at once. @param {Session} session @param {string} method @returns {any} */
function call(session, method, params = {}) {
  let answer;
  session.post(method, params, (_, result) => (answer = result));
  return answer;
}

/** The files of the scripts that are in memory. */
function scripts() {
  const session = new Session();
  /** @type {Set<string>} */
  const files = new Set();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => files.add(toPath(params.url)));
  call(session, "Debugger.enable");
  session.disconnect();
  return [...files];
}

/** Block coverage. It must start before the project's code is compiled. */
class Coverage {
  session = new Session();
  /** @type {Map<string, Point[]>} */
  known = new Map();

  /** @param {string} root */
  constructor(root) {
    this.root = root;
    this.session.connect();
    call(this.session, "Debugger.enable");
    call(this.session, "Debugger.setSkipAllPauses", { skip: true });
    call(this.session, "Profiler.enable");
    call(this.session, "Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }

  /** The lines that ran since the last call. @returns {Lines} */
  take() {
    /** @type {Profiler.ScriptCoverage[]} */
    const ran = call(this.session, "Profiler.takePreciseCoverage")?.result ?? [];
    /** @type {Record<string, Set<number>>} */
    const found = {};
    for (const script of ran) {
      const points = this.points(script);
      const hit = new Uint8Array((points.at(-1)?.offset ?? -1) + 1);
      // V8 lists a range before those nested in it.
      for (const { startOffset, endOffset, count } of script.functions.flatMap(({ ranges }) => ranges)) {
        hit.fill(Math.sign(count), startOffset, endOffset);
      }
      for (const { offset, file, line } of points) if (hit[offset]) (found[file] ??= new Set()).add(line);
    }
    return Object.fromEntries(Object.entries(found).map(([file, lines]) => [file, [...lines].sort((a, b) => a - b)]));
  }

  /** @param {Profiler.ScriptCoverage} script */
  points({ scriptId, url }) {
    let points = this.known.get(scriptId);
    if (!points) {
      const file = toPath(url);
      const code =
        inside(this.root, file) && call(this.session, "Debugger.getScriptSource", { scriptId })?.scriptSource;
      this.known.set(scriptId, (points = code ? this.locate(file, code) : []));
    }
    return points;
  }

  /** @param {string} script @param {string} code @returns {Point[]} */
  locate(script, code) {
    const map = readMap(script, code);
    let next = 0;
    return code.split("\n").flatMap((text, row) => {
      const start = next;
      next += text.length + 1;
      const isCode = !/^\s*(\/\/|\/?\*|$)/.test(text);
      const unmapped = isCode ? [{ column: text.search(/\S/), file: script, line: row + 1 }] : [];
      return (map ? (map[row] ?? []) : unmapped).flatMap(({ column, file: source, line }) => {
        const file = inside(this.root, source);
        return file ? [{ offset: start + column, file, line }] : [];
      });
    });
  }
}

module.exports = { Coverage, scripts };
