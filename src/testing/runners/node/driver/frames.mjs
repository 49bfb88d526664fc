// Finds the places in the project that a stack or a compiler's output names.

import { readFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { FRAME } from "./fault.cjs";
import { inside } from "./plan.cjs";
import { readMap, toPath } from "./sourcemap.cjs";

/** @import { Frame } from "./types.d.ts" */
/** @typedef {Frame & { column: number }} Place With an absolute path, and not yet mapped. */

const MOST_FRAMES = 50;
const CALL = /^\s+at (?:async )?(?:[^(]*\()?(.+?):(\d+):(\d+)\)?(?: \{)?$/;
/** `a.ts:3:5` (esbuild, Node), `a.ts(3,5)` (tsc) and `a.js: Unexpected token (3:5)` (Babel). */
const DIAGNOSTIC = /((?:\w:)?[^\s:"'([]+\.(?:[cm]?[jt]sx?|vue|svelte))(?::(\d+)|\((\d+),\d+\)|: .*\((\d+):\d+\))/g;

/** @param {string} file */
function read(file) {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** Outermost first, and a diagnostic's place last.
 * @param {string} text @param {string[]} folders Those that a relative path may start from.
 * @param {boolean} diagnostics @returns {Place[]} */
export function places(text, folders, diagnostics) {
  const place = (/** @type {string} */ name, /** @type {string} */ line, column = "1") => {
    const file = folders.map((folder) => path.resolve(folder, toPath(name))).find(read);
    return file ? [{ file, line: Number(line), column: Number(column) }] : [];
  };
  const calls = text.split("\n").flatMap((line) => {
    const call = CALL.exec(line);
    return call && !call[1].includes("node_modules") ? place(call[1], call[2], call[3]) : [];
  });
  const prose = diagnostics
    ? text
        .split("\n")
        .filter((line) => !FRAME.test(line))
        .join("\n")
    : "";
  // A path that starts with a known folder may hold spaces.
  const plain = folders.reduce(
    (text, folder) => text.replaceAll(`${pathToFileURL(folder)}/`, "").replaceAll(folder + path.sep, ""),
    prose,
  );
  const named = [...plain.matchAll(DIAGNOSTIC)].flatMap((found) => place(found[1], found[2] ?? found[3] ?? found[4]));
  return [...named, ...calls].reverse();
}

/** Maps a place in a file that was built beforehand. Runners map what they compile themselves.
 * @param {string} root @param {Place} place @returns {Frame[]} */
export function toFrame(root, { file, line, column }) {
  const row = inside(root, file) ? readMap(file, read(file))?.[line - 1] : undefined;
  const source = row?.findLast((segment) => segment.column < column) ?? row?.[0] ?? { file, line };
  const relative = inside(root, source.file);
  return relative ? [{ file: relative, line: source.line }] : [];
}

/** @param {string} root @param {Place[]} found */
export function toFrames(root, found) {
  const frames = found.slice(-4 * MOST_FRAMES).flatMap((place) => toFrame(root, place));
  const repeats = (/** @type {Frame} */ a, /** @type {Frame | undefined} */ b) =>
    a.file === b?.file && a.line === b.line;
  return frames.filter((frame, at) => !repeats(frame, frames[at - 1])).slice(-MOST_FRAMES);
}

/** Where a test is written, for when no frame tells. @param {string} file @param {string} [title] @returns {Place} */
export function findTitle(file, title = "") {
  const at = read(file)
    .split("\n")
    .findIndex((line) => ["'", '"', "`"].some((quote) => line.includes(quote + title + quote)));
  return { file, line: Math.max(at, 0) + 1, column: 1 };
}
